"""States of the OpenSpiel game: one of the engine's tables, with the deal played out as chance nodes."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyspiel

from mattazza_env import deals
from mattazza_env.cards import PACK, Card, from_bitboard, spell, to_bitboard
from mattazza_env.engine import tables
from mattazza_env.engine.episodes import payoff_table
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.errors import IllegalMoveError
from mattazza_env.rules import Rules
from mattazza_env.search.determinization import guess_hands
from mattazza_env.support.checks import check_seat
from mattazza_env.view import View, engine_array, refusal, view_at

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
RULES = Rules()
PAYOFFS = payoff_table(RULES.out_at, single_round=False, dense=True)
"""2p - 1 for each scoreboard and seat, which is the outcome once the match is over."""


def payoffs_at(game_points: Sequence[int]) -> list[float]:
    payoffs: list[float] = PAYOFFS.reshape(*[RULES.out_at + 1] * 4, 4)[tuple(game_points)].tolist()
    return payoffs


@dataclass(frozen=True)
class Node:
    """A node of the game tree. It is immutable, so cloning a state copies nothing. Its methods check nothing."""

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
    def determinizations(cls, view: View, rng: np.random.Generator) -> Iterator["Node"]:
        """Random nodes that fit the view, without end, in a game that ends with this round."""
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


class MattazzaState(pyspiel.State):  # type: ignore[misc]
    """Get one from `game.new_initial_state()`."""

    def __init__(self, game: pyspiel.Game, node: Node) -> None:
        super().__init__(game)
        self._node = node

    def view(self, player: int) -> View:
        """What a seat may know of the current round, as Mattazza's own players take it."""
        return self._node.view(check_seat(player, "player"))

    def current_player(self) -> int:
        node = self._node
        if not node.rounds_left:
            return _TERMINAL
        return node.mover.turn if node.dealt is None else _CHANCE

    def is_terminal(self) -> bool:
        return not self._node.rounds_left

    def returns(self) -> list[float]:
        return payoffs_at(self._node.mover.game_points) if self.is_terminal() else [0.0] * 4

    def _legal_actions(self, player: int) -> tuple[int, ...]:
        return self._node.moves

    def chance_outcomes(self) -> list[tuple[int, float]]:
        moves = self._node.moves if self.current_player() == _CHANCE else ()
        return [(int(move), 1 / len(moves)) for move in moves]

    def _apply_action(self, action: int) -> None:
        node = self._node
        if action in node.moves:
            self._node = node.after(action)
        elif self.current_player() == _CHANCE:
            raise IllegalMoveError(f"{action} is not among the chance outcomes {list(map(int, node.moves))}")
        else:
            raise refusal(node.mover, Card(action))

    def _action_to_string(self, player: int, action: int) -> str:
        if player != _CHANCE:
            return str(Card(action))
        return f"deal {Card(action)}" if self._node.has_dealer else f"dealer {action}"

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "MattazzaState":
        """A state that `player` cannot tell from this one. Every deal of this round that fits is equally likely."""
        rng = np.random.default_rng(int(sampler() * 2**53))
        state: MattazzaState = self.get_game().new_initial_state()
        for action in _resample_history(self.history(), self._node, self.view(player), rng):
            state.apply_action(action)
        return state

    def __str__(self) -> str:
        node = self._node
        if not node.has_dealer:
            return f"game points {node.mover.game_points}"
        hands = "".join(f"\n{describe_hand(node.view(seat))}" for seat in range(4))
        return describe_past(node.past) + describe_round(node.mover) + hands


def node_of(state: MattazzaState) -> Node:
    return state._node  # noqa: SLF001 - no part of the public class, so that it can change


@functools.lru_cache(maxsize=256)  # a search asks for the same ones many times
def describe_round(view: View) -> str:
    """All that is public in a round. Who played each card follows from the rules."""
    return (
        f"game points {view.game_points}, dealer {view.dealer}, plays {spell(card for _, card in view.plays)}".rstrip()
    )


@functools.lru_cache(maxsize=256)
def describe_hand(view: View) -> str:
    return f"seat {view.seat} holds {spell(view.hand)}".rstrip()


@functools.lru_cache(maxsize=64)
def describe_past(past: tuple[View, ...]) -> str:
    return "".join(f"{describe_round(view)}\n" for view in past)


def _resample_history(history: list[int], node: Node, view: View, rng: np.random.Generator) -> list[int]:
    """Deal this round's hidden cards again. Earlier rounds stay, because all their cards have been shown."""
    if not node.rounds_left:
        return history
    order = node.dealing_order
    if node.dealt is None:
        hands = [list(hand) for hand in guess_hands(view, rng)]
        for seat, card in view.plays:
            hands[seat].append(card)
    else:
        order = order[: len(node.dealt)]
        hands = [[] for _ in range(4)]
        unseen = rng.permutation(view.unseen_cards).tolist()
        for seat in order:
            if seat != view.seat:
                hands[seat].append(Card(unseen.pop()))
    for hand in hands:
        rng.shuffle(hand)
    start = len(history) - len(view.plays) - len(order)
    deal = [history[start + place] if seat == view.seat else hands[seat].pop() for place, seat in enumerate(order)]
    return history[:start] + deal + history[start + len(order) :]
