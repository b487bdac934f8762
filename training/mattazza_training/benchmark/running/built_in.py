"""The algorithms of `mattazza train` as plug-ins: the same trainer, without a run folder or its evaluations."""

from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

from mattazza_env import OptionError, Player
from mattazza_training.benchmark.protocol.tasks import BenchmarkTask, meter_of
from mattazza_training.benchmark.protocol.terms import RULES, TASKS
from mattazza_training.benchmark.running.jobs import CHECKPOINT
from mattazza_training.benchmark.running.suite import Entry
from mattazza_training.config import TrainConfig
from mattazza_training.learning.devices import pick_device, tuned_for_training
from mattazza_training.learning.learner import check_network_learns
from mattazza_training.learning.ranks import Ranks
from mattazza_training.policy.checkpoints import load_policy, save_policy
from mattazza_training.policy.player import NeuralPlayer
from mattazza_training.run.loop import Trainer
from mattazza_training.run.sizes import check_run_fits
from mattazza_training.run.state import RunState

_FIXED = {"workers"} | {each.name for each in fields(TrainConfig) if each.metadata["group"] in ("Run", "Reports")}


def configure(entry: Entry, task: str, seed: int = 0) -> TrainConfig:
    options = {name.replace("-", "_"): value for name, value in entry.options.items()}
    for name in sorted(_FIXED & options.keys()):
        raise OptionError(f"the benchmark fixes the training option {name!r}: leave it out")
    spec = TASKS[task]
    fixed = {"algorithm": entry.spec, "seed": seed, "rules": RULES, "episode": spec.episode, "against": spec.opponent}
    config = TrainConfig().changed({"device": "cpu", **options, **fixed})
    pick_device(config.device)
    check_run_fits(config, saves=False)
    return config


def describe(config: TrainConfig) -> dict[str, Any]:
    return {name: value for name, value in asdict(config).items() if name == "algorithm" or name not in _FIXED}


def warm_up(entry: Entry, task: str) -> None:
    """One small update, which loads or compiles the kernels."""
    config = configure(entry, task).changed({"tables": 16, "steps": 16})
    with tuned_for_training(config.threads):
        Trainer(RunState(config), None, Ranks()).update()


def learn(entry: Entry, task: BenchmarkTask, seed: int, budget: int) -> Iterator[Player]:
    """The player is the running average of the weights, as in a checkpoint."""
    state, meter = RunState(configure(entry, task.name, seed)), meter_of(task)

    def count(decisions: int) -> None:
        meter.check_room(decisions)
        meter.decisions += decisions

    with tuned_for_training(state.config.threads):
        trainer = Trainer(state, None, Ranks())
        trainer.learner.rollouts.before_step = count
        yield (player := NeuralPlayer(trainer.learner.average, entry.name))
        while task.decisions < budget and meter.has_room(task.decisions // max(state.counters.updates, 1)):
            trainer.update()
            yield player


def check_own_network(entry: Entry) -> None:
    check_network_learns(configure(entry, next(iter(TASKS))))


def save(player: NeuralPlayer, folder: Path) -> None:
    save_policy(player.policy, folder / CHECKPOINT)


def load(network: str, folder: Path) -> Player:
    return NeuralPlayer(load_policy(folder / CHECKPOINT, network=network))
