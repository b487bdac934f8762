"""The estimates over seeds that Agarwal et al. (2021) recommend, with 95% intervals that hold for few seeds.

Their bootstrap never leaves the range of the observed runs. With three seeds it misses the true value at least a fifth
of the time, and it has no width when two algorithms' runs do not overlap. The intervals here are closed forms instead.

Differences are tested by t-tests, with Holm's correction among those of one task and policy.
"""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy  # its modules load when they are first used

from mattazza_env.engine.layout import Array
from mattazza_env.evaluation.intervals import outwards
from mattazza_training.benchmark.tasks import GREEDY, SAMPLED, TASKS

OVERALL, IMPROVEMENT, CROSS_PLAY = "normalised_score", "probability_of_improvement", "cross_play_win_rate"
SCORE, DIFFERENCE, SAMPLING_EFFECT = "score", "normalised_difference", "normalised_sampling_effect"
FEWEST_SEEDS = 3
"""Fewer seeds give no interval and no test."""
SIGNIFICANCE = 0.05

Estimate = tuple[Any, tuple[Any, Any] | None]
"""A value and its 95% interval, if there is one."""
Scores = dict[str, dict[str, dict[int, float]]]
"""Normalised final scores: by algorithm, task and seed."""


@dataclass(frozen=True)
class Statistic:
    """An estimate over seeds: an interquartile mean, a probability of improvement, or a tested difference of means."""

    metric: str
    """A task's metric against one opponent, or one of the names at the top of this module."""
    algorithm: str
    tasks: tuple[str, ...]
    against: str | None
    """A bot, or another algorithm."""
    value: float
    interval: tuple[float, float] | None
    """The 95% interval; None from fewer than three seeds, or from seeds that all scored the same."""
    seeds: int
    """The fewest that any of the tasks has."""
    policy: str
    p_value: float | None = None
    """Of a difference, after Holm's correction."""

    @property
    def is_significant(self) -> bool:
        return self.p_value is not None and self.p_value < SIGNIFICANCE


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


def holm(p_values: Array) -> Array:
    """Holm's step-down correction, along the last axis. It bounds the probability of any false positive among them."""
    order = p_values.argsort(-1)
    scaled = np.take_along_axis(p_values, order, -1) * np.arange(p_values.shape[-1], 0, -1)
    return np.take_along_axis(np.maximum.accumulate(scaled, -1).clip(max=1), order.argsort(-1), -1)


def welch_test(ours: Array, theirs: Array) -> Any:
    """The two-sided p-value for equal means of two samples, each [..., runs]. It is 1 if neither has any variance."""
    one, other = ((runs.mean(-1), runs.std(-1, ddof=1), runs.shape[-1]) for runs in (ours, theirs))
    with np.errstate(all="ignore"):
        test = scipy.stats.ttest_ind_from_stats(*one, *other, equal_var=False)
    return np.where(one[1] + other[1] > 1e-9, test.pvalue, 1.0)


def rate_statistic(
    metric: str, algorithm: str, task: str, against: str | None, policy: str, rates: Sequence[float]
) -> Statistic:
    estimate = interquartile_mean([np.array(rates)], (0, 1))
    return _statistic(metric, algorithm, [task], against, estimate, len(rates), policy)


def overall_scores(scores: Mapping[str, Scores]) -> Iterator[Statistic]:
    """Over all the tasks, and over those that every algorithm did, so that a ranking always has the same tasks."""
    every = tuple(task for task in TASKS if any(task in by_task for by_task in scores[GREEDY].values()))
    shared = tuple(task for task in every if all(task in by_task for by_task in scores[GREEDY].values()))
    for tasks, policy in itertools.product(filter(None, dict.fromkeys([every, shared])), scores):
        for algorithm, by_task in scores[policy].items():
            # Only the seeds that finished every task, or one task would weigh more than another.
            if seeds := set.intersection(*(set(by_task.get(task, ())) for task in tasks)):
                strata = [np.array([by_task[task][seed] for seed in sorted(seeds)]) for task in tasks]
                yield _statistic(OVERALL, algorithm, tasks, None, interquartile_mean(strata), len(seeds), policy)


def improvements(scores: Scores, policy: str) -> Iterator[Statistic]:
    """For each ordered pair of algorithms, over the tasks that both did."""
    for one, other in itertools.permutations(scores, 2):
        if tasks := [task for task in scores[one] if task in scores[other]]:
            ours, theirs = ([np.array([*scores[name][task].values()]) for task in tasks] for name in (one, other))
            estimate = probability_of_improvement(ours, theirs)
            yield _statistic(IMPROVEMENT, one, tasks, other, estimate, min(map(len, ours + theirs)), policy)


def differences(scores: Scores, policy: str) -> Iterator[Statistic]:
    """For each task and pair of algorithms: the lead of the one with the better mean, by Welch's test.

    Runs with one seed share their evaluation's deals, which the test ignores. That makes it slightly conservative.
    """
    for task in TASKS:
        runs = {name: np.array([*by_task.get(task, {}).values()]) for name, by_task in scores.items()}
        ranked = sorted((name for name in runs if len(runs[name]) >= FEWEST_SEEDS), key=lambda name: -runs[name].mean())
        family = []
        for one, other in itertools.combinations(ranked, 2):
            lead, seeds = runs[one].mean() - runs[other].mean(), min(len(runs[one]), len(runs[other]))
            statistic = _statistic(DIFFERENCE, one, [task], other, (lead, None), seeds, policy)
            family.append((statistic, welch_test(runs[one], runs[other])))
        yield from _corrected(family)


def sampling_effects(scores: Mapping[str, Scores]) -> Iterator[Statistic]:
    """For each task and algorithm: its sampled less its greedy score, by a t-test that is paired by run."""
    for task in TASKS:
        family = []
        for name, by_task in scores[SAMPLED].items():
            gaps = np.array([score - scores[GREEDY][name][task][seed] for seed, score in by_task.get(task, {}).items()])
            if len(gaps) >= FEWEST_SEEDS:
                statistic = _statistic(SAMPLING_EFFECT, name, [task], None, (gaps.mean(), None), len(gaps), SAMPLED)
                family.append((statistic, welch_test(gaps, 0 * gaps)))  # against constants it is the one-sample test
        yield from _corrected(family)


def _corrected(family: Sequence[tuple[Statistic, Any]]) -> Iterator[Statistic]:
    for (statistic, _), p_value in zip(family, holm(np.array([p_value for _, p_value in family])), strict=True):
        yield replace(statistic, p_value=float(p_value))


def _statistic(
    metric: str, algorithm: str, tasks: Sequence[str], against: str | None, estimate: Estimate, seeds: int, policy: str
) -> Statistic:
    value, ends = estimate
    interval = None if ends is None or np.isnan(ends[0]) else outwards(ends, 6)
    return Statistic(metric, algorithm, tuple(tasks), against, round(float(value), 6), interval, seeds, policy)
