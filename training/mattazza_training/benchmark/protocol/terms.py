"""The protocol: the tasks, their budgets and how they are scored.

It is frozen. A change to anything here, or to the rules, the observation or the opponents, needs a new version:
`fingerprint` sees to that.
"""

from dataclasses import dataclass

from mattazza_env.rules import Rules
from mattazza_env.support.seeds import derive_seed

PROTOCOL_VERSION = 1
RULES = Rules()
TOLERANCE_PERCENT = 2
"""How far past its budget a run may go, so that it can finish the update that reaches it."""


@dataclass(frozen=True)
class TaskSpec:
    episode: str
    opponent: str | None
    """Who fills the other three seats in training; None in self-play."""
    judges: tuple[str, ...]
    """The opponents that score a player. The task's score is the mean over them."""
    budget: int
    quick_budget: int
    random_score: float
    heuristic_score: float
    """The bots' own scores, which are 0 and 1 on the scale that tasks are pooled on."""

    @property
    def metric(self) -> str:
        return "game_point_rate" if self.episode == "round" else "win_rate"

    def normalised(self, score: float) -> float:
        return (score - self.random_score) / (self.heuristic_score - self.random_score)


TASKS = {
    "round": TaskSpec("round", "heuristic", ("heuristic",), 1_000_000, 16_000, 0.524, 0.262),
    "match": TaskSpec("match", "heuristic", ("heuristic",), 1_000_000, 16_000, 0.008, 0.496),
    "self-play": TaskSpec("match", None, ("random", "heuristic"), 2_500_000, 49_000, 0.251, 0.737),
}


@dataclass(frozen=True)
class Terms:
    """What two runs must have in common to be compared."""

    protocol: int
    task: str
    budget: int
    """In decisions."""
    points: int
    """The learning curve divides the budget into this many parts."""
    curve_episodes: int
    final_episodes: int
    """Rounds or matches against each judge."""
    cross_matches: int
    """For each seed and ordered pair of algorithms; 0 where the task has no cross-play."""

    @classmethod
    def of(cls, task: str, quick: bool = False, budget: int | None = None) -> "Terms":
        spec = TASKS[task]
        budget = budget or (spec.quick_budget if quick else spec.budget)
        if spec.episode == "round":  # its players have never seen a later scoreboard, so they play no matches
            return cls(PROTOCOL_VERSION, task, budget, *((2, 512, 1024, 0) if quick else (10, 4096, 32768, 0)))
        return cls(PROTOCOL_VERSION, task, budget, *((2, 64, 128, 48) if quick else (10, 512, 4096, 256)))

    @property
    def limit(self) -> int:
        """The most decisions that a run can make."""
        return self.budget * (100 + TOLERANCE_PERCENT) // 100

    def deals(self, seed: int, *purpose: object) -> int:
        """The seed of a run's deals for one purpose. It is a hash, so training cannot meet an evaluation's deals.

        Algorithms meet the same deals under one seed. Seeds differ, so that intervals over them include that luck.
        """
        return derive_seed(seed, "benchmark", self.protocol, self.task, *purpose)

    def differences(self, other: "Terms") -> str:
        """In words, as in "budget 1,000, not 2,000"."""
        pairs = ((name, value, vars(other)[name]) for name, value in vars(self).items())
        return "; ".join(f"{name} {ours:,}, not {theirs:,}" for name, ours, theirs in pairs if ours != theirs)
