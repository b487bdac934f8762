"""Runs, best responses and benchmarks touch only what they wrote, and refuse sizes that cannot fit."""

import shutil
import sys
from types import SimpleNamespace

import pytest
import torch
from matplotlib.figure import Figure
from torch.utils.tensorboard import SummaryWriter

from mattazza_env import MattazzaError, OptionError, write_records
from mattazza_training import (
    BenchmarkError,
    Policy,
    RunError,
    TrainConfig,
    exploit,
    load_policy,
    read_benchmark,
    report_benchmark,
    run_benchmark,
    save_policy,
    train,
)
from mattazza_training.benchmark import runner
from mattazza_training.benchmark.results.files import OUTPUTS
from mattazza_training.benchmark.running.folder import Folder, benchmark_output
from mattazza_training.benchmark.running.jobs import Answer, Job, Party
from mattazza_training.exploiting import best_response
from mattazza_training.run import loop
from mattazza_training.run.state import RunState
from places import STORED
from tiny_runs import TINY, saved_state

RUN = TINY | {"decisions": 100, "keep_every": 50}
RESPONSE = {"decisions": 1, "matches": 4, "tables": 8, "steps": 2, "workers": 1}
NAMES = ["config.toml", "metrics.jsonl", "curve.png", "best.safetensors", "latest.safetensors", "state.safetensors"]


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return train(tmp_path_factory.mktemp("run"), **RUN).folder


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "copy")


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("flag", [{}, {"overwrite": True}, {"resume": True}], ids=str)
def test_a_users_file_with_a_runs_name_is_refused_by_name(tmp_path, name, flag):
    (tmp_path / name).write_text("decisions = 5\n")
    with pytest.raises(MattazzaError, match=f"{name}|no run to resume"):
        train(tmp_path, **RUN, **flag)
    assert contents(tmp_path) == {name: b"decisions = 5\n"}


@pytest.mark.parametrize("name", ["config.toml", "best.safetensors"])
def test_a_runs_file_that_was_copied_elsewhere_is_the_users(finished, tmp_path, name):
    shutil.copy(finished / name, tmp_path)
    with pytest.raises(RunError, match=f"{name} already exists"):
        train(tmp_path, overwrite=True, **RUN)


@pytest.mark.parametrize("name", NAMES)
def test_overwriting_stops_at_a_users_file_in_a_run_and_removes_nothing(run, name):
    (run / name).write_text("mine\n")
    before = contents(run)
    with pytest.raises(RunError, match=f"{name} already exists"):
        train(run, overwrite=True, **RUN)
    assert contents(run) == before


@pytest.mark.parametrize("edit", [("seed = 0", "seed = 0  # lucky"), ("seed = 0", "seed = 1")])
def test_resuming_goes_on_beside_the_users_config_and_curve(run, edit):
    (run / "config.toml").write_text((run / "config.toml").read_text().replace(*edit))
    Figure().savefig(run / "curve.png")
    mine = {name: (run / name).read_bytes() for name in ("config.toml", "curve.png")}
    with pytest.warns(UserWarning, match="left as it is"):
        assert train(run, resume=True, decisions=300).decisions >= 300
    assert mine.items() <= contents(run).items()


def test_overwriting_removes_the_runs_events_and_snapshots_and_no_others(run):
    ours = {name for name in contents(run) if "/" in name}
    for board in (run / "tensorboard", run / "tensorboard/other"):
        with SummaryWriter(board, filename_suffix=".mine") as writer:
            writer.add_scalar("win_rate", 0.5)
    shutil.copy(run / "best.safetensors", run / "snapshots/000000000007.safetensors")
    (run / ".lock").write_text("mine")
    mine = {name: data for name, data in contents(run).items() if name not in [*ours, *NAMES]}
    (run / "snapshots/.000000000009.safetensors.0123abcd.partial").touch()
    (run / ".state.safetensors.0123abcd.partial").touch()
    train(run, overwrite=True, **RUN | {"keep_every": None})
    after = contents(run)
    assert (len(ours), len(mine), ours & after.keys()) == (2, 4, set())
    assert mine.items() <= after.items()
    assert not list(run.rglob("*.partial"))


def test_a_run_of_the_first_release_is_overwritten_with_its_events_and_curve(tmp_path):
    run = shutil.copytree(STORED / "run-1-ppo", tmp_path / "run")
    Figure(figsize=(7, 4), dpi=110).savefig(run / "curve.png")
    with SummaryWriter(run / "tensorboard") as writer:
        for name in ("seconds", "memory_mb", "decisions_per_second"):
            writer.add_scalar(name, 0.5, 48)
    (events,) = (run / "tensorboard").iterdir()
    train(run, overwrite=True, **RUN)
    assert (events.exists(), saved_state(run).config.tables) == (False, RUN["tables"])


def test_what_links_lead_to_outlives_an_overwritten_run(run, tmp_path):
    (tmp_path / "links").mkdir()
    for path in run.iterdir():
        (tmp_path / "links" / path.name).symlink_to(path)
    before = contents(run)
    train(tmp_path / "links", overwrite=True, **RUN | {"keep_every": None, "seed": 1})
    assert before.items() <= contents(run).items()


@pytest.mark.parametrize(
    ("option", "spec"), [("against", "{}"), ("against", "search:{}"), ("eval_against", "{}/latest.safetensors")]
)
def test_overwriting_refuses_to_remove_the_new_runs_opponent(run, option, spec):
    before = contents(run)
    with pytest.raises(RunError, match="would remove the opponent"):
        train(run, overwrite=True, **RUN | {option: spec.format(run)})
    assert contents(run) == before
    shutil.copy(run / "best.safetensors", run / "old.safetensors")
    assert train(run, overwrite=True, **RUN | {option: str(run / "old.safetensors")}).done == 1


def test_a_tilde_is_the_home_folder_wherever_a_run_is_written_or_read(tmp_path, home):
    shutil.copytree(STORED / "benchmark-1", home / "benchmark")
    train("~/run", **RUN)
    train("~/run", "~/run/config.toml", resume=True, decisions=200)
    save_policy(load_policy("~/run"), "~/copy.safetensors")
    exploit("~/copy.safetensors", "~/response", **RESPONSE)
    assert report_benchmark("~/benchmark") == read_benchmark("~/benchmark")
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


def test_no_other_command_writes_a_running_runs_files(tmp_path, monkeypatch):
    monkeypatch.setattr("mattazza_training.policy.checkpoints._WAIT_SECONDS", 0)

    def meanwhile(status):
        if not status.decisions:
            for other in (
                lambda: save_policy(Policy("mlp", 4, 1), tmp_path / "best.safetensors"),
                lambda: write_records(tmp_path / "metrics.jsonl", []),
                lambda: exploit("random", tmp_path, **RESPONSE),
            ):
                with pytest.raises(MattazzaError, match="another run is writing"):
                    other()

    train(tmp_path, progress=meanwhile, **RUN)
    assert load_policy(tmp_path).architecture["network"] == "suits"


def test_a_best_response_that_was_killed_before_it_learned_starts_again(run, tmp_path, monkeypatch):
    def copy_and_stop(output, *_):
        shutil.copytree(output.folder, tmp_path / "killed")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(best_response, "lead", copy_and_stop)
        exploit(run, tmp_path / "first", **RESPONSE)
    with pytest.raises(RunError, match="start it again, without --resume"):
        exploit(run, tmp_path / "killed", resume=True)
    assert exploit(run, tmp_path / "killed", **RESPONSE).matches == 4
    assert not list((tmp_path / "killed").glob(".*"))


@pytest.mark.parametrize("name", ["exploit.json", "target.safetensors", "config.toml"])
def test_a_best_response_leaves_the_users_files(run, tmp_path, name):
    (tmp_path / "out").mkdir()
    shutil.copy(run / "best.safetensors", tmp_path / "out" / name)
    with pytest.raises(RunError, match=f"{name} already exists"):
        exploit(run, tmp_path / "out", **RESPONSE)
    assert contents(tmp_path / "out") == {name: (run / "best.safetensors").read_bytes()}


def test_a_benchmarks_report_replaces_only_its_own(tmp_path):
    folder = shutil.copytree(STORED / "benchmark-1", tmp_path / "out")
    report_benchmark(folder)
    before = contents(folder)
    for name, mine in [*((name, b"mine\n") for name in OUTPUTS), ("summary.md", before["summary.md"] + b"My notes")]:
        (folder / name).write_bytes(mine)
        with pytest.raises(BenchmarkError, match=f"{name} already exists|curves.png"):
            report_benchmark(folder)
        assert contents(folder) == before | {name: mine}
        (folder / name).write_bytes(before[name])
    report_benchmark(folder)


def test_a_benchmarks_new_player_replaces_the_old_one_and_not_the_users_notes(tmp_path):
    path = shutil.copytree(STORED / "benchmark-1", tmp_path / "out")
    (path / "players/ppo-match-0/notes.txt").write_text("mine")
    folder = Folder(benchmark_output(path))
    run = folder.runs[("ppo",), "match", 0]
    for name in ("first.bin", "deep/second.bin"):
        folder.record(Job(run.terms, 0, (Party("ppo", None, {}),)), Answer(run, files={name: "AA=="}))
        assert contents(path / "players/ppo-match-0").keys() == {name, "notes.txt"}


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"tables": 2**20, "steps": 1024, "workers": 1}, "tables = 1,048,576 and steps = 1,024 needs"),
        ({"algorithm": "nfsp", "buffer_size": 10**7, "workers": 256}, "buffer_size = 10,000,000 and workers = 256"),
        ({"width": 2048, "blocks": 32, "pool_size": 256, "workers": 64}, "width = 2,048, blocks = 32, pool_size = 256"),
    ],
)
def test_a_run_that_cannot_fit_is_refused_before_there_is_a_folder(tmp_path, options, named):
    with pytest.raises(OptionError, match=named):
        train(tmp_path / "run", device="cpu", **options)
    assert not list(tmp_path.iterdir())


def test_a_benchmark_that_cannot_fit_is_refused(tmp_path):
    with pytest.raises(MattazzaError, match="tables = 1,048,576 and steps = 1,024 needs"):
        run_benchmark([{"spec": "ppo", "options": {"tables": 2**20, "steps": 1024}}], out=tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_an_allocation_that_fails_all_the_same_names_the_options(tmp_path, monkeypatch):
    monkeypatch.setattr(loop.Trainer, "update", lambda _: torch.empty(2**60, dtype=torch.int8))
    with pytest.raises(OptionError, match=r"tables = 48.* ran out of memory"):
        train(tmp_path, **RUN)


def test_a_benchmark_whose_runs_fit_only_one_at_a_time_names_its_workers(tmp_path, monkeypatch):
    monkeypatch.setattr("mattazza_env.support.sizes._container_limit", lambda: 2e9)
    monkeypatch.setattr("psutil.swap_memory", lambda: SimpleNamespace(total=0))
    monkeypatch.setattr(runner, "check_fingerprint", lambda: sys.exit("it would start"))
    suite = {"algorithms": [{"spec": "dqn", "options": {"buffer_size": 2 * 10**6}}], "tasks": ["match"]}
    with pytest.raises(OptionError, match=r"buffer_size = 2,000,000, beside others as workers = 2, needs"):
        run_benchmark(**suite, seeds=2, workers=2, out=tmp_path / "out")
    for seeds, workers in ((2, 1), (1, 2)):
        with pytest.raises(SystemExit, match="it would start"):
            run_benchmark(**suite, seeds=seeds, workers=workers, out=tmp_path / "out")


def test_a_follower_that_runs_out_of_memory_names_the_options(monkeypatch):
    monkeypatch.setattr(loop, "Trainer", lambda *_: bytearray(2**60))
    with pytest.raises(OptionError, match=r"tables = 48.* ran out of memory"):
        loop.follow(SimpleNamespace(from_leader=lambda: (RunState(TrainConfig(**RUN)), None)))
