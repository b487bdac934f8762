"""What a benchmark found."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from mattazza_training.benchmark.protocol.scoring import Score
from mattazza_training.benchmark.protocol.terms import PROTOCOL_VERSION, TASKS, Terms
from mattazza_training.config import ALGORITHMS
from mattazza_training.errors import BenchmarkError

if TYPE_CHECKING:
    from mattazza_training.benchmark.results.statistics import Statistic

SUFFIX = " (baseline)"
"""Ends the name of a published algorithm, beside a user's own."""


@dataclass(frozen=True)
class Point:
    """A player along the way."""

    decisions: int
    cpu_seconds: float
    """Spent learning. Evaluation does not count."""
    scores: tuple[Score, ...]


@dataclass(frozen=True)
class Run:
    """One algorithm on one task with one seed."""

    algorithm: str
    seed: int
    terms: Terms
    config: dict[str, Any]
    curve: tuple[Point, ...]
    """It ends with the final player."""
    saved: str | None
    """How the final player is kept for cross-play: "checkpoint", "plug-in", or None if it could not be."""
    versions: dict[str, str]
    processor: str

    def __post_init__(self) -> None:
        if self.terms.protocol != PROTOCOL_VERSION:
            raise BenchmarkError(
                f"it follows protocol {self.terms.protocol}, and this release has protocol {PROTOCOL_VERSION}"
            )
        if self.task not in TASKS:
            raise ValueError(f"there is no task {self.task!r}")
        if {tuple(score.against for score in point.scores) for point in self.curve} != {TASKS[self.task].judges}:
            raise ValueError(f"the run {label(*self.key)} lacks scores")
        if not 0 < self.final.decisions <= self.terms.limit:
            raise ValueError(f"the run {label(*self.key)} cannot have made {self.final.decisions:,} decisions")

    @property
    def task(self) -> str:
        return self.terms.task

    @property
    def key(self) -> tuple[str, str, int]:
        return self.algorithm, self.task, self.seed

    @property
    def final(self) -> Point:
        return self.curve[-1]

    @property
    def score(self) -> float:
        """The final player's, as a mean over the task's judges."""
        return sum(score.rate for score in self.final.scores) / len(self.final.scores)


@dataclass(frozen=True)
class Meeting:
    """Cross-play between the final players that two algorithms made for one task and seed."""

    task: str
    seed: int
    algorithms: tuple[str, str]
    scores: tuple[Score, Score]
    """Each one's, against three of the other."""


@dataclass(frozen=True)
class Failure:
    """A run that gave no result, or a meeting if it names two algorithms."""

    task: str
    seed: int
    algorithms: tuple[str, ...]
    message: str

    def __str__(self) -> str:
        return f"{label(' against '.join(self.algorithms), self.task, self.seed)}: {self.message}"


@dataclass(frozen=True)
class BenchmarkResults:
    """Runs that may be compared: those of a task share their terms, and those of an algorithm there its config."""

    runs: tuple[Run, ...]
    cross_play: tuple[Meeting, ...] = ()
    failures: tuple[Failure, ...] = ()

    def __post_init__(self) -> None:
        first_of_task: dict[str, Run] = {}
        first_of_algorithm: dict[tuple[str, str], Run] = {}
        for run in self.runs:
            first = first_of_task.setdefault(run.task, run)
            if run.terms != first.terms:
                raise BenchmarkError(
                    f"{label(*run.key)} cannot be pooled with {label(*first.key)}: it has "
                    f"{run.terms.differences(first.terms)}"
                )
            first = first_of_algorithm.setdefault((run.algorithm, run.task), run)
            if run.config != first.config:
                raise BenchmarkError(f"{label(*run.key)} cannot be pooled with seed {first.seed}: their configs differ")
        keys = {run.key for run in self.runs}
        if len(keys) < len(self.runs):
            raise BenchmarkError("a run is there twice")
        if any((name, each.task, each.seed) not in keys for each in self.cross_play for name in each.algorithms):
            raise BenchmarkError("the cross-play names a run that is not there")

    @property
    def algorithms(self) -> list[str]:
        """The user's own before the published ones, and the built-in ones first among each."""

        def place(name: str) -> tuple[bool, int, str]:
            own = name.removesuffix(SUFFIX)
            return own != name, ALGORITHMS.index(own) if own in ALGORITHMS else len(ALGORITHMS), name

        return sorted({run.algorithm for run in self.runs}, key=place)

    @property
    def terms(self) -> dict[str, Terms]:
        """By task, for those that have a run."""
        found = {run.task: run.terms for run in self.runs}
        return {task: found[task] for task in TASKS if task in found}

    def runs_of(self, algorithm: str, task: str) -> list[Run]:
        """In order of their seeds."""
        return sorted((run for run in self.runs if run.key[:2] == (algorithm, task)), key=lambda run: run.seed)

    def statistics(self) -> list["Statistic"]:
        """Every figure of the report, with its interval."""
        from mattazza_training.benchmark.results.statistics import summarise

        return summarise(self)

    def _as_baseline(self) -> "BenchmarkResults":
        def both(item: Any) -> Any:
            return replace(item, algorithms=tuple(name + SUFFIX for name in item.algorithms))

        def meeting(each: Meeting) -> Meeting:
            first, second = (replace(score, against=score.against + SUFFIX) for score in each.scores)
            return replace(both(each), scores=(first, second))  # type: ignore[no-any-return]

        runs = tuple(replace(run, algorithm=run.algorithm + SUFFIX) for run in self.runs)
        return BenchmarkResults(runs, tuple(map(meeting, self.cross_play)), tuple(map(both, self.failures)))


def label(algorithm: str, task: str, seed: int) -> str:
    return f"{algorithm} on {task}, seed {seed}"
