"""What an equal player would win, and how far above that another one is."""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mattazza_env.arena.intervals import win_interval
from mattazza_env.arena.matches import block_size, duplicate_blocks
from mattazza_env.arena.results import Evaluation
from mattazza_env.arena.workers import Entrant, play_blocks
from mattazza_env.rules import Rules


@dataclass(frozen=True)
class Even:
    """The share of seats that win among four copies of a player. Lone winners, or none, keep it below a half."""

    win_rate: float
    interval: tuple[float, float]

    def gain_interval(self, result: Evaluation) -> tuple[float, float]:
        """The 95% interval of `result.win_rate - self.win_rate`, by Newcombe's method. Their deals must differ."""
        gain = result.win_rate - self.win_rate
        below = math.hypot(result.win_rate - result.interval[0], self.interval[1] - self.win_rate)
        above = math.hypot(result.interval[1] - result.win_rate, self.win_rate - self.interval[0])
        return gain - below, gain + above


def measure_even(
    player: Entrant, rules: Rules, seed: int, deals: int, workers: int | None, progress: Callable[[int, int], object]
) -> Even:
    """Each deal is played once, and all four seats count, so the only noise is in the number of winners."""
    size = block_size([player.player])
    blocks = [block for block in duplicate_blocks(rules, seed, deals, size=size) if block.rotation == 0]
    shares = np.empty(deals)
    progress(0, deals)
    with contextlib.closing(play_blocks([player, player], blocks, workers)) as played:
        for outcomes in played:
            tables = outcomes.block.tables
            shares[tables.start : tables.stop] = outcomes.won.mean(axis=1)
            progress(tables.stop, deals)
    return Even(float(shares.mean()), win_interval(shares))
