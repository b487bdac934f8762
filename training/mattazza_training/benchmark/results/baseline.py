"""The published results, which a report can show beside its own."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from mattazza_training.benchmark.protocol.terms import Terms
from mattazza_training.benchmark.results.files import RESULTS, read_benchmark
from mattazza_training.benchmark.results.model import SUFFIX, BenchmarkResults
from mattazza_training.benchmark.results.runs import Meeting
from mattazza_training.errors import BenchmarkError

FOLDER = Path(__file__).with_name("published")


def load_baseline(terms: Iterable[Terms]) -> BenchmarkResults:
    """The published runs of these tasks, which must have had the same terms."""
    if not (FOLDER / RESULTS).exists():
        raise BenchmarkError("this installation ships no baseline results: leave out --baseline")
    published, tasks = read_benchmark(FOLDER), set()
    for ours in terms:
        tasks.add(ours.task)
        if (theirs := published.terms.get(ours.task, ours)) != ours:
            raise BenchmarkError(
                f"the baseline cannot be compared with these runs: on {ours.task} it has {theirs.differences(ours)}. "
                "Leave out either --baseline, or --quick and --decisions"
            )
    return BenchmarkResults(
        tuple(replace(run, algorithm=run.algorithm + SUFFIX) for run in published.runs if run.task in tasks),
        tuple(_renamed(meeting) for meeting in published.cross_play if meeting.task in tasks),
        tuple(_renamed(failure) for failure in published.failures if failure.task in tasks),
    )


def _renamed(item: Any) -> Any:
    if isinstance(item, Meeting):
        first, second = (replace(score, against=score.against + SUFFIX) for score in item.scores)
        item = replace(item, scores=(first, second))
    return replace(item, algorithms=tuple(name + SUFFIX for name in item.algorithms))


def with_baseline(results: BenchmarkResults) -> BenchmarkResults:
    other = load_baseline(results.terms.values())
    return BenchmarkResults(
        results.runs + other.runs, results.cross_play + other.cross_play, results.failures + other.failures
    )
