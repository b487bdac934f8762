"""The protocol's tasks and budgets, and environments that count a run's decisions.

The protocol is frozen. A change to its data, the rules, the observation or the bots needs a new `PROTOCOL_VERSION`,
which `scoring.check_fingerprint` enforces.
"""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, NoReturn, Self

import numpy as np

from mattazza_env import Batch, BatchEnv, Endgame, MattazzaEnv, MattazzaVectorEnv, OptionError, Rules
from mattazza_env.engine.layout import Array
from mattazza_env.support.checks import check_choice, check_integer
from mattazza_env.support.seeds import derive_seed, fold_seed
from mattazza_training.errors import BenchmarkError, BudgetSpentError

if TYPE_CHECKING:
    from mattazza_training.sb3 import MattazzaVecEnv

PROTOCOL_VERSION = 2
GREEDY, SAMPLED = POLICIES = "greedy", "sampled"
"""How a player is scored: by its most probable card, or by a card drawn from its probabilities."""
RULES = Rules()
TOLERANCE_PERCENT = 2
"""How far past its budget a run may go, so that it can finish its last update."""
_FIXED_OPTIONS = ("rules", "episode", "opponents", "pool", "starts")
_ONE_PROCESS = (
    "a task's environments count decisions in the process that made them, and cannot go to another: for many tables "
    "use task.vector_env, task.sb3_env or task.batch_env"
)


@dataclass(frozen=True)
class TaskSpec:
    metric: str
    """game_point_rate, win_rate or nash_conv."""
    opponent: str | None
    """The player in the other three seats during training; None in self-play."""
    eval_opponents: tuple[str, ...]
    """The task's score is the mean over them. The learning curve uses only the first."""
    sizes: tuple[int, ...]
    quick_sizes: tuple[int, ...]
    """The fields of `Terms` from `budget` on."""
    random_score: float
    heuristic_score: float
    """The two bots' own scores, which normalise to 0 and 1."""

    @property
    def episode(self) -> str:
        return "round" if self.metric == "game_point_rate" else "match"

    @property
    def heading(self) -> str:
        lower = {"game_point_rate": "game-point rate", "nash_conv": "NashConv"}
        return f"{lower[self.metric]} (lower is better)" if self.metric in lower else "win rate"

    @property
    def unit(self) -> str:
        """What an evaluation counts."""
        return {"game_point_rate": "rounds", "win_rate": "matches", "nash_conv": "endgames"}[self.metric]

    @property
    def starts(self) -> list[Endgame] | None:
        return endgames() if self.metric == "nash_conv" else None

    def normalised(self, score: float) -> float:
        return (score - self.random_score) / (self.heuristic_score - self.random_score)


JUDGES = ("heuristic", "novice-1", "champion-1")
"""The last two are held out: they are frozen networks that no run meets in training."""
TASKS = {
    "round": TaskSpec(
        "game_point_rate", "heuristic", ("heuristic",),
        (1_000_000, 10, 4096, 32768, 0), (16_000, 2, 512, 1024, 0), 0.524, 0.262,
    ),
    "match": TaskSpec(
        "win_rate", "heuristic", JUDGES, (1_000_000, 10, 512, 2048, 256), (16_000, 2, 64, 64, 48), 0.004, 0.282
    ),
    "self-play": TaskSpec(
        "win_rate", None, JUDGES, (2_500_000, 10, 512, 2048, 256), (49_000, 2, 64, 64, 48), 0.004, 0.282
    ),
    "endgames": TaskSpec(
        "nash_conv", None, ("best response",), (1_000_000, 5, 32, 32, 0), (33_000, 2, 1, 1, 0), 0.290, 0.073
    ),
}  # fmt: skip
PROTOCOLS = {
    1: {
        "round": TASKS["round"],
        "match": TaskSpec("win_rate", "heuristic", ("heuristic",), (1_000_000, 10, 512, 4096, 256), (), 0.008, 0.496),
        "self-play": TaskSpec(
            "win_rate", None, ("heuristic", "random"), (2_500_000, 10, 512, 4096, 256), (), 0.251, 0.737
        ),
    },
    PROTOCOL_VERSION: TASKS,
}
"""The tasks of each protocol. Those of an earlier one are only for reporting its stored runs."""


@functools.cache
def endgames() -> list[Endgame]:
    """Cached, because an endgame keeps its game tree, which takes longer to build than to score a player on."""
    return Endgame.suite()


@dataclass(frozen=True)
class Terms:
    """A run's budget and evaluation sizes. Runs can be compared only if these are equal."""

    protocol: int
    task: str
    budget: int
    """In decisions."""
    points: int
    """The learning curve divides the budget into this many parts."""
    curve_episodes: int
    final_episodes: int
    """Rounds or matches against each evaluation opponent, or endgames from the start of the suite."""
    cross_matches: int
    """For each seed and ordered pair of algorithms; 0 if the task has no cross-play."""

    @classmethod
    def of(cls, task: str, quick: bool = False, budget: int | None = None) -> "Terms":
        terms = cls(PROTOCOL_VERSION, task, *(TASKS[task].quick_sizes if quick else TASKS[task].sizes))
        return replace(terms, budget=budget or terms.budget)

    @property
    def spec(self) -> TaskSpec:
        return PROTOCOLS[self.protocol][self.task]

    @property
    def are_standard(self) -> bool:
        """Whether the budget and the evaluations are the protocol's own."""
        return self == Terms(self.protocol, self.task, *self.spec.sizes)

    @property
    def limit(self) -> int:
        """The most decisions that a run can make."""
        return self.budget * (100 + TOLERANCE_PERCENT) // 100

    def deal_seed(self, seed: int, purpose: str) -> int:
        """The seed of a run's deals for one purpose. It is a hash, so training never sees an evaluation's deals.

        All algorithms get the same deals under one run seed. Run seeds get different deals, so that intervals over
        seeds include the luck of the deals.
        """
        return derive_seed(seed, "benchmark", self.protocol, self.task, purpose)

    def differences(self, other: "Terms") -> str:
        """In words, as in "budget 1,000, not 2,000"; empty if there are none."""
        pairs = ((name, value, vars(other)[name]) for name, value in vars(self).items())
        return "; ".join(f"{name} {ours:,}, not {theirs:,}" for name, ours, theirs in pairs if ours != theirs)


class Meter:
    """Counts a run's decisions and derives its deal seeds. All the run's environments, and their copies, share it."""

    def __init__(self, limit: int, seed: int) -> None:
        self.decisions, self.limit = 0, limit
        self._seed, self._process, self._unseeded_resets = seed, os.getpid(), 0

    def check_room(self, decisions: int) -> None:
        """Called before each step, so that the learner never sees a result from past its limit."""
        if os.getpid() != self._process:
            raise BenchmarkError(_ONE_PROCESS)
        if self.decisions + decisions > self.limit:
            raise BudgetSpentError(
                f"{self.decisions:,} decisions are made, and a step of {decisions:,} more would pass the limit of "
                f"{self.limit:,}"
            )

    def seed(self, given: int | None, started: bool) -> int | None:
        """Replaces the seed of a `reset`. An environment's first reset is reproducible even if it is given none."""
        if given is not None:
            return derive_seed(self._seed, "given", fold_seed(given))
        if started:
            return None
        self._unseeded_resets += 1
        return derive_seed(self._seed, "unseeded", self._unseeded_resets)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> NoReturn:
        raise BenchmarkError(_ONE_PROCESS)


def _count_decisions(masks: Array, ended: Array) -> int:
    return int(np.count_nonzero((np.count_nonzero(masks, axis=-1) > 1) & (ended == 0)))


class _MeteredEnv(MattazzaEnv):
    def __init__(self, meter: Meter, **options: Any) -> None:
        super().__init__(**options)
        self._meter, self._pending, self._dealt = meter, 0, False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        return super().reset(seed=self._meter.seed(seed, self._dealt), options=options)

    def step(self, action: object) -> Any:
        self._meter.check_room(made := self._pending)
        result = super().step(action)
        self._meter.decisions += made
        return result

    def _show(self) -> Any:
        observation, info = super()._show()
        mask = observation[self._learner.options.mask_key]
        self._pending, self._dealt = _count_decisions(mask, self._learner.ended), True
        return observation, info


class _MeteredVectorEnv(MattazzaVectorEnv):
    def __init__(self, meter: Meter, num_envs: int, **options: Any) -> None:
        super().__init__(num_envs, **options)
        self._meter, self._pending, self._dealt = meter, 0, False

    def reset(self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None) -> Any:
        return super().reset(seed=[self._meter.seed(each, self._dealt) for each in self._seeds(seed)], options=options)

    def step(self, actions: Any) -> Any:
        self._meter.check_room(made := self._pending)
        result = super().step(actions)
        self._meter.decisions += made
        return result

    def _show(self, present: Array) -> Any:
        observations, infos = super()._show(present)
        masks = observations[self._learners.options.mask_key]
        self._pending, self._dealt = _count_decisions(masks, self._learners.ended), True
        return observations, infos


class _MeteredBatchEnv(BatchEnv):
    """Counts the decisions of all four seats, whichever of the learner's networks plays there."""

    def __init__(self, meter: Meter, num_tables: int, *, seed: int | None = None, **options: Any) -> None:
        super().__init__(num_tables, seed=meter.seed(seed, started=False), **options)
        self._meter = meter

    def reset(self, seed: int | None = None, *, out: Batch | None = None) -> Batch:
        return super().reset(self._meter.seed(seed, started=True), out=out)

    def step(self, actions: Any, *, out: Batch | None = None) -> Batch:
        self._meter.check_room(made := int(np.count_nonzero(self._legal & (self._legal - 1))))  # two or more bits set
        batch = super().step(actions, out=out)
        self._meter.decisions += made
        return batch


class BenchmarkTask:
    """Makes the environments of one run. They share one count of decisions, and never use an evaluation's deals.

    The benchmark passes one to each plug-in. Make one yourself to try a plug-in in a debugger.
    """

    def __init__(self, name: str, seed: int = 0, budget: int | None = None) -> None:
        self.name = check_choice("a task", name, TASKS)
        self.episode = TASKS[name].episode
        """Either "round" or "match"."""
        self.opponent = TASKS[name].opponent
        """The player in the other three seats; None in self-play."""
        terms = Terms.of(name, budget=None if budget is None else check_integer("budget", budget, 1))
        self._meter = Meter(terms.limit, terms.deal_seed(check_integer("seed", seed, 0), "training"))

    @property
    def decisions(self) -> int:
        """The learner's moves so far that had more than one legal card."""
        return self._meter.decisions

    def env(self, **options: Any) -> MattazzaEnv:
        """A Gymnasium environment, with any of its options but the rules, the episode and the opponents."""
        return _MeteredEnv(self._meter, **self._single_agent_options(options))

    def vector_env(self, num_envs: int, **options: Any) -> MattazzaVectorEnv:
        """A Gymnasium vector environment."""
        return _MeteredVectorEnv(self._meter, num_envs, **self._single_agent_options(options))

    def sb3_env(self, num_envs: int, **options: Any) -> "MattazzaVecEnv":
        """A Stable-Baselines3 `VecEnv`."""
        from mattazza_training.sb3 import VecEnvOver

        return VecEnvOver(self.vector_env, num_envs, **options)

    def batch_env(self, num_tables: int, **options: Any) -> BatchEnv:
        """The environment of the self-play and endgames tasks, in which the learner has every seat."""
        if self.opponent is not None:
            raise OptionError(
                f"in the {self.name} task the learner has one seat: use task.env, task.vector_env or task.sb3_env"
            )
        return _MeteredBatchEnv(self._meter, num_tables, starts=TASKS[self.name].starts, **self._options(options))

    def _single_agent_options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        if self.opponent is None:
            raise OptionError(
                f"the {self.name} task has no opponents: use task.batch_env, or give the plug-in the attribute "
                'tasks = ["round", "match"]'
            )
        return self._options(options) | {"opponents": self.opponent}

    def _options(self, options: Mapping[str, Any]) -> dict[str, Any]:
        if fixed := options.keys() & _FIXED_OPTIONS:
            raise OptionError(f"the {self.name} task fixes the option {min(fixed)!r}: leave it out")
        return {**options, "rules": RULES, "episode": self.episode}

    def __repr__(self) -> str:
        return f"<BenchmarkTask {self.name}, {self.decisions:,} decisions made>"
