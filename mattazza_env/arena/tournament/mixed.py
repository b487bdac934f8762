"""Mixed tables: four players drawn from the field, who play each deal from all four seats."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mattazza_env.arena.matches import Block, Outcomes
from mattazza_env.engine.layout import Array
from mattazza_env.rules import Rules

_GROUPS_A_BLOCK = 256
"""More than in an evaluation, as the whole field shares a block. Fixed, so that workers don't change the batches."""


def draw_line_ups(places: Sequence[int], rng: np.random.Generator) -> Array:
    """int64[groups, 4]: who sits in each deal group, where player i wants `places[i]` places in all.

    Each player's places are spread evenly along a queue, which is then cut into fours. So a player seldom has two seats
    at a table if the field is large enough, and one with few places meets the same mix as the others.
    """
    wanted = np.array(places)
    wanted[wanted.argmax()] += -wanted.sum() % 4
    positions = np.concatenate([(np.arange(count) + rng.random(count)) / count for count in wanted])
    queue = np.repeat(np.arange(len(wanted)), wanted)[positions.argsort()]
    line_ups = rng.permuted(queue.reshape(-1, 4), axis=1)
    telling: Array = line_ups[(line_ups != line_ups[:, :1]).any(axis=1)]
    return telling


def mixed_blocks(line_ups: Array, rules: Rules, seed: int) -> list[Block]:
    """In a block, each line-up has moved on by `rotation` seats. No block holds a deal twice."""
    groups = range(len(line_ups))
    spans = (groups[start : start + _GROUPS_A_BLOCK] for start in groups[::_GROUPS_A_BLOCK])
    return [
        Block(rules, seed, tables, np.roll(line_ups[tables.start : tables.stop], rotation, axis=1), rotation)
        for tables in spans
        for rotation in range(4)
    ]


@dataclass(frozen=True)
class MixedResults:
    """All that ratings need to know of each deal group."""

    line_ups: Array
    """[groups, 4]: the players' numbers."""
    wins: Array
    """[groups, 4]: the matches won from each place of the line-up."""
    endings: Array
    """[groups, 3]: the matches that had no winner, one and two."""

    @classmethod
    def empty(cls, line_ups: Array) -> "MixedResults":
        return cls(line_ups, np.zeros(line_ups.shape, np.int8), np.zeros((len(line_ups), 3), np.int8))

    def add(self, outcomes: Outcomes) -> None:
        groups, won = np.array(outcomes.block.tables), outcomes.won
        self.wins[groups] += np.roll(won, -outcomes.block.rotation, axis=1)
        self.endings[groups, won.sum(axis=1)] += 1

    def groups_of(self, player: int) -> int:
        return int((self.line_ups == player).any(axis=1).sum())
