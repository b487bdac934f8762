"""The `heuristic` bot: it gives each legal card a cost by rules of thumb, and plays the cheapest.

A cost is a weighted sum of features of the round (`Outlook`) and of the card (`Prospect`). docs/players.md gives the
rules in a card player's words, and scripts/tune_heuristic.py fits their `Weights`. Conditions are multiplied in,
because the CPU would often mispredict a branch.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ACES, COUNTING_CARDS, LAST_TRICK_POINTS, Array, Public
from mattazza_env.engine.play import legal_cards, penalty_points, suit_of, unplayed
from mattazza_env.players.checks import check_batch
from mattazza_env.players.player import Player
from mattazza_env.view import Views

EAGERNESS = 0.6
"""How often a seat with no trick overtakes when it could duck. The others always duck when they can."""


def _chance_of_holding(holders: int, followers: int, trickless: int) -> Array:
    """[lower, higher]: the chance that no follower overtakes, with that many cards of the suit below and above.

    Each of those cards is with any of the `holders`. A follower ducks unless it has no lower card and a higher one,
    which is 1 - [no lower] + [no lower, no higher]. Multiplying that out over the followers leaves only simple terms.
    """
    ducking = [(1.0, 0, 0), (-1.0, 1, 0), (1.0, 1, 1)]
    eager = [((1 - EAGERNESS) * weight, *lacks) for weight, *lacks in ducking] + [(EAGERNESS, 0, 1)]
    lower, higher = np.ogrid[:10, :10]
    chance = np.zeros((10, 10))
    for terms in itertools.product(*[eager] * trickless, *[ducking] * (followers - trickless)):
        no_lower, no_higher = (sum(term[part] for term in terms) / max(holders, 1) for part in (1, 2))
        chance += math.prod(term[0] for term in terms) * (1 - no_lower) ** lower * (1 - no_higher) ** higher
    return chance


def _all_chances() -> Array:
    chances = np.zeros((4, 4, 4, 10, 10))
    for trickless, followers, holders in itertools.combinations_with_replacement(range(4), 3):
        chances[holders, followers, trickless] = _chance_of_holding(holders, followers, trickless)
    # Whole 2**-12ths, so that the last bit of a power cannot make the bot differ between machines.
    return (np.round(chances * 4096 + 1e-6) / 4096).astype(np.float32)


_HOLDS = _all_chances()
_LACKS = np.array([[math.prod([1 - 1 / max(holders, 1)] * cards) for cards in range(10)] for holders in range(4)])


@inline
def holding_chance(holders: int, followers: int, trickless: int, lower: int, higher: int) -> float:
    """Of the `holders` of the suit, `followers` are still to play, and `trickless` of those want a trick."""
    return float(_HOLDS[holders, followers, trickless, lower, higher])


@inline
def void_chance(holders: int, cards: int) -> float:
    """The chance that a given one of the `holders` has none of the suit's `cards`."""
    return float(_LACKS[holders, cards])


SAFE_MARGIN = 16
"""The risk of ending with the most penalty points fades as the worst-off opponent gets this far ahead."""
LEAST_RISK = 0.15
"""But this much remains while there are points enough to catch it."""


class Outlook(NamedTuple):
    """The round, from the seat to play. A set of seats has bit 4 * seat, which lines up with `voids`."""

    unseen: int
    """The cards in the other hands."""
    voids: int
    """Bit 4 * seat + suit."""
    opponents: int
    followers: int
    """The opponents who have still to play to this trick."""
    trickless: int
    """The opponents who have no trick."""
    late: float
    """From 0 in the first trick to 1 in the last with a choice."""
    risk: float
    """The risk of ending with the most penalty points: 1 if we have the most now, 0 if we never can."""
    needs_trick: bool
    has_no_winner: bool
    """We need a trick, and don't hold the top card of any suit that others have."""
    taker_needs_trick: bool
    """We have our trick, and the seat that is winning this one has none."""
    taker_is_worst: bool
    """With this trick, that seat has the most penalty points of our opponents."""
    taker_near_out: float
    """Its game points, as a share of those that put it out; 0 if it is out already."""


class Prospect(NamedTuple):
    """One legal card."""

    takes: float
    """The chance that it takes this trick."""
    danger: float
    """The chance that it would take a trick to which every opponent played after it."""
    height: float
    """The share of the suit's unseen cards that it beats."""
    live: bool
    """Others still hold its suit."""
    guards: int
    """Our lower cards of the suit."""
    length: int
    """All our cards of the suit."""
    discards: float
    """How many of the followers can be expected to throw another suit."""
    ace_threats: int
    """The followers who might drop the suit's ace under it."""
    under_ace: bool
    """It is led, and below an ace that an opponent holds."""
    contested: bool
    """It is on top for now, and a follower with no trick may overtake it."""


@inline
def size_up(public: Public, hand: int) -> Outlook:
    me, taker, left = public.turn, public.taker, unplayed(public)
    unseen = left & ~hand
    voids = opponents = followers = trickless = most = winners = 0
    for seat in range(4):
        opponent = (public.seated >> seat & 1) & (seat != me)
        voids |= public.voids[seat] << 4 * seat
        opponents |= opponent << 4 * seat
        followers |= (opponent & (public.played[seat] & public.trick == 0)) << 4 * seat
        trickless |= (opponent & (public.tricks_won[seat] == 0)) << 4 * seat
        most = max(most, opponent * public.penalty_points[seat])
    for suit in range(4):
        theirs = unseen & suit_of(10 * suit)
        winners += (hand & suit_of(10 * suit) > theirs) & (theirs != 0)
    margin = most - public.penalty_points[me]
    in_reach = margin <= penalty_points(left | public.trick) + LAST_TRICK_POINTS
    needs_trick, following = public.tricks_won[me] == 0, public.trick_size > 0
    return Outlook(
        unseen=unseen,
        voids=voids,
        opponents=opponents,
        followers=followers,
        trickless=trickless,
        late=public.tricks_done / (public.tricks_done + count(hand) - 2),
        risk=in_reach * min(max(1 - margin / SAFE_MARGIN, LEAST_RISK), 1.0),
        needs_trick=needs_trick,
        has_no_winner=needs_trick & (winners == 0),
        taker_needs_trick=following & (not needs_trick) & (public.tricks_won[taker] == 0),
        taker_is_worst=following & (public.penalty_points[taker] + penalty_points(public.trick) >= most),
        taker_near_out=(following & (public.game_points[taker] < public.out_at))
        * public.game_points[taker]
        / public.out_at,
    )


@inline
def look_at(public: Public, hand: int, outlook: Outlook, card: int) -> Prospect:
    bit, suit = 1 << card, suit_of(card)
    theirs = outlook.unseen & suit
    lower, higher = count(theirs & (bit - 1)), count(theirs & -bit)
    holding = outlook.opponents & ~(outlook.voids >> card // 10)
    chasing = holding & outlook.followers
    holders, chasers, eager = count(holding), count(chasing), count(chasing & outlook.trickless)
    on_top = (public.led == 0) | (bit & public.led > public.trick & public.led)
    ace = theirs & ACES
    return Prospect(
        takes=on_top * holding_chance(holders, chasers, eager, lower, higher),
        danger=(theirs != 0) * holding_chance(holders, holders, 0, lower, higher),
        height=lower / (lower + higher + 1),
        live=theirs != 0,
        guards=count(hand & suit & (bit - 1)),
        length=count(hand & suit),
        discards=count(outlook.followers & ~holding) + chasers * void_chance(holders, lower + higher),
        ace_threats=chasers * ((ace != 0) & (ace < bit)),
        under_ace=(public.led == 0) & (ace > bit),
        contested=on_top & (eager > 0),
    )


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
        return heuristic_cards(check_batch(views, seeds))


def heuristic_cards(views: Array) -> Array:
    _choose(views, cards := np.empty(len(views), np.int64))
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
