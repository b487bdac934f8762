"""Files that a release wrote open whole. Never remake those in data/stored: a new version adds its own beside them."""

import json

import pytest
import safetensors.torch

from mattazza_env import Endgame, MattazzaError, Rules
from mattazza_env.engine.tables import tables_from
from mattazza_training import exploit, train
from mattazza_training.exploitability.report import REPORT_VERSION
from mattazza_training.run.folder import RUN_VERSION, _checksum
from places import STORED
from stored import copy, newer_text
from tiny_runs import header_of, rewrite, same_tensors, saved_state


def in_use(tensors, folder):
    """Earlier versions stored a league even for a run that had no use for one."""
    has_league = "pool_size" in saved_state(folder).config.options()
    moved = {"memory.responds": "attributes.0.0"}  # NFSP's, which was stacked by rank
    kept = {name: tensor for name, tensor in tensors.items() if has_league or name != "pool.weights"}
    return {moved.get(name, name): tensor[0] if name in moved else tensor for name, tensor in kept.items()}


def saved_tensors(folder):
    return {name: tensor for name, tensor in saved_state(folder).tensors.items() if name != "attributes.0.json"}


@pytest.fixture(autouse=True)
def no_curve(monkeypatch):
    monkeypatch.setattr("mattazza_training.run.metrics.draw_curve", lambda folder: None)


@pytest.mark.parametrize("name", ["run-2-ppo", "run-2-nfsp", "run-3-ppo", "run-4-ppo"])
def test_a_run_of_a_later_version_is_loaded_whole_and_goes_on(name, tmp_path):
    folder = copy(name, tmp_path)
    tensors, before = safetensors.torch.load((folder / "state.safetensors").read_bytes()), saved_state(folder).counters
    train(folder, resume=True)  # its budget is spent, so it only saves what it has loaded
    assert same_tensors(saved_tensors(folder), in_use(tensors, folder))
    train(folder, resume=True, decisions=before.decisions + 1)
    assert saved_state(folder).counters.updates == before.updates + 1


@pytest.mark.parametrize("algorithm", ["ppo", "mmd", "dmc", "dqn", "nfsp"])
def test_a_run_is_loaded_whole_and_goes_on(algorithm, tmp_path):
    folder = copy(f"run-1-{algorithm}", tmp_path)
    tensors, metrics = safetensors.torch.load((folder / "state.safetensors").read_bytes()), folder / "metrics.jsonl"
    before, rows = saved_state(folder).counters, metrics.read_text()
    train(folder, resume=True)  # its budget is spent, so it only saves what it has loaded
    saved = saved_tensors(folder)
    assert header_of(folder / "state.safetensors")["version"] == RUN_VERSION
    facts = {name.removeprefix("tables."): saved.pop(name)[0].numpy() for name in list(saved) if "tables." in name}
    config = saved_state(folder).config
    for row, stored in enumerate(tensors.pop("tables")[0].numpy()):  # the engine's layout is still that of version 1
        own = {name: values[row : row + 1] for name, values in facts.items()}
        rebuilt = [tables_from(own, Rules.parse(rules)) for rules in (config.rules, config.also_rules)]
        assert stored.tobytes() in [table.tobytes() for table in rebuilt if table is not None]
    assert same_tensors(saved, in_use(tensors, folder))
    status = train(folder, resume=True, decisions=before.decisions + 1)
    assert (saved_state(folder).counters.updates, status.done) == (before.updates + 1, 1)
    assert metrics.read_text().startswith(rows)


@pytest.fixture
def one_endgame(monkeypatch):
    first = Endgame.suite()[:1]
    monkeypatch.setattr(Endgame, "suite", lambda: first)


def test_a_best_response_is_measured_again(tmp_path, one_endgame):
    stored = json.loads((STORED / "exploit-1" / "exploit.json").read_text())
    found = exploit("random", copy("exploit-1", tmp_path), resume=True)
    assert (found.decisions, found.even, found.matches) == (stored["decisions"], stored["even"], stored["matches"])


def test_an_attack_keeps_all_that_it_has_measured(tmp_path):
    stored = json.loads((STORED / "exploit-2" / "exploit.json").read_text())
    found = exploit(stored["target"], copy("exploit-2", tmp_path), resume=True).to_dict()
    assert (stored["version"], len(stored["attackers"])) == (REPORT_VERSION, 3)
    assert {name for name in found if found[name] != stored[name]} == {"folder", "player"}


def test_a_moved_best_response_of_the_last_release_keeps_its_copy_of_the_target(tmp_path, one_endgame):
    stored, folder = (
        json.loads((STORED / "exploit-1-trained-target/exploit.json").read_text()),
        copy("exploit-1-trained-target", tmp_path),
    )
    for _ in range(2):
        found = exploit(stored["target"], folder, resume=True)
        assert (found.win_rate, found.even, found.init) == (stored["win_rate"], stored["even"], stored["init"])
    assert exploit(stored["target"], folder, resume=True, matches=4, decisions=200).decisions >= 200


@pytest.mark.parametrize(("version", "meant"), [(1, "champion-1"), (2, "champion-3")])
def test_a_floating_name_keeps_the_meaning_that_it_had_in_its_release(version, meant, tmp_path):
    path = copy(f"run-{version}-ppo", tmp_path) / "state.safetensors"
    header = header_of(path)
    header["config"] |= {"against": "master", "eval_against": "champion"}
    rewrite(path, config=header["config"], crc32=_checksum(header, safetensors.torch.load(path.read_bytes())))
    config = saved_state(path.parent).config
    assert (config.against, config.eval_against) == (f"search:{meant}", meant)


def test_every_version_up_to_todays_has_a_stored_file():
    versions = list(range(1, RUN_VERSION + 1))
    assert [header_of(STORED / f"run-{each}-ppo/state.safetensors")["version"] for each in versions] == versions


def test_a_run_from_a_newer_release_is_refused_by_name_and_left_as_it_is(tmp_path):
    path = copy(".", tmp_path) / "run-1-ppo/state.safetensors"
    rewrite(path, version=99)
    newer = path.read_bytes()
    with pytest.raises(MattazzaError, match=rf"{path.name}.* version 99"):
        train(path.parent, resume=True)
    assert path.read_bytes() == newer


def test_a_best_response_from_a_newer_release_is_refused_by_name_and_left_as_it_is(tmp_path):
    path = copy(".", tmp_path) / "exploit-1/exploit.json"
    newer_text(path, '"version": 1')
    newer = path.read_bytes()
    with pytest.raises(MattazzaError, match=rf"{path.name}.* version 99"):
        exploit("random", path.parent, resume=True)
    assert path.read_bytes() == newer
