"""The `heuristic` bot: it prices each legal card by rules of thumb, and plays the cheapest.

docs/players.md gives the rules in a card player's words, and scripts/tune_heuristic.py fits their weights.
Conditions are multiplied in, because the CPU would often guess a branch wrong.
"""

from typing import NamedTuple

import numpy as np

from mattazza_env.bots.outlook import Outlook, Prospect, look_at, size_up
from mattazza_env.engine.compiling.intrinsics import count, lowest
from mattazza_env.engine.compiling.jit import inline, kernel
from mattazza_env.engine.layout import ACES, COUNTING_CARDS, Array, Public
from mattazza_env.engine.play import legal_cards, penalty_points
from mattazza_env.players.legality import check_batch
from mattazza_env.players.player import Player
from mattazza_env.view import Views


class Weights(NamedTuple):
    """What each rule of thumb adds to the cost of a card. A negative cost is a gain."""

    # If the card takes the trick:
    point_taken: float = 7.2
    follower: float = 3.4
    discard_to_come: float = 13.1
    ace_to_come: float = 3.9
    late_lead: float = 8.1
    any_lead: float = -2.5
    first_trick: float = -11.0
    first_trick_without_winner: float = -19.3
    trick_denied: float = -9.3
    # If it does not:
    winner_wasted: float = 10.3
    last_hope_wasted: float = 14.3
    trick_conceded: float = 5.4
    ace_smoked_out: float = -2.6
    point_to_worst: float = -1.3
    point_to_near_out: float = -2.9
    # For no longer holding it:
    danger_shed: float = -4.1
    unguarded_danger_shed: float = -7.7
    winner_shed_when_safe: float = 17.1
    height_shed: float = -12.0
    point_shed: float = -3.4
    ace_shed: float = -2.7
    unguarded_ace_shed: float = -9.3
    suit_shortened: float = -13.1
    guard_spent: float = 8.1


WEIGHTS = Weights()


class HeuristicPlayer(Player):
    """Plays by rules of thumb. It searches nothing and uses no randomness."""

    name = "heuristic"
    thread_safe = True
    batch_size = None

    def choose_batch(self, views: Views, seeds: Array) -> Array:
        array, cards = check_batch(views, seeds), np.empty(len(views), np.int64)
        _choose(array, cards)
        return cards


@kernel
def _choose(views: Array, cards: Array) -> None:
    for row in range(len(views)):
        cards[row] = heuristic_card(views[row].public, views[row].hand)


@inline
def heuristic_card(public: Public, hand: int) -> int:
    """The card for the seat to play, which holds `hand`."""
    return cheapest_card(public, hand, WEIGHTS)


@inline
def cheapest_card(public: Public, hand: int, weights: Weights) -> int:
    legal = legal_cards(public, hand)
    best = lowest(legal)
    if count(legal) == 1:
        return best
    outlook, least = size_up(public, hand), np.inf
    while legal:
        card = lowest(legal)
        legal &= legal - 1
        cost = card_cost(public, hand, outlook, card, weights)
        best, least = card if cost < least else best, min(cost, least)
    return best


@inline
def card_cost(public: Public, hand: int, outlook: Outlook, card: int, weights: Weights) -> float:
    prospect, bit = look_at(public, hand, outlook, card), 1 << card
    return (
        prospect.takes * _cost_of_taking(outlook, prospect, penalty_points(public.trick | bit), weights)
        + (1 - prospect.takes) * _cost_of_losing(outlook, prospect, penalty_points(bit), weights)
        + _cost_of_parting(outlook, prospect, bit, weights)
    )


@inline
def _cost_of_taking(outlook: Outlook, card: Prospect, points: int, weights: Weights) -> float:
    position = (
        weights.any_lead
        + weights.first_trick * outlook.needs_trick
        + weights.first_trick_without_winner * outlook.has_no_winner
        + weights.trick_denied * outlook.taker_needs_trick
    )
    burden = (
        weights.late_lead * outlook.late * outlook.late
        + weights.follower * count(outlook.followers)
        + weights.point_taken * points
        + weights.discard_to_come * card.discards
        + weights.ace_to_come * card.ace_threats
    )
    return position + outlook.risk * burden


@inline
def _cost_of_losing(outlook: Outlook, card: Prospect, points: int, weights: Weights) -> float:
    return (
        card.danger * (weights.winner_wasted * outlook.needs_trick + weights.last_hope_wasted * outlook.has_no_winner)
        + points
        * (weights.point_to_worst * outlook.taker_is_worst + weights.point_to_near_out * outlook.taker_near_out)
        + card.contested * (weights.trick_conceded * outlook.late * (not outlook.needs_trick))
        + card.under_ace * weights.ace_smoked_out
    )


@inline
def _cost_of_parting(outlook: Outlook, card: Prospect, bit: int, weights: Weights) -> float:
    exposure, is_ace = card.live / (1 + card.guards), bit & ACES != 0
    is_guard = card.live & (card.guards == 0) & (card.length > 1)
    per_danger = weights.danger_shed + weights.winner_shed_when_safe * (1 - outlook.risk)
    return (
        card.danger * (per_danger + weights.unguarded_danger_shed * exposure)
        + card.height * weights.height_shed
        + (bit & COUNTING_CARDS & ~ACES != 0) * weights.point_shed
        + is_ace * (weights.ace_shed + weights.unguarded_ace_shed * exposure)
        + card.live / card.length * (weights.suit_shortened * (1 - outlook.late))
        + is_guard * (1 - card.danger) * weights.guard_spent
    )
