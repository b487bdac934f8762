"""A state of the game, in OpenSpiel's terms."""

import functools
from collections.abc import Callable

import numpy as np
import pyspiel

from mattazza_env.cards import Card, spell
from mattazza_env.errors import IllegalMoveError
from mattazza_env.openspiel.node import Node, payoffs_at
from mattazza_env.search.determinization import guess_hands
from mattazza_env.support.checks import check_seat
from mattazza_env.view import View, refusal

_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)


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


def describe_round(view: View) -> str:
    """All that is public in a round. Who played each card follows from the rules."""
    return (
        f"game points {view.game_points}, dealer {view.dealer}, plays {spell(card for _, card in view.plays)}".rstrip()
    )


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
