"""Files that a release wrote open whole. Never remake those in data/stored: a new version adds its own beside them."""

import json
import shutil

import pytest
import safetensors.torch
import torch

import nets
from mattazza_app.table.table import Table
from mattazza_env import MattazzaError, Rules, load_player, read_records, records_to_arrays
from mattazza_env.engine.storing import tables_from
from mattazza_training import exploit, load_policy, read_benchmark, report_benchmark, run_benchmark, train
from mattazza_training.policy.checkpoints import CHECKPOINT_VERSION
from mattazza_training.run.migrations import RUN_VERSION
from places import STORED
from tiny_runs import header_of, rewrite, same_tensors, saved_state

RECORD = STORED / "record-1.txt"


def copy(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / "copy")


@pytest.mark.filterwarnings("error:.*gives other scores")
@pytest.mark.parametrize(("version", "name"), [(1, "suits"), (1, "mlp"), (2, "suits"), (2, "own")])
def test_a_checkpoint_gives_the_logits_that_it_gave(version, name):
    expected = json.loads((STORED / f"checkpoint-{version}-logits.json").read_text())[name]
    rows = records_to_arrays(RECORD)
    observations, masks = (torch.from_numpy(array[::10]) for array in (rows.observation, rows.action_mask))
    policy = load_policy(STORED / f"checkpoint-{version}-{name}.safetensors", network={"own": nets.Thin}.get(name))
    assert policy(observations, masks)[masks.bool()].tolist() == pytest.approx(expected, abs=1e-4)


def test_a_checkpoint_of_version_2_keeps_its_rules_its_origin_and_the_name_of_its_class():
    suits, own = (STORED / f"checkpoint-2-{name}.safetensors" for name in ("suits", "own"))
    assert (load_policy(suits).rules, load_policy(suits).also_rules) == (Rules.parse("romagna"), Rules(out_at=3))
    for policy in (load_policy(suits), load_policy(own, network=nets.Thin)):
        assert policy.origin.training == {"note": "stored"}
        assert policy.origin.critic.architecture == {"width": 4, "blocks": 1}
    with pytest.raises(MattazzaError, match="needs the network 'nets:Thin'"):
        load_policy(own)


@pytest.mark.parametrize(
    ("name", "version"),
    [("checkpoint-{}-suits.safetensors", CHECKPOINT_VERSION), ("run-{}-ppo/state.safetensors", RUN_VERSION)],
)
def test_every_version_up_to_todays_has_a_stored_file(name, version):
    versions = list(range(1, version + 1))
    assert [header_of(STORED / name.format(each))["version"] for each in versions] == versions


@pytest.mark.parametrize("algorithm", ["ppo", "nfsp"])
def test_a_run_of_version_2_is_loaded_whole_and_goes_on(algorithm, tmp_path):
    folder = copy(f"run-2-{algorithm}", tmp_path)
    tensors, before = safetensors.torch.load((folder / "state.safetensors").read_bytes()), saved_state(folder).counters
    train(folder, resume=True)  # its budget is spent, so it only saves what it has loaded
    assert same_tensors(saved_state(folder).tensors, tensors)
    train(folder, resume=True, decisions=before.decisions + 1)
    assert saved_state(folder).counters.updates == before.updates + 1


@pytest.mark.parametrize("algorithm", ["ppo", "mmd", "dmc", "dqn", "nfsp"])
def test_a_run_is_loaded_whole_and_goes_on(algorithm, tmp_path):
    folder = copy(f"run-1-{algorithm}", tmp_path)
    tensors, metrics = safetensors.torch.load((folder / "state.safetensors").read_bytes()), folder / "metrics.jsonl"
    before, rows = saved_state(folder).counters, metrics.read_text()
    train(folder, resume=True)  # its budget is spent, so it only saves what it has loaded
    saved = saved_state(folder).tensors
    assert header_of(folder / "state.safetensors")["version"] == RUN_VERSION
    facts = {name.removeprefix("tables."): saved.pop(name)[0].numpy() for name in list(saved) if "tables." in name}
    config = saved_state(folder).config
    for row, stored in enumerate(tensors.pop("tables")[0].numpy()):  # the engine's layout is still that of version 1
        own = {name: values[row : row + 1] for name, values in facts.items()}
        rebuilt = [tables_from(own, Rules.parse(rules)) for rules in (config.rules, config.also_rules)]
        assert stored.tobytes() in [table.tobytes() for table in rebuilt if table is not None]
    assert same_tensors(saved, tensors)
    status = train(folder, resume=True, decisions=before.decisions + 1)
    assert (saved_state(folder).counters.updates, status.done) == (before.updates + 1, 1)
    assert metrics.read_text().startswith(rows)


def test_a_best_response_is_measured_again(tmp_path):
    stored = json.loads((STORED / "exploit-1" / "exploit.json").read_text())
    found = exploit("random", copy("exploit-1", tmp_path), resume=True, matches=stored["matches"])
    assert (found.decisions, found.even) == (stored["decisions"], stored["even"])


def test_a_record_is_written_back_as_it_was():
    (record,) = read_records(RECORD)
    assert (record.is_over, record.to_text()) == (True, RECORD.read_text("utf-8"))


@pytest.mark.parametrize("name", ["matches-1", "matches-2"])
def test_a_saved_match_can_be_played_on(name, tmp_path):
    (path,) = copy(name, tmp_path).glob("*.txt")
    table = Table.reopen(path.stem, load_player, folder=path.parent)
    assert [bot and bot.spec for bot in table.bots] == ["heuristic", "random", None, "novice-1"]
    assert not any(bot.warning(bot.as_it_is_now()) for bot in table.bots if bot)
    assert (table.seat, table.is_your_turn, table.can_undo) == (2, True, True)
    assert table.play(table.position.view.legal_cards[0])


def test_a_benchmark_is_read_reported_and_not_run_again(tmp_path):
    folder, stored = copy("benchmark-1", tmp_path), read_benchmark(STORED / "benchmark-1")
    assert (len(stored.runs), len(stored.cross_play), len(stored.failures)) == (4, 2, 1)
    assert report_benchmark(folder) == stored
    algorithms = [
        {"spec": name, "options": {key: value for key, value in run.config.items() if key != "algorithm"}}
        for name in stored.algorithms
        for run in stored.runs_of(name, "match")[:1]
    ]
    again = run_benchmark(algorithms, tasks="match", quick=True, decisions=stored.terms["match"].budget, out=folder)
    assert (again.runs, again.cross_play) == (stored.runs, stored.cross_play)


def newer_text(path, old):
    path.write_text(path.read_text().replace(old, old[:-1] + "99", 1))


@pytest.mark.parametrize(
    ("name", "make_newer", "use"),
    [
        ("checkpoint-1-suits.safetensors", lambda path: rewrite(path, version=99), load_policy),
        ("run-1-ppo/state.safetensors", lambda path: rewrite(path, version=99), lambda p: train(p.parent, resume=True)),
        ("record-1.txt", lambda path: newer_text(path, "record 1"), lambda path: list(read_records(path))),
        ("benchmark-1/results.json", lambda path: newer_text(path, '"version":1'), read_benchmark),
        (
            "exploit-1/exploit.json",
            lambda path: newer_text(path, '"version": 1'),
            lambda path: exploit("random", path.parent, resume=True),
        ),
    ],
    ids=["checkpoint", "run", "record", "benchmark", "best response"],
)
def test_a_file_from_a_newer_release_is_refused_by_name_and_left_as_it_is(name, make_newer, use, tmp_path):
    path = copy(".", tmp_path) / name
    make_newer(path)
    newer = path.read_bytes()
    with pytest.raises(MattazzaError, match=rf"{path.name}.* version 99"):
        use(path)
    assert path.read_bytes() == newer


def test_a_record_in_italian_initials_keeps_its_cards_and_its_text():
    (record,) = read_records(path := STORED / "record-1-italian.txt")
    assert " ".join(map(str, record.rounds[0].hands[3])) == "4C JC QC KC AC 2C KD JH QH KS"
    assert (record.pack, record.winners, record.to_text()) == ("italian", (2, 3), path.read_text("utf-8"))
