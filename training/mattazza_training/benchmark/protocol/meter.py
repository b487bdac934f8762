"""Environments that count the learner's decisions, stop it at its limit, and keep it off the evaluations' deals."""

import os
from collections.abc import Sequence
from typing import Any, NoReturn, Self

import numpy as np

from mattazza_env import Batch, BatchEnv, MattazzaEnv, MattazzaVectorEnv
from mattazza_env.engine.layout import Array
from mattazza_env.envs.options import Observation
from mattazza_env.support.seeds import derive_seed, fold_seed
from mattazza_training.errors import BenchmarkError, BudgetSpentError

_ONE_PROCESS = (
    "a task's environments count decisions in the process that made them, and cannot go to another: for many tables "
    "use task.vector_env, task.sb3_env or task.batch_env"
)


class Meter:
    """One run's count, which all its environments and their copies share."""

    def __init__(self, limit: int, seed: int) -> None:
        self.decisions = 0
        self._limit, self._seed, self._process, self._unseeded = limit, seed, os.getpid(), 0

    def has_room(self, decisions: int) -> bool:
        return self.decisions + decisions <= self._limit

    def check_room(self, decisions: int) -> None:
        """Call it before a step, so that nothing past the limit is ever seen."""
        if os.getpid() != self._process:
            raise BenchmarkError(_ONE_PROCESS)
        if not self.has_room(decisions):
            raise BudgetSpentError(
                f"{self.decisions:,} decisions are made, and a step of {decisions:,} more would pass the limit of "
                f"{self._limit:,}"
            )

    def seed(self, given: int | None, dealt: bool) -> int | None:
        """The seed that takes the place of a `reset`'s. A first reset without one still repeats with the run."""
        if given is not None:
            return derive_seed(self._seed, "given", fold_seed(given))
        if dealt:
            return None
        self._unseeded += 1
        return derive_seed(self._seed, "unseeded", self._unseeded)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise BenchmarkError(_ONE_PROCESS)


def _choices(masks: Array, ended: Array) -> int:
    return int(np.count_nonzero((np.count_nonzero(masks, axis=-1) > 1) & (ended == 0)))


class MeteredEnv(MattazzaEnv):
    def __init__(self, meter: Meter, **options: Any) -> None:
        super().__init__(**options)
        self._meter, self._waiting, self._dealt = meter, 0, False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        return super().reset(seed=self._meter.seed(seed, self._dealt), options=options)

    def step(self, action: object) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        self._meter.check_room(made := self._waiting)
        result = super().step(action)
        self._meter.decisions += made
        return result

    def _show(self) -> tuple[Observation, dict[str, Any]]:
        observation, info = super()._show()
        self._waiting, self._dealt = _choices(observation[self._learner.options.mask_key], self._learner.ended), True
        return observation, info


class MeteredVectorEnv(MattazzaVectorEnv):
    def __init__(self, meter: Meter, num_envs: int, **options: Any) -> None:
        super().__init__(num_envs, **options)
        self._meter, self._waiting, self._dealt = meter, 0, False

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        return super().reset(seed=[self._meter.seed(each, self._dealt) for each in self._seeds(seed)], options=options)

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        self._meter.check_room(made := self._waiting)
        result = super().step(actions)
        self._meter.decisions += made
        return result

    def _show(self, present: Array) -> tuple[Observation, dict[str, Any]]:
        observations, infos = super()._show(present)
        masks = observations[self._learners.options.mask_key]
        self._waiting, self._dealt = _choices(masks, self._learners.ended), True
        return observations, infos


class MeteredBatchEnv(BatchEnv):
    """Every seat is the learner's, whichever of its networks plays there."""

    def __init__(self, meter: Meter, num_tables: int, *, seed: int | None = None, **options: Any) -> None:
        super().__init__(num_tables, seed=meter.seed(seed, dealt=False), **options)
        self._meter = meter

    def reset(self, seed: int | None = None, *, out: Batch | None = None) -> Batch:
        return super().reset(self._meter.seed(seed, dealt=True), out=out)

    def step(self, actions: Any, *, out: Batch | None = None) -> Batch:
        self._meter.check_room(made := int(np.count_nonzero(self._legal & (self._legal - 1))))
        batch = super().step(actions, out=out)
        self._meter.decisions += made
        return batch
