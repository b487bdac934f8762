"""Duplicate matches: one player against three copies of another, with every deal played from all four seats."""

import numpy as np

from mattazza_env.arena.matches import Block
from mattazza_env.rules import Rules

GROUPS_A_BLOCK = 128
"""Fixed, so that the batches that a player sees don't depend on the number of workers."""


def duplicate_blocks(rules: Rules, seed: int, groups: int, keep_cards: bool) -> list[Block]:
    """Blocks in which player 0 has one seat, the block's `rotation`, and player 1 has the others.

    No block holds a deal twice: a player that saw it from two seats in one batch could look at the other hand.
    """
    seatings = np.repeat(1 - np.eye(4, dtype=np.int64)[:, None], GROUPS_A_BLOCK, axis=1)
    spans = (range(start, min(start + GROUPS_A_BLOCK, groups)) for start in range(0, groups, GROUPS_A_BLOCK))
    return [
        Block(rules, seed, tables, seatings[seat, : len(tables)], seat, keep_cards)
        for tables in spans
        for seat in range(4)
    ]
