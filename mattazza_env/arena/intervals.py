"""95% intervals: for a win rate, where the matches come in groups that share their deals, and as text."""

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


def interval_text(interval: Sequence[float], style: str = ".1%") -> str:
    """ "84.9% to 87.8%", with each end in this format."""
    low, high = interval
    return f"{low:{style}} to {high:{style}}"
