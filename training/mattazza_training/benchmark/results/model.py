"""What a benchmark found."""

from dataclasses import dataclass

from mattazza_training.benchmark.protocol.terms import TASKS, Terms
from mattazza_training.benchmark.results.runs import Failure, Meeting, Run, config_differences, label
from mattazza_training.benchmark.results.statistics import Statistic, summarise
from mattazza_training.config import ALGORITHMS
from mattazza_training.errors import BenchmarkError

SUFFIX = " (baseline)"
"""Ends the name of a published algorithm, beside a user's own."""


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
            if differences := config_differences(run.config, first.config):
                raise BenchmarkError(f"{label(*run.key)} cannot be pooled with seed {first.seed}: it has {differences}")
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

    def statistics(self) -> list[Statistic]:
        """Every figure of the report, with its interval."""
        by_algorithm = {
            name: {task: runs for task in self.terms if (runs := self.runs_of(name, task))} for name in self.algorithms
        }
        return summarise(by_algorithm, self.cross_play)
