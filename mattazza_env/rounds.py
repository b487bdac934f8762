"""What happened in a round, as games and records keep it."""

from dataclasses import dataclass

import numpy as np

from mattazza_env.cards import PACK, Card, from_bitboard
from mattazza_env.view import Play

# Shared pairs make a record a third of the size in memory.
_PLAYS = {(seat, int(card)): (seat, card) for seat in range(4) for card in PACK}


@dataclass(frozen=True)
class Round:
    """A finished round. Tuples of four are by seat."""

    dealer: int
    hands: tuple[tuple[Card, ...], ...]
    """As dealt."""
    plays: tuple[Play, ...]
    penalty_points: tuple[int, ...]
    tricks_won: tuple[int, ...]
    losers: tuple[int, ...]
    """The seats that took no trick, or else the most penalty points."""
    game_points_before: tuple[int, ...]
    game_points: tuple[int, ...]
    """The scoreboard after the round."""


@dataclass(frozen=True)
class OpenRound:
    """A round that is dealt but not finished. Tuples of four are by seat."""

    dealer: int
    hands: tuple[tuple[Card, ...] | None, ...]
    """As dealt. Either all are known, or one is and the rest are None."""
    plays: tuple[Play, ...]
    game_points_before: tuple[int, ...]


def finished_round(end: np.void, losers: int, before: tuple[int, ...], after: tuple[int, ...]) -> Round:
    """From the public side of a table after a round's last card, and what the engine's scoring made of it."""
    return Round(
        dealer=int(end["dealer"]),
        hands=tuple(map(from_bitboard, end["played"].tolist())),
        plays=plays_of(end),
        penalty_points=tuple(end["penalty_points"].tolist()),
        tricks_won=tuple(end["tricks_won"].tolist()),
        losers=tuple(seat for seat in range(4) if losers >> seat & 1),
        game_points_before=before,
        game_points=after,
    )


def plays_of(public: np.void) -> tuple[Play, ...]:
    seats, cards = (public[name][: public["plays"]].tolist() for name in ("seats", "cards"))
    return tuple(map(_PLAYS.__getitem__, zip(seats, cards, strict=True)))
