"""The figures of a report, from the runs."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_env.evaluation.intervals import outwards
from mattazza_training.benchmark.protocol.terms import TASKS
from mattazza_training.benchmark.results.estimates import Estimate, interquartile_mean, probability_of_improvement
from mattazza_training.benchmark.results.runs import Meeting, Run

OVERALL, IMPROVEMENT, CROSS_PLAY = "normalised_score", "probability_of_improvement", "cross_play_win_rate"
_RATES = (0, 1)

Runs = Mapping[str, Mapping[str, Sequence[Run]]]
"""By algorithm, then by each task that it did."""


@dataclass(frozen=True)
class Statistic:
    """A figure over seeds. All but the probability of improvement are interquartile means."""

    metric: str
    """game_point_rate, win_rate, normalised_score, probability_of_improvement or cross_play_win_rate."""
    algorithm: str
    tasks: tuple[str, ...]
    against: str | None
    """A bot, or another algorithm."""
    value: float
    interval: tuple[float, float] | None
    """The 95% interval; None from fewer than three seeds, or from seeds that all scored the same."""
    seeds: int
    """The fewest that any of the tasks has."""


@dataclass(frozen=True)
class Curve:
    """An algorithm's runs on a task, lined up by the share of each that is done. All fields are [points]."""

    decisions: Array
    cpu_seconds: Array
    """Both are means over the runs."""
    rate: Array
    band: tuple[Array, Array] | None
    """NaN where the seeds all scored the same."""


def summarise(results: Runs, meetings: Sequence[Meeting]) -> list[Statistic]:
    return [*_scores(results), *_overall(results), *_improvements(results), *_cross_play(meetings)]


def learning_curve(runs: Sequence[Run], judge: int) -> Curve:
    """Against the task's judge with this number. It starts where every run has a point, and ends on the score."""
    shares = [np.array([point.decisions / run.final.decisions for point in run.curve]) for run in runs]
    grid = np.unique(max(shares, key=len).clip(min=max(each[0] for each in shares)))
    tracks = [np.array([(p.decisions, p.cpu_seconds, p.scores[judge].rate) for p in run.curve]).T for run in runs]
    decisions, seconds, rates = np.transpose(
        [[np.interp(grid, x, row) for row in track] for x, track in zip(shares, tracks, strict=True)], (1, 2, 0)
    )
    return Curve(decisions.mean(axis=1), seconds.mean(axis=1), *interquartile_mean([rates], _RATES))


def _statistic(
    metric: str, algorithm: str, tasks: Sequence[str], against: str | None, estimate: Estimate, seeds: int
) -> Statistic:
    value, ends = estimate
    interval = None if ends is None or np.isnan(ends[0]) else outwards(ends, 6)
    return Statistic(metric, algorithm, tuple(tasks), against, round(float(value), 6), interval, seeds)


def _normalised(runs: Sequence[Run]) -> Array:
    return np.array([TASKS[run.task].normalised(run.score) for run in runs])


def _scores(results: Runs) -> Iterator[Statistic]:
    for algorithm, by_task in results.items():
        for task, runs in by_task.items():
            for place, judge in enumerate(TASKS[task].judges):
                rates = np.array([run.final.scores[place].rate for run in runs])
                estimate = interquartile_mean([rates], _RATES)
                yield _statistic(TASKS[task].metric, algorithm, [task], judge, estimate, len(runs))


def _overall(results: Runs) -> Iterator[Statistic]:
    """Over all the tasks, and over those that every algorithm did. Scores of different tasks are never ranked."""
    every = tuple(task for task in TASKS if any(task in done for done in results.values()))
    shared = tuple(task for task in every if all(task in done for done in results.values()))
    for tasks in filter(None, dict.fromkeys([every, shared])):
        for algorithm, done in results.items():
            by_task = [done.get(task, ()) for task in tasks]
            # Only the seeds that finished every task, or one task would weigh more than another.
            if seeds := set.intersection(*({run.seed for run in runs} for runs in by_task)):
                strata = [_normalised([run for run in runs if run.seed in seeds]) for runs in by_task]
                yield _statistic(OVERALL, algorithm, tasks, None, interquartile_mean(strata), len(seeds))


def _improvements(results: Runs) -> Iterator[Statistic]:
    for one, other in itertools.combinations(results, 2):
        if tasks := [task for task in results[one] if task in results[other]]:
            ours, theirs = ([_normalised(results[name][task]) for task in tasks] for name in (one, other))
            value, ends = probability_of_improvement(ours, theirs)
            seeds = min(map(len, ours + theirs))
            yield _statistic(IMPROVEMENT, one, tasks, other, (value, ends), seeds)
            yield _statistic(IMPROVEMENT, other, tasks, one, (1 - value, ends and (1 - ends[1], 1 - ends[0])), seeds)


def _cross_play(meetings: Sequence[Meeting]) -> Iterator[Statistic]:
    cells: dict[tuple[str, str, str], list[float]] = defaultdict(list)
    for meeting in meetings:
        for (one, other), score in zip((meeting.algorithms, meeting.algorithms[::-1]), meeting.scores, strict=True):
            cells[meeting.task, one, other].append(score.rate)
    for (task, one, other), rates in sorted(cells.items()):
        yield _statistic(CROSS_PLAY, one, [task], other, interquartile_mean([np.array(rates)], _RATES), len(rates))
