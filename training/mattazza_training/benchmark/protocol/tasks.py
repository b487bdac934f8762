"""The task that a plug-in is handed."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mattazza_env import BatchEnv, MattazzaEnv, MattazzaVectorEnv, OptionError
from mattazza_env.support.checks import check_choice, check_integer
from mattazza_training.benchmark.protocol.meter import Meter, MeteredBatchEnv, MeteredEnv, MeteredVectorEnv
from mattazza_training.benchmark.protocol.terms import RULES, TASKS, Terms

if TYPE_CHECKING:
    from mattazza_training.sb3 import MattazzaVecEnv

_FIXED = ("rules", "episode", "opponents", "pool", "starts")


class BenchmarkTask:
    """One run's source of environments. They share a count of decisions, and deal what no evaluation deals.

    The suite makes these. Make one yourself to try a plug-in in a debugger.
    """

    def __init__(self, name: str, seed: int = 0, budget: int | None = None) -> None:
        self.name = check_choice("a task", name, TASKS)
        self.episode = TASKS[name].episode
        """Either "round" or "match"."""
        self.opponent = TASKS[name].opponent
        """The player in the other three seats; None in self-play."""
        terms = Terms.of(name, budget=None if budget is None else check_integer("budget", budget, 1))
        self._meter = Meter(terms.limit, terms.deals(check_integer("seed", seed, 0), "training"))

    @property
    def decisions(self) -> int:
        """The learner's moves so far that had more than one legal card."""
        return self._meter.decisions

    def env(self, **options: Any) -> MattazzaEnv:
        """A Gymnasium environment, with any of its options but the rules, the episode and the opponents."""
        return MeteredEnv(self._meter, **self._one_seat(options))

    def vector_env(self, num_envs: int, **options: Any) -> MattazzaVectorEnv:
        """A Gymnasium vector environment."""
        return MeteredVectorEnv(self._meter, num_envs, **self._one_seat(options))

    def sb3_env(self, num_envs: int, **options: Any) -> "MattazzaVecEnv":
        """A Stable-Baselines3 `VecEnv`."""
        from mattazza_training.sb3 import VecEnvOver

        return VecEnvOver(self.vector_env, num_envs, **options)

    def batch_env(self, num_tables: int, **options: Any) -> BatchEnv:
        """The self-play task's environment, in which the learner has every seat."""
        if self.opponent is not None:
            raise OptionError(
                f"in the {self.name} task the learner has one seat: use task.env, task.vector_env or task.sb3_env"
            )
        return MeteredBatchEnv(self._meter, num_tables, **self._with_fixed(options))

    def _one_seat(self, options: Mapping[str, Any]) -> dict[str, Any]:
        if self.opponent is None:
            raise OptionError(
                "the self-play task has no opponents: use task.batch_env, or give the plug-in the attribute "
                'tasks = ["round", "match"]'
            )
        return self._with_fixed(options) | {"opponents": self.opponent}

    def _with_fixed(self, options: Mapping[str, Any]) -> dict[str, Any]:
        for name in _FIXED:
            if name in options:
                raise OptionError(f"the {self.name} task fixes the option {name!r}: leave it out")
        return {**options, "rules": RULES, "episode": self.episode}

    def __repr__(self) -> str:
        return f"<BenchmarkTask {self.name}, {self.decisions:,} decisions made>"


def meter_of(task: BenchmarkTask) -> Meter:
    """For a learner that plays on tables of its own, and so must count its decisions itself."""
    return task._meter  # noqa: SLF001 - no part of the class that plug-ins get, which must not set their count
