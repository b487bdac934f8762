"""The memory layout of a table, as NumPy record types.

A set of cards is a bitboard: bit n of an int64 is card n. A set of seats is four bits, likewise. A table is the public
state plus every hand and the random key. A view is the public state plus one hand, so code that takes one cannot cheat.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from mattazza_env.cards import PACK, to_bitboard

Array: TypeAlias = NDArray[Any]
Public: TypeAlias = Any
"""One record of dtype PUBLIC."""
Table: TypeAlias = Any
"""One record of dtype TABLE."""

# Fields are ordered by size and leave no padding, so equal positions have equal bytes.
PUBLIC = np.dtype(
    [
        ("played", np.int64, 4),  # by seat: its cards so far this round, the open trick included
        ("trick", np.int64),  # the cards in the open trick
        ("led", np.int64),  # the whole suit that was led; 0 between tricks
        ("cards", np.int8, 40),  # this round's cards, in order of play
        ("seats", np.int8, 40),  # who played each of them
        ("trick_number", np.int8, 40),  # by card: the trick it was played to, from 1; 0 until then
        ("penalty_points", np.int8, 4),
        ("tricks_won", np.int8, 4),
        ("game_points", np.int8, 4),
        ("voids", np.int8, 4),  # by seat: a bit for each suit that it failed to follow
        ("next_seat", np.int8, 4),  # by seat: who plays after it
        ("turn", np.int8),
        ("leader", np.int8),  # of the open trick
        ("taker", np.int8),  # the seat that is winning the open trick
        ("dealer", np.int8),
        ("seated", np.int8),  # the seats that were dealt in
        ("players", np.int8),  # how many those are
        ("plays", np.int8),  # cards played this round
        ("trick_size", np.int8),  # cards in the open trick
        ("tricks_done", np.int8),
        ("step", np.int8),  # 1 for clockwise play, -1 for anticlockwise
        ("out_at", np.int8),
        ("eliminated_leave", np.int8),
    ],
    align=True,
)

TABLE = np.dtype(
    [
        ("hands", np.int64, 4),
        ("public", PUBLIC),
        ("key", np.uint64),  # from the seed and the table's number
        ("episode", np.int32),
        ("round", np.int32),  # from 0
    ],
    align=True,
)

VIEW = np.dtype([("hand", np.int64), ("public", PUBLIC), ("seat", np.int64)], align=True)

ALL_CARDS = to_bitboard(PACK)
ONE_SUIT = 1023
"""The clubs. Shift it by 10 * suit for another suit."""
REMOVED_CARD = 1
"""The 4 of clubs, which three players play without."""
COUNTING_CARDS = to_bitboard(card for card in PACK if card.penalty_points)
ACES = to_bitboard(card for card in PACK if card.penalty_points == 3)
LAST_TRICK_POINTS = 3
ALL_SEATS = 15

MAX_TABLE, MAX_EPISODE = 2**63 - 1, 2**31 - 1
