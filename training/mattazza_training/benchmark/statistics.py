"""The estimates over seeds that Agarwal et al. (2021) recommend, with 95% intervals that hold for few seeds.

Their bootstrap never leaves the range of the observed runs. With three seeds it misses the true value at least a fifth
of the time, and it has no width when two algorithms' runs do not overlap. The intervals here are closed forms instead.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # its modules load when they are first used

from mattazza_env.engine.layout import Array
from mattazza_env.evaluation.intervals import outwards
from mattazza_training.benchmark.tasks import TASKS

OVERALL, IMPROVEMENT, CROSS_PLAY = "normalised_score", "probability_of_improvement", "cross_play_win_rate"
FEWEST_SEEDS = 3
"""Fewer seeds give no interval."""

Estimate = tuple[Any, tuple[Any, Any] | None]
"""A value and its 95% interval, if there is one."""
Scores = Mapping[str, Mapping[str, Mapping[int, float]]]
"""Normalised final scores: by algorithm, task and seed."""


@dataclass(frozen=True)
class Statistic:
    """An estimate over seeds. All but the probability of improvement are interquartile means."""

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


def interquartile_mean(strata: Sequence[Array], bounds: tuple[float, float] = (-math.inf, math.inf)) -> Estimate:
    """The mean of the middle half of all the runs. Each stratum holds one task's scores, as [..., runs].

    The interval is Student's, with Welch's degrees of freedom over the tasks. A task's variance is the winsorised one
    of Tukey and McLaughlin, but at least the plain one, because the middle few runs can lie close together by chance.
    Its ends are NaN if all the seeds scored the same, since that gives no estimate of their variance.
    """
    pooled = np.sort(np.concatenate(strata, -1))
    size = pooled.shape[-1]
    middle = pooled[..., size // 4 : size - size // 4]
    value, seeds = middle.mean(-1), np.array([stratum.shape[-1] for stratum in strata])
    if seeds.min() < FEWEST_SEEDS:
        return value, None

    cut = max(size // 4 - (len(strata) - 1), 0)  # winsorise less with several tasks: their quartiles are noisy

    def variance(runs: Array) -> Any:
        winsorised = runs.clip(pooled[..., cut, None], pooled[..., -1 - cut, None]) * size / middle.shape[-1]
        return np.maximum(runs.var(-1, ddof=1), winsorised.var(-1, ddof=1))

    parts = np.stack([variance(runs) for runs in strata], -1) * seeds / size**2
    error = np.sqrt(parts.sum(-1))
    error = np.where(error > 1e-9, error, np.nan)  # anything less is rounding
    margin = error * scipy.stats.t.ppf(0.975, error**4 / (parts**2 / (seeds - 1)).sum(-1))
    # Trimming whole runs trims less than a quarter, a bias if the tasks lie far apart. Cover the exact trim too.
    exact = pooled @ np.diff(np.linspace(0, 1, size + 1).clip(0.25, 0.75)) * 2
    low, high = np.minimum(value, exact) - margin, np.maximum(value, exact) + margin
    return value, (low.clip(*bounds), high.clip(*bounds))


def probability_of_improvement(ours: Sequence[Array], theirs: Sequence[Array]) -> Estimate:
    """The probability that one of our runs scores above one of theirs on a random task. A tie counts half.

    For any distribution of scores, a task's estimate has at most the variance of a binomial proportion with as many
    trials as the smaller side has runs, so the interval is a binomial one. It is halfway between Jeffreys's, whose
    coverage can fall below 90%, and Clopper and Pearson's, which never lets five seeds show an improvement.
    """
    pairs = list(zip(ours, theirs, strict=True))
    signs = [np.sign(one[..., :, None] - other[..., None, :]).mean(axis=(-2, -1)) for one, other in pairs]
    value, seeds = (1 + np.mean(signs, axis=0)) / 2, [min(one.shape[-1], other.shape[-1]) for one, other in pairs]
    if min(seeds) < FEWEST_SEEDS:
        return value, None
    trials = len(seeds) ** 2 / sum(1 / each for each in seeds)

    def lower_end(share: Any) -> Any:
        return np.minimum(share, scipy.stats.beta.ppf(0.025, trials * share + 0.25, trials * (1 - share) + 0.75))

    return value, (lower_end(value), 1 - lower_end(1 - value))


def rate_statistic(metric: str, algorithm: str, task: str, against: str, rates: Sequence[float]) -> Statistic:
    return _statistic(metric, algorithm, [task], against, interquartile_mean([np.array(rates)], (0, 1)), len(rates))


def overall_scores(scores: Scores) -> Iterator[Statistic]:
    """Over all the tasks, and over those that every algorithm did, so that a ranking always has the same tasks."""
    every = tuple(task for task in TASKS if any(task in by_task for by_task in scores.values()))
    shared = tuple(task for task in every if all(task in by_task for by_task in scores.values()))
    for tasks in filter(None, dict.fromkeys([every, shared])):
        for algorithm, by_task in scores.items():
            # Only the seeds that finished every task, or one task would weigh more than another.
            if seeds := set.intersection(*(set(by_task.get(task, ())) for task in tasks)):
                strata = [np.array([by_task[task][seed] for seed in sorted(seeds)]) for task in tasks]
                yield _statistic(OVERALL, algorithm, tasks, None, interquartile_mean(strata), len(seeds))


def improvements(scores: Scores) -> Iterator[Statistic]:
    """For each ordered pair of algorithms, over the tasks that both did."""
    for one, other in itertools.permutations(scores, 2):
        if tasks := [task for task in scores[one] if task in scores[other]]:
            ours, theirs = ([np.array([*scores[name][task].values()]) for task in tasks] for name in (one, other))
            estimate = probability_of_improvement(ours, theirs)
            yield _statistic(IMPROVEMENT, one, tasks, other, estimate, min(map(len, ours + theirs)))


def _statistic(
    metric: str, algorithm: str, tasks: Sequence[str], against: str | None, estimate: Estimate, seeds: int
) -> Statistic:
    value, ends = estimate
    interval = None if ends is None or np.isnan(ends[0]) else outwards(ends, 6)
    return Statistic(metric, algorithm, tuple(tasks), against, round(float(value), 6), interval, seeds)
