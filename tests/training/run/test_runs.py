import errno
import itertools
import os
import signal
import sys
import time

import pytest
from numba.core.compiler_lock import global_compiler_lock
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData
from typer.testing import CliRunner

from mattazza_app.cli import app
from mattazza_env import MattazzaError, OptionError, PlayerError
from mattazza_training import RunError, TrainConfig, TrainingInterrupted, load_policy, train
from mattazza_training.algorithms.optimizer import Optimizer
from mattazza_training.config_files import read_config
from mattazza_training.run import loop as trainer
from mattazza_training.run.learner import Learner
from tiny_runs import (
    TINY,
    assert_same_run,
    contents,
    flags,
    metrics_of,
    same_tensors,
    saved_state,
    start_training,
    tiny,
    wait_for_a_save,
)

RUN = TINY | {"decisions": 2000, "eval_every": 1000, "rules": "out_at=2"}


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    train(folder, **RUN)
    return folder


def test_a_run_leaves_its_config_metrics_and_checkpoints(unbroken):
    assert TrainConfig().changed(read_config(unbroken / "config.toml")) == TrainConfig(**RUN)
    evaluations = [row for row in metrics_of(unbroken) if "win_rate" in row]
    assert [row["decisions"] // 1000 for row in evaluations] == [1, 2]
    assert saved_state(unbroken).counters.best_win_rate == max(row["win_rate"] for row in evaluations)
    board = EventAccumulator(str(unbroken / "tensorboard")).Reload()
    assert [(event.step, event.value) for event in board.Scalars("win_rate")] == [
        (row["decisions"], row["win_rate"]) for row in evaluations
    ]
    assert load_policy(unbroken).architecture == {"network": "suits", "width": 8, "blocks": 1}


def test_a_saved_config_repeats_the_run_and_another_seed_does_not(unbroken, tmp_path):
    train(tmp_path / "again", unbroken / "config.toml")
    assert_same_run(tmp_path / "again", unbroken)
    train(tmp_path / "other", unbroken / "config.toml", seed=1)
    assert not same_tensors(load_policy(tmp_path / "other").state_dict(), load_policy(unbroken).state_dict())


def test_a_finished_run_resumed_to_a_larger_budget_equals_an_unbroken_one(unbroken, tmp_path):
    train(tmp_path, **RUN | {"decisions": 700})
    train(tmp_path, resume=True, decisions=2000)
    assert_same_run(tmp_path, unbroken)


@pytest.mark.parametrize("quick", [0, 10_000], ids=["within an update", "between updates"])
def test_ctrl_c_saves_the_last_complete_update(unbroken, tmp_path, monkeypatch, quick):
    step, calls = Optimizer.start_step, itertools.count()

    def interrupted(self, *arguments):
        step(self, *arguments)
        if next(calls) == 2 * 4 * 7 + 3:  # two networks take four steps in each update
            signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(TrainingInterrupted, match="--resume"):
        patch.setattr(trainer, "_SECONDS_BETWEEN_POLLS", quick)
        patch.setattr(Optimizer, "start_step", interrupted)
        train(tmp_path, **RUN)
    assert saved_state(tmp_path).counters.updates == (8 if quick else 7)
    train(tmp_path, resume=True)
    assert_same_run(tmp_path, unbroken)
    assert metrics_of(tmp_path) == metrics_of(unbroken)


@pytest.mark.faults
@pytest.mark.parametrize("writes", [0, 1, 3, 6, 7, 9, 10, 11, 12, 14, 17, 18, 19, 21, 22])
def test_a_full_disk_at_any_save_loses_nothing(unbroken, tmp_path, monkeypatch, writes):
    allowed = iter(range(writes))

    def full(descriptor):
        if next(allowed, None) is None:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(RunError, match="No space left on device"):
        patch.setattr(os, "fsync", full)
        train(tmp_path, **RUN)
    assert not list(tmp_path.glob("*.partial"))
    train(tmp_path, resume=(tmp_path / "state.safetensors").exists(), **RUN)
    assert_same_run(tmp_path, unbroken)
    assert metrics_of(tmp_path) == metrics_of(unbroken)


@pytest.mark.faults
@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize(("number", "status"), [(9, -9), (signal.SIGINT, 130)], ids=["kill", "ctrl-c"])
def test_a_running_command_holds_its_folder_and_resumes_after_a_signal(tmp_path, number, status):
    with start_training(tmp_path / "run", seconds=600, save_every=0) as process:
        try:
            wait_for_a_save(tmp_path / "run", process)
            with pytest.raises(RunError, match="another run is writing"):
                train(tmp_path / "run", overwrite=True, **RUN)
            process.send_signal(number)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert process.returncode == status
    budget = saved_state(tmp_path / "run").counters.decisions + 500
    train(tmp_path / "run", resume=True, decisions=budget, save_every=30)
    train(tmp_path / "unbroken", decisions=budget, **TINY)
    assert_same_run(tmp_path / "run", tmp_path / "unbroken")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (RUN, "already holds a run"),
        (tiny(against="nobody") | {"overwrite": True}, "unknown player 'nobody'"),
        (RUN | {"overwrite": True, "init": "missing.safetensors"}, "there is no policy checkpoint"),
        (RUN | {"overwrite": True, "device": "abacus"}, "the device 'abacus' cannot be used"),
        ({"overwrite": True, "resume": True}, "give one of them"),
        ({"resume": True, "width": 9}, "the run has width = 8, which cannot become 9"),
        ({"resume": True, "epsilon": 0.5}, "cannot use epsilon"),
        ({"resume": True, "colour": 9}, "unknown training option 'colour'"),
    ],
)
def test_a_refused_run_leaves_a_used_folder_as_it_was(unbroken, arguments, message):
    before = contents(unbroken)
    with pytest.raises(MattazzaError, match=message):
        train(unbroken, **arguments)
    assert contents(unbroken) == before


def test_overwriting_replaces_the_run_and_nothing_else(unbroken, tmp_path):
    train(tmp_path, **RUN | {"seed": 5, "decisions": 100})
    (tmp_path / "notes.txt").write_text("mine")
    train(tmp_path, overwrite=True, **RUN)
    assert metrics_of(tmp_path) == metrics_of(unbroken)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_runs_without_a_folder_are_numbered_and_the_last_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RunError, match="no run to resume in typo"):
        train("typo", resume=True)
    assert [train(decisions=1, **TINY).folder.name for _ in range(2)] == ["run-1", "run-2"]
    status = train(resume=True, seconds=0.001)
    assert (status.folder.name, status.done, saved_state(status.folder).counters.updates) == ("run-2", 1, 1)


def test_init_takes_a_checkpoints_weights_and_shape(unbroken, tmp_path):
    options = {name: value for name, value in TINY.items() if name not in ("width", "blocks")}
    train(tmp_path, init=unbroken, decisions=1, learning_rate=0, **options)
    assert same_tensors(load_policy(tmp_path).state_dict(), load_policy(unbroken).state_dict())
    with pytest.raises(OptionError, match="has width = 8, so a run from it cannot have 16"):
        train(tmp_path / "wider", init=unbroken, width=16)


def test_the_weights_of_init_stay_the_best_until_training_beats_them(tmp_path):
    options = {"tables": 48, "steps": 4, "workers": 1, "eval_matches": 100, "decisions": 500}
    status = train(tmp_path, init="novice", learning_rate=0.5, **options)
    assert [row["decisions"] for row in metrics_of(tmp_path) if "win_rate" in row] == [0, status.decisions]
    assert status.best_win_rate > status.win_rate
    assert same_tensors(load_policy(tmp_path).state_dict(), load_policy("novice").state_dict())


@pytest.mark.parametrize("crash_at", [500, 1500], ids=["before any learning is saved", "later"])
def test_tensorboard_repeats_no_step_after_a_crash(unbroken, tmp_path, crash_at):
    def crash(status):
        if status.decisions > crash_at:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        train(tmp_path, progress=crash, **RUN)
    train(tmp_path, resume=True)
    (events,) = (tmp_path / "tensorboard").iterdir()
    board = EventAccumulator(str(events), purge_orphaned_data=False).Reload()
    for name in ("policy_loss", "win_rate"):
        logged = [row["decisions"] for row in metrics_of(unbroken) if name in row]
        assert [event.step for event in board.Scalars(name)] == logged


def test_seconds_leave_out_compiling(tmp_path, monkeypatch):
    update, spans = Learner.update, []

    def compiling_first(*arguments):
        started = time.perf_counter()
        with global_compiler_lock:
            time.sleep(0.5)
        result = update(*arguments)
        spans.append(time.perf_counter() - started)
        return result

    monkeypatch.setattr(Learner, "update", compiling_first)
    assert 0 < train(tmp_path, decisions=1, **TINY).seconds < spans[0] - 0.25


def test_a_faulty_evaluation_opponent_costs_no_learning(tmp_path):
    (tmp_path / "bots.py").write_text("def broken(view, rng):\n    raise ValueError('no idea')\n")
    with pytest.raises(PlayerError, match="no idea"):
        train(tmp_path / "run", **RUN | {"eval_against": f"{tmp_path / 'bots.py'}:broken"})
    assert saved_state(tmp_path / "run").counters.decisions >= 1000


def test_snapshots_are_the_checkpoints_of_their_moments_and_go_with_their_run(tmp_path):
    train(tmp_path / "run", **RUN | {"keep_every": 600})
    kept = sorted((tmp_path / "run" / "snapshots").iterdir())
    assert [int(path.stem) // 600 for path in kept] == [1, 2, 3]
    train(tmp_path / "short", **RUN | {"decisions": 1200})
    assert kept[1].read_bytes() == (tmp_path / "short" / "latest.safetensors").read_bytes()
    (mine := kept[0].with_name("favourite.safetensors")).write_text("mine")
    train(tmp_path / "run", overwrite=True, **RUN | {"decisions": 1})
    assert list(mine.parent.iterdir()) == [mine]


def test_the_status_carries_the_losses_that_the_metrics_log(tmp_path):
    seen = []
    last = train(tmp_path, progress=seen.append, **RUN)
    rows = {row["decisions"]: row for row in metrics_of(tmp_path) if "policy_loss" in row}
    assert seen[0].losses == {}
    assert set(last.losses) == {"approx_kl", "clip_share", "entropy", "explained_variance", "policy_loss", "value_loss"}
    assert all(status.losses.items() <= rows[status.decisions].items() for status in [*seen[1:], last])


def test_tensorboard_gets_the_hyperparameters(unbroken):
    board = EventAccumulator(str(unbroken / "tensorboard")).Reload()
    start = board.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    given = HParamsPluginData.FromString(start).session_start_info.hparams
    assert (given["tables"].number_value, given["algorithm"].string_value) == (TINY["tables"], "ppo")


COUNTING_BOTS = """
def counting(name):
    def bot(view, rng):
        with open(name, "a") as log:
            log.write(".")
        return view.legal_cards[0]
    return bot

first, second = counting("first"), counting("second")
"""


def test_several_opponents_share_the_tables_and_stay_with_the_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bots.py").write_text(COUNTING_BOTS)
    opponents, tiny_flags = ["--against", "bots.py:first"], flags(decisions=300, against="bots.py:second")
    CliRunner().invoke(app, ["train", "--out", "run", *opponents, *tiny_flags], catch_exceptions=False)
    asked = [len((tmp_path / name).read_text()) for name in ("first", "second")]
    share = 3 * saved_state(tmp_path / "run").counters.decisions / 2
    assert asked == pytest.approx([share, share], rel=0.3)
    train("run", resume=True, decisions=600, against=["bots.py:first", "bots.py:second"])
    train("again", tmp_path / "run" / "config.toml", confirm=lambda doubt: True)
    assert saved_state(tmp_path / "again").config.against == ("bots.py:first", "bots.py:second")
    assert_same_run(tmp_path / "run", tmp_path / "again")
    with pytest.raises(OptionError, match="2 opponents need as many tables, not 1"):
        TrainConfig(against=["random", "heuristic"], tables=1)
