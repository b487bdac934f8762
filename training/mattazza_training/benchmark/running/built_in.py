"""The algorithms of `mattazza train` as plug-ins: the same learner, without a run folder or its evaluations."""

from collections.abc import Iterator
from dataclasses import asdict, fields
from typing import Any, cast

from torch import Tensor

from mattazza_env import OptionError, Player
from mattazza_training.benchmark.protocol.meter import Meter
from mattazza_training.benchmark.protocol.tasks import BenchmarkTask, meter_of
from mattazza_training.benchmark.protocol.terms import RULES, TASKS
from mattazza_training.benchmark.running.suite import Entry
from mattazza_training.config import TrainConfig
from mattazza_training.learning.devices import pick_device, tuned_for_training
from mattazza_training.learning.learner import Learner
from mattazza_training.learning.ranks import Ranks
from mattazza_training.learning.rollouts import Rollouts
from mattazza_training.policy.player import NeuralPlayer

_FIXED = {"workers"} | {each.name for each in fields(TrainConfig) if each.metadata["group"] in ("Run", "Reports")}


def configure(entry: Entry, task: str, seed: int = 0) -> TrainConfig:
    options = {name.replace("-", "_"): value for name, value in entry.options.items()}
    for name in sorted(_FIXED & options.keys()):
        raise OptionError(f"the benchmark fixes the training option {name!r}: leave it out")
    spec = TASKS[task]
    fixed = {"algorithm": entry.spec, "seed": seed, "rules": RULES, "episode": spec.episode, "against": spec.opponent}
    config = TrainConfig().changed({"device": "cpu", **options, **fixed})
    pick_device(config.device)
    return config


def describe(config: TrainConfig) -> dict[str, Any]:
    return {name: value for name, value in asdict(config).items() if name == "algorithm" or name not in _FIXED}


def warm_up(entry: Entry, task: str) -> None:
    """One small update, which loads or compiles the kernels."""
    config = configure(entry, task).changed({"tables": 16, "steps": 16})
    with tuned_for_training(config.threads):
        Learner(config, Ranks()).update(0, 0, lambda: None)


def learn(entry: Entry, task: BenchmarkTask, seed: int, budget: int) -> Iterator[Player]:
    """The player is the running average of the weights, as in a checkpoint."""
    config = configure(entry, task.name, seed)
    with tuned_for_training(config.threads):
        learner = Learner(config, Ranks())
        seats = config.tables if config.against is None else None
        learner.rollouts = cast(Rollouts, _MeteredRollouts(learner.rollouts, meter_of(task), seats))
        player = NeuralPlayer(learner.average.policy, entry.name)
        updates = learned = 0
        yield player
        while task.decisions < budget and meter_of(task).has_room(task.decisions // max(updates, 1)):
            made, _ = learner.update(updates, learned, lambda: None)
            if (learned + made) // config.pool_every > learned // config.pool_every:
                learner.remember_self()
            updates, learned = updates + 1, learned + made
            if not all(weights.isfinite().all() for weights in player.policy.parameters()):
                raise OptionError("its weights are no longer finite: try a lower learning_rate")
            yield player


class _MeteredRollouts:
    """In self-play it counts every one of the `tables`, as a plug-in's are counted: a past self's moves too."""

    def __init__(self, rollouts: Rollouts, meter: Meter, tables: int | None) -> None:
        self._rollouts, self._meter, self._tables = rollouts, meter, tables

    def play(self, cards: Tensor, *arguments: Any, **keywords: Any) -> Any:
        self._meter.check_room(made := self._tables or len(cards))
        result = self._rollouts.play(cards, *arguments, **keywords)
        self._meter.decisions += made
        return result

    def __getattr__(self, name: str) -> Any:
        return getattr(self._rollouts, name)
