"""A node of the game tree: one of the engine's tables, with dealing spelled out as moves of chance."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from mattazza_env import deals
from mattazza_env.cards import PACK, Card, from_bitboard, to_bitboard
from mattazza_env.engine import tables
from mattazza_env.engine.episodes import payoff_table
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.rules import Rules
from mattazza_env.search.determinization import guess_hands
from mattazza_env.view import View, engine_array, view_at

RULES = Rules()
PAYOFFS = payoff_table(RULES.out_at, single_round=False, dense=True)
"""2p - 1 for each scoreboard and seat, which is the outcome once the match is over."""


def payoffs_at(game_points: Sequence[int]) -> list[float]:
    payoffs: list[float] = PAYOFFS.reshape(*[RULES.out_at + 1] * 4, 4)[tuple(game_points)].tolist()
    return payoffs


@dataclass(frozen=True)
class Node:
    """Immutable, so that states share it and a clone copies nothing. The methods trust their arguments."""

    data: bytes
    """One record of dtype TABLE."""
    rounds_left: int
    """Counting this one; 0 when play is over."""
    has_dealer: bool = True
    dealt: tuple[Card, ...] | None = ()
    """The cards dealt so far, while a round is being dealt; None during its play."""
    past: tuple[View, ...] = ()
    """The end of each finished round. No card is hidden by then, so one seat's view serves all."""

    @classmethod
    def start(cls, game_points: Sequence[int], dealer: int | None, rounds: int) -> "Node":
        stand_in = game_points.index(min(game_points))
        table = tables.undealt_table(RULES, game_points, stand_in if dealer is None else dealer)
        return cls(table.tobytes(), rounds, has_dealer=dealer is not None)

    @classmethod
    def guesses(cls, view: View, rng: np.random.Generator) -> Iterator["Node"]:
        """Endless nodes that fit the view, in a game that ends with this round."""
        table = np.zeros(1, TABLE)
        table["public"] = engine_array(view)["public"]
        while True:
            table["hands"] = [to_bitboard(hand) for hand in guess_hands(view, rng)]
            yield cls(table.tobytes(), rounds_left=1, dealt=None)

    def table(self) -> Array:
        """A copy, as the engine takes it."""
        return np.frombuffer(bytearray(self.data), TABLE)

    def view(self, seat: int) -> View:
        return self.mover if seat == self.mover.seat else view_at(self.table(), seat)

    @cached_property
    def mover(self) -> View:
        """The view of the seat to play, or to lead once the cards are dealt."""
        return view_at(self.table())

    @cached_property
    def dealing_order(self) -> tuple[int, ...]:
        """The seat that gets each card of this round's deal."""
        view = self.mover
        lap = [seat for step in range(1, 5) if (seat := (view.dealer - step) % 4) in view.seated]
        return tuple(lap * deals.hand_size(len(lap)))

    @cached_property
    def moves(self) -> tuple[int, ...]:
        """The seats that may deal first, the cards still to be dealt or the legal cards, in order."""
        if not self.rounds_left:
            return ()
        if not self.has_dealer:
            return self.mover.seated
        if self.dealt is None:
            return from_bitboard(tables.legal_at(self.table(), 0))
        return from_bitboard(to_bitboard(deals.pack(len(self.mover.seated))) ^ to_bitboard(self.dealt))

    def after(self, move: int) -> "Node":
        if not self.has_dealer:
            return self.start(self.mover.game_points, move, self.rounds_left)
        table = self.table()
        if self.dealt is not None:
            table["hands"][0, self.dealing_order[len(self.dealt)]] |= 1 << move
            dealt = (*self.dealt, PACK[move]) if len(self.moves) > 1 else None
            return replace(self, data=table.tobytes(), dealt=dealt)
        if not tables.play_at(table, 0, move):
            return Node(table.tobytes(), self.rounds_left, dealt=None, past=self.past)
        end = view_at(table, 0)
        tables.close_round_at(table, 0)
        rounds_left = self.rounds_left - 1 if tables.legal_at(table, 0) else 0
        table["hands"] = 0  # the engine deals by itself, but here that is for chance to do
        return Node(table.tobytes(), rounds_left, past=(*self.past, end))

    def __deepcopy__(self, memo: Any) -> "Node":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        """Without the cached properties, so that equal nodes serialise alike."""
        return Node, (self.data, self.rounds_left, self.has_dealer, self.dealt, self.past)
