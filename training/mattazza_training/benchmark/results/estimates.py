"""The estimates over seeds that Agarwal et al. (2021) recommend, with 95% intervals that hold for few seeds.

Their bootstrap cannot reach past the runs that it is given, so from three seeds it misses the truth a fifth of the
time or more, and has no width when two algorithms' runs do not overlap. These intervals are closed forms instead.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # its modules load when they are first used

from mattazza_env.engine.layout import Array

FEWEST_SEEDS = 3
"""For an interval."""
_LEAST_SPREAD = 1e-9
"""Less is rounding."""

Estimate = tuple[Any, tuple[Any, Any] | None]
"""A value and its 95% interval, which too few seeds cannot give."""


def interquartile_mean(strata: Sequence[Array], bounds: tuple[float, float] = (-math.inf, math.inf)) -> Estimate:
    """The mean of the middle half of all the runs. Each stratum is a task's [..., runs].

    The interval is Student's, with Welch's degrees of freedom over the tasks. A task's variance is the winsorised one
    of Tukey and McLaughlin, but at least the plain one: the middle of a few runs can lie close together by luck.
    Its ends are NaN where all the seeds scored the same, which says nothing of how far they might differ.
    """
    pooled = np.sort(np.concatenate(strata, -1))
    size = pooled.shape[-1]
    middle = pooled[..., size // 4 : size - size // 4]
    value, seeds = middle.mean(-1), np.array([stratum.shape[-1] for stratum in strata])
    if seeds.min() < FEWEST_SEEDS:
        return value, None

    cut = max(size // 4 - (len(strata) - 1), 0)  # further out among tasks, whose quartiles a few runs place badly

    def variance(runs: Array) -> Any:
        winsorised = runs.clip(pooled[..., cut, None], pooled[..., -1 - cut, None]) * size / middle.shape[-1]
        return np.maximum(runs.var(-1, ddof=1), winsorised.var(-1, ddof=1))

    parts = np.stack([variance(runs) for runs in strata], -1) * seeds / size**2
    error = np.sqrt(parts.sum(-1))
    error = np.where(error > _LEAST_SPREAD, error, np.nan)
    reach = error * scipy.stats.t.ppf(0.975, error**4 / (parts**2 / (seeds - 1)).sum(-1))
    # Dropping whole runs drops less than a quarter, which is a bias where the tasks lie far apart.
    exact = pooled @ np.diff(np.linspace(0, 1, size + 1).clip(0.25, 0.75)) * 2
    return value, ((np.minimum(value, exact) - reach).clip(*bounds), (np.maximum(value, exact) + reach).clip(*bounds))


def probability_of_improvement(ours: Sequence[Array], theirs: Sequence[Array]) -> Estimate:
    """The chance that one of our runs scores above one of theirs on a random task. A tie counts half.

    However the scores are spread, a task's estimate varies no more than the share of heads in as many tosses as the
    smaller side has runs. The interval is for that many tosses, over all the tasks. It is halfway between Jeffreys's,
    which can fall below 90%, and Clopper and Pearson's, which never lets five seeds show an improvement.
    """
    pairs = list(zip(ours, theirs, strict=True))
    signs = [np.sign(one[..., :, None] - other[..., None, :]).mean(axis=(-2, -1)) for one, other in pairs]
    value, seeds = (1 + np.mean(signs, axis=0)) / 2, [min(one.shape[-1], other.shape[-1]) for one, other in pairs]
    if min(seeds) < FEWEST_SEEDS:
        return value, None
    tosses = len(seeds) ** 2 / sum(1 / each for each in seeds)

    def least(share: Any) -> Any:
        return np.minimum(share, scipy.stats.beta.ppf(0.025, tosses * share + 0.25, tosses * (1 - share) + 0.75))

    return value, (least(value), 1 - least(1 - value))
