"""The `heuristic` bot: it prices each legal card by rules of thumb, and plays the cheapest.

docs/players.md gives the rules in a card player's words.
"""

from typing import NamedTuple

import numpy as np

from mattazza_env.bots.legality import check_batch
from mattazza_env.bots.odds import holding_chance, void_chance
from mattazza_env.bots.player import Player
from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ACES, LAST_TRICK_POINTS, Array, Public
from mattazza_env.engine.play import legal_cards, penalty_points, suit_of, unplayed
from mattazza_env.views import Views


class Weights(NamedTuple):
    """What each consideration costs. A negative cost is a gain."""

    point: float = 0.3
    point_at_risk: float = 1.0
    point_while_covered: float = -1.0
    discard_to_come: float = 1.5
    ace_to_come: float = 1.0
    follower: float = 0.3
    first_trick: float = -4.0
    first_trick_late: float = -10.0
    first_trick_no_winner: float = -2.0
    spent_winner: float = 2.0
    spent_winner_no_other: float = 2.0
    late_lead: float = 2.0
    any_lead: float = 0.0
    shed_danger: float = -1.0
    shed_danger_at_risk: float = -1.0
    shed_unguarded: float = -1.0
    shed_height: float = -1.0
    shed_ace: float = -2.0
    shed_unguarded_ace: float = -1.0
    shed_point: float = -0.3
    shed_dead: float = 0.0
    shed_danger_while_covered: float = 1.0
    short_suit: float = -1.0
    spent_guard: float = 1.0
    smoke_out: float = -0.5
    deny: float = -4.0
    deny_late: float = -2.0
    deny_near_out: float = -1.0
    shut_out: float = -1.0
    load_leader: float = -0.3
    load_near_out: float = -0.1


WEIGHTS = Weights()

SAFE_MARGIN = 16
LEAST_RISK = 0.15


class HeuristicPlayer(Player):
    """Plays by rules of thumb. It looks no further than the open trick, and uses no randomness."""

    name = "heuristic"
    thread_safe = True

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


class Outlook(NamedTuple):
    """What the seat to play makes of the round. Sets of seats have bit 4 * seat, to line up with `voids`."""

    unseen: int
    voids: int
    opponents: int
    followers: int
    trickless: int
    late: float
    risk: float
    needy: float
    no_winner: float
    covered: float
    denying: float
    taker_leads: float
    taker_near_out: float


@inline
def size_up(public: Public, hand: int) -> Outlook:
    me, taker, out = public.turn, public.taker, unplayed(public)
    unseen = out & ~hand
    voids = opponents = followers = trickless = most = winners = 0
    for seat in range(4):
        opponent = (public.seated >> seat & 1) & (seat != me)
        voids |= public.voids[seat] << 4 * seat
        opponents |= opponent << 4 * seat
        followers |= (opponent & (public.played[seat] & public.trick == 0)) << 4 * seat
        trickless |= (opponent & (public.tricks_won[seat] == 0)) << 4 * seat
        most = max(most, opponent * public.penalty_points[seat])
    for suit in range(4):
        cards = suit_of(10 * suit)
        winners += (hand & cards > unseen & cards) & (unseen & cards != 0)
    behind = most - public.penalty_points[me]
    in_reach = behind <= penalty_points(out | public.trick) + LAST_TRICK_POINTS
    late = public.tricks_done / (public.tricks_done + count(hand) - 2) if count(hand) > 2 else 1.0
    needy = public.tricks_won[me] == 0
    following = public.trick_size > 0
    return Outlook(
        unseen, voids, opponents, followers, trickless, late,
        in_reach * min(max(1 - behind / SAFE_MARGIN, LEAST_RISK), 1.0),
        1.0 * needy,
        1.0 * (needy & (winners == 0)),
        late * (trickless != 0) * (not needy),
        1.0 * (following & (trickless >> 4 * taker & 1)) * (not needy),
        1.0 * (following & (public.penalty_points[taker] + penalty_points(public.trick) >= most)),
        following * (public.game_points[taker] % public.out_at) / public.out_at,
    )  # fmt: skip


@inline
def card_cost(public: Public, hand: int, o: Outlook, card: int, w: Weights) -> float:
    bit, suit = 1 << card, suit_of(card)
    lower, higher = count(o.unseen & suit & (bit - 1)), count(o.unseen & suit & -bit)
    holders = o.opponents & ~(o.voids >> card // 10)
    chasers = holders & o.followers
    n = count(holders)
    on_top = (public.led == 0) | (bit & public.led > public.trick & public.led)
    take = on_top * holding_chance(n, count(chasers), count(chasers & o.trickless), lower, higher)
    live = lower + higher > 0
    danger = live * holding_chance(n, n, 0, lower, higher)
    guards, length = count(hand & suit & (bit - 1)), count(hand & suit)
    points, ace = penalty_points(bit), bit & ACES != 0
    pot = penalty_points(public.trick | bit)
    discards = count(o.followers & ~holders) + count(chasers) * void_chance(n, lower + higher)
    ace_out = o.unseen & suit & ACES
    leading = public.led == 0
    taking = (
        pot * (w.point + w.point_at_risk * o.risk + w.point_while_covered * o.covered)
        + o.risk * (w.discard_to_come * discards + w.follower * count(o.followers))
        + w.ace_to_come * o.risk * count(chasers) * (0 < ace_out < bit)
        + o.needy * (w.first_trick + w.first_trick_late * o.late)
        + w.first_trick_no_winner * o.no_winner
        + w.late_lead * o.late * o.late * o.risk
        + w.any_lead
        + o.denying * (w.deny + w.deny_late * o.late + w.deny_near_out * o.taker_near_out)
    )
    losing = (
        danger * (w.spent_winner * o.needy + w.spent_winner_no_other * o.no_winner)
        + points * (w.load_leader * o.taker_leads + w.load_near_out * o.taker_near_out)
        + w.smoke_out * (leading & (ace_out > bit))
        - w.shut_out * o.covered * (on_top & (chasers & o.trickless != 0))
    )
    shedding = (
        danger * (w.shed_danger + w.shed_danger_at_risk * o.risk + w.shed_danger_while_covered * o.covered)
        + w.shed_unguarded * danger / (1 + guards)
        + w.shed_height * lower / (lower + higher + 1)
        + ace * (w.shed_ace + w.shed_unguarded_ace * live / (1 + guards))
        + w.shed_point * points
        + w.shed_dead * (not live)
        + w.short_suit * live * (1 - o.late) / length
        + w.spent_guard * (1 - danger) * (live & (guards == 0) & (length > 1))
    )
    return float(take * taking + (1 - take) * losing + shedding)
