"""Whole runs of the algorithms other than PPO."""

import itertools
import math
import signal
import sys

import pytest
import torch

from mattazza_env import evaluate
from mattazza_training import CheckpointError, TrainingInterrupted, load_policy, train
from mattazza_training.algorithms.optimizer import Optimizer
from mattazza_training.config import ALGORITHMS, overridden
from mattazza_training.run import loop as trainer
from mattazza_training.run.distributed import Ranks
from mattazza_training.run.inputs import Inputs
from mattazza_training.run.learner import Learner
from tiny_runs import assert_same_run, learner, same_tensors, saved_state, tiny

OTHERS = [name for name in ALGORITHMS if name != "ppo"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("algorithm", "decisions"),
    [("mmd", 120_000), ("dmc", 120_000), ("dqn", 120_000), ("nfsp", 200_000), ("vine", 60_000)],
)
def test_it_learns_to_beat_random(tmp_path, algorithm, decisions):
    options = {"tables": 400, "width": 16, "critic_width": 16, "learning_rate": 0.02, "epochs": 1, "target_every": 4}
    options |= {"steps": 8, "anticipation": 0.5, "buffer_size": 20_000, "log_every": 10**6, "pool_every": 10_000}
    train(tmp_path, **overridden(tiny() | options, {"algorithm": algorithm, "decisions": decisions}, stored=True))
    assert evaluate(tmp_path, "random", matches=300, workers=1).interval[0] > 0.65


@pytest.mark.parametrize("algorithm", OTHERS)
def test_a_run_stopped_in_the_middle_of_an_update_resumes_bit_for_bit(tmp_path, monkeypatch, algorithm):
    run = tiny(algorithm=algorithm, decisions=2400, pool_share=0.25)
    step, calls = Optimizer.start_step, itertools.count()

    def counted(self, loss):
        step(self, loss)
        if next(calls) == stop_at:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(trainer, "_SECONDS_BETWEEN_POLLS", 0)
    monkeypatch.setattr(Optimizer, "start_step", counted)
    stop_at = None
    train(tmp_path / "unbroken", **run)
    each = next(calls) // saved_state(tmp_path / "unbroken").counters.updates
    stop_at, calls = 10 * each + each // 2, itertools.count()
    with pytest.raises(TrainingInterrupted):
        train(tmp_path / "broken", **run)
    assert saved_state(tmp_path / "broken").counters.updates == 10
    train(tmp_path / "broken", resume=True)
    assert_same_run(tmp_path / "broken", tmp_path / "unbroken")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the loopback interface is named for Linux")
def test_each_of_two_ranks_gets_its_own_buffers_back(tmp_path):
    run = tiny(algorithm="nfsp", workers=2)
    train(tmp_path, decisions=3000, **run)
    state = saved_state(tmp_path)
    assert not torch.equal(*state.tensors["memory.replay.observation"])
    assert not torch.equal(*state.tensors["memory.reservoir.observation"])
    for rank in range(3):
        subject = Learner(state.config, Ranks(rank, 3), Inputs.load(state.config))
        subject.load(state.tensors)
        own = subject.rank_state()
        if rank < 2:
            assert same_tensors(own, {name: state.tensors[name][rank] for name in own})
        else:
            assert own["memory.replay.seen"] == 0


@pytest.mark.parametrize("algorithm", OTHERS)
def test_updates_with_no_decisions_or_no_finished_rounds_are_harmless(algorithm):
    options = {"algorithm": algorithm, "tables": 1, "steps": 1, "pool_share": 1}
    subject = learner(**options)
    made, metrics = zip(*(subject.update(number, 0, lambda: None) for number in range(12)), strict=True)
    assert set(made) == {0, 1}
    assert all("value_loss" in row and all(map(math.isfinite, row.values())) for row in metrics)
    assert all(tensor.isfinite().all() for tensor in subject.shared_state().values())


def test_init_starts_both_of_nfsps_networks_and_mmds_critic_from_the_checkpoint(tmp_path):
    train(tmp_path / "start", decisions=400, **tiny())
    start, weights = saved_state(tmp_path / "start").tensors, load_policy(tmp_path / "start").state_dict()

    def started(algorithm, group):
        options = {"algorithm": algorithm, "init": tmp_path / "start", "learning_rate": 0, "seed": 1}
        train(tmp_path / algorithm, decisions=1, **tiny(**options))
        assert same_tensors(load_policy(tmp_path / algorithm).state_dict(), weights)
        return part(saved_state(tmp_path / algorithm).tensors, group)

    def part(tensors, group):
        return {name.removeprefix(group): tensor for name, tensor in tensors.items() if name.startswith(group)}

    assert same_tensors(started("nfsp", "values."), weights)
    assert same_tensors(started("mmd", "critic."), part(start, "average.1."))


def test_a_state_without_its_buffer_is_refused(tmp_path):
    train(tmp_path, **tiny(algorithm="dqn", decisions=1))
    state = saved_state(tmp_path)
    del state.tensors["memory.replay.card"]
    (tmp_path / "state.safetensors").write_bytes(state.to_bytes())
    (tmp_path / ".mattazza-run.json").unlink()
    with pytest.raises(CheckpointError, match=r"does not fit its config.*'memory\.replay\.card'"):
        train(tmp_path, resume=True, decisions=500)
