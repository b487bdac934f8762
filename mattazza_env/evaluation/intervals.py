"""95% intervals over groups of matches that share their deals: for a win rate or a difference, and as text."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from mattazza_env.engine.layout import Array

_Z = NormalDist().inv_cdf(0.975)


def win_interval(shares: Array) -> tuple[float, float]:
    """The interval for the mean of `shares`, which are each group's share of wins, from 0 to 1.

    It is Wilson's, for the number of independent matches that would vary as much as these groups do. One imaginary
    group, won or lost whole on the toss of a coin, keeps that number honest when the real ones all score the same: at
    0% and 100% a group counts as a single match.
    """
    groups, rate = len(shares), float(np.mean(shares))
    centre = (groups * rate + 0.5) / (groups + 1)
    squares = float(np.sum((shares - centre) ** 2)) + (centre**2 + (1 - centre) ** 2) / 2
    matches = max(groups, groups * centre * (1 - centre) / (squares / groups))

    pull = _Z**2 / matches
    middle = (rate + pull / 2) / (1 + pull)
    reach = _Z * math.sqrt((rate * (1 - rate) + pull / 4) / matches) / (1 + pull)
    return 0.0 if rate == 0 else middle - reach, 1.0 if rate == 1 else middle + reach


def difference_interval(differences: Array) -> tuple[float, float]:
    """The interval for the mean of `differences`, which are each group's share of wins less another's, from -1 to 1.

    It is the normal one, with two imaginary groups, one won whole by each side. They keep it open when the real ones
    all agree, as Agresti and Min's do for pairs.
    """
    padded, mean = np.append(differences, (-1, 1)), float(np.mean(differences))
    centre, reach = float(padded.mean()), _Z * float(padded.std(ddof=1)) / math.sqrt(len(differences))
    return max(min(centre - reach, mean), -1.0), min(max(centre + reach, mean), 1.0)


def gain_interval(shares: Array, baseline: Array) -> tuple[float, float]:
    """The interval for the mean of `shares` less that of `baseline`, by Newcombe's method. Their deals must differ."""
    rate, (low, high) = float(np.mean(shares)), win_interval(shares)
    level, (level_low, level_high) = float(np.mean(baseline)), win_interval(baseline)
    gain = rate - level
    return gain - math.hypot(rate - low, level_high - level), gain + math.hypot(high - rate, level - level_low)


def running_interval(values: Array, planned: int, least: float = 0) -> tuple[float, float]:
    """An interval for the mean of `values`, from `least` to 1, that holds 95% of the time at every look at once.

    It is a confidence sequence by betting. A gambler stakes a fixed share of its wealth on each value being above some
    mean. If that is the true mean the bet is fair, and by Ville's inequality its wealth ever grows 40-fold with a
    chance of at most 2.5%. Means for which it has are ruled out, and likewise from above. It splits its wealth among
    stakes, down to the smallest that could pay within the `planned` number of values.
    """
    shares, counts = np.unique((values - least) / (1 - least), return_counts=True)
    stakes = np.geomspace(min(5 / math.sqrt(planned), 0.5), 0.95, 8)[:, None]

    def lowest_mean(shares: Array) -> float:
        low, high = 0.0, 1.0
        for _ in range(30):
            mean = (low + high) / 2
            log_wealth = np.logaddexp.reduce(np.log1p(stakes * (shares / mean - 1)) @ counts) - math.log(len(stakes))
            low, high = (mean, high) if log_wealth >= math.log(40) else (low, mean)
        return low

    return least + (1 - least) * lowest_mean(shares), 1 - (1 - least) * lowest_mean(1 - shares)


def outwards(interval: Sequence[float], digits: int) -> tuple[float, float]:
    """Rounded so that it holds all that it did, and so never to a point."""
    low, high = (round(float(end) * 10**digits, 6) for end in interval)
    return math.floor(low) / 10**digits, math.ceil(high) / 10**digits


def interval_text(interval: Sequence[float], style: str = ".1%") -> str:
    """ "84.9% to 87.8%", with each end in this format."""
    low, high = interval
    return f"{low:{style}} to {high:{style}}"
