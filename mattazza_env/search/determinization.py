"""Determinization: sampling the hidden hands uniformly among all the deals that fit a view.

Dealing the unseen cards at random around the known voids is biased. So we count the deals that fit, and number them:
a uniform number is then a uniform deal, and counting up lists an endgame's deals once each.

A kernel calls `new_count_table` once, `count_deals` for each view, and `nth_deal` for each sample.
"""

from typing import Any, NamedTuple

import numpy as np

from mattazza_env.cards import Card, from_bitboard
from mattazza_env.engine.chance import Key, draw
from mattazza_env.engine.intrinsics import count, highest, lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import unplayed
from mattazza_env.players.player import Randomness, decision_seed
from mattazza_env.view import View, engine_array

_MOST_UNSEEN = 39
LARGEST_HAND = 13


class Deals(NamedTuple):
    hands: Array
    """int64[deals, 4]: bitboards by seat. The deals are in random order."""
    weights: Array
    """They sum to 1."""
    exhaustive: bool
    """Whether these are all the deals that fit the view."""


def guess_hands(view: View, rng: Randomness = None) -> tuple[tuple[Card, ...], ...]:
    """What each of the four seats might hold now. Every deal that fits the view is equally likely."""
    hands = np.empty(4, np.int64)
    _sample_one_deal(engine_array(view), np.uint64(decision_seed(rng)), hands)
    return tuple(from_bitboard(hand) for hand in hands.tolist())


def uniform_deals(view_array: Array, budget: int, rng: np.random.Generator) -> Deals:
    """`budget` uniform deals, or every deal once if there are no more than that."""
    hands = np.empty((budget, 4), np.int64)
    total = _sample_deals(view_array, rng.integers(2**64, dtype=np.uint64), hands)
    hands = hands if total > budget else hands[rng.permutation(total)]
    return Deals(hands, np.full(len(hands), 1 / len(hands)), total <= budget)


def resample(weights: Array, max_rows: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Systematic resampling: at most `max_rows` distinct rows, in their order, and their new weights."""
    if len(weights) <= max_rows:
        return np.arange(len(weights)), weights / weights.sum()
    totals = weights.cumsum()
    counts = np.bincount(np.searchsorted(totals[:-1], (rng.random() + np.arange(max_rows)) / max_rows * totals[-1]))
    rows = np.flatnonzero(counts)
    return rows, counts[rows] / max_rows


@kernel
def number_of_deals(view_array: Array) -> int:
    return count_deals(view_array[0], new_count_table())


@kernel
def _sample_one_deal(view_array: Array, key: Key, hands: Array) -> None:
    counts = new_count_table()
    nth_deal(view_array[0], counts, random_deal_number(count_deals(view_array[0], counts), key), hands)


@kernel
def _sample_deals(view_array: Array, key: Key, hands: Array) -> int:
    """Fill `hands` [deals, 4], and return how many deals fit the view. If there is room, it lists them all."""
    counts = new_count_table()
    total = count_deals(view_array[0], counts)
    for row in range(min(len(hands), total)):
        number = row if total <= len(hands) else random_deal_number(total, draw(key, row))
        nth_deal(view_array[0], counts, number, hands[row])
    return total


@inline
def new_count_table() -> Array:
    """The table that `count_deals` fills by dynamic programming.

    `counts[n, a + 1, b + 1]` will count the ways to give the n lowest unseen cards to the three other seats, with `a`
    to the first and `b` to the second. The border of zeros stands for a hand that is overfull.
    """
    return np.zeros((_MOST_UNSEEN + 1, LARGEST_HAND + 2, LARGEST_HAND + 2), np.int64)


@inline
def hand_size(view: Any, place: int) -> int:
    """The number of cards held by the seat that is `place` seats clockwise from the viewer."""
    public, seat = view.public, (view.seat + place) & 3
    return int((public.seated >> seat & 1) * (40 // public.players) - count(public.played[seat]))


@inline
def may_hold(view: Any, place: int, card: int) -> int:
    return int(~view.public.voids[(view.seat + place) & 3] >> card // 10 & 1)


@inline
def count_deals(view: Any, counts: Array) -> int:
    """The number of deals that fit the view. It fills `counts` for `nth_deal`."""
    cards = unplayed(view.public) & ~view.hand
    first, second = hand_size(view, 1), hand_size(view, 2)
    counts[0, 1, 1] = 1
    dealt = 0
    while cards:
        card = lowest(cards)
        cards &= cards - 1
        may1, may2, may3 = may_hold(view, 1, card), may_hold(view, 2, card), may_hold(view, 3, card)
        for a in range(1, first + 2):
            for b in range(1, second + 2):
                counts[dealt + 1, a, b] = (
                    may1 * counts[dealt, a - 1, b] + may2 * counts[dealt, a, b - 1] + may3 * counts[dealt, a, b]
                )
        dealt += 1
    return int(counts[dealt, first + 1, second + 1])


@inline
def nth_deal(view: Any, counts: Array, number: int, hands: Array) -> None:
    """Write the four `hands` of deal `number`, which is from 0 to one less than `count_deals` gave."""
    cards = unseen = unplayed(view.public) & ~view.hand
    a, b = hand_size(view, 1) + 1, hand_size(view, 2) + 1
    hand1 = hand2 = 0
    for rest in range(count(unseen) - 1, -1, -1):
        card = highest(cards)
        cards ^= 1 << card
        # The deals that give this card to the first seat come first, then the second seat's, then the third's.
        first_count = may_hold(view, 1, card) * counts[rest, a - 1, b]
        second_count = may_hold(view, 2, card) * counts[rest, a, b - 1]
        past1, past2 = int(number >= first_count), int(number >= first_count + second_count)
        number -= past1 * first_count + past2 * second_count
        to1, to2 = 1 - past1, past1 - past2
        hand1, hand2, a, b = hand1 | to1 << card, hand2 | to2 << card, a - to1, b - to2
    hands[view.seat] = view.hand
    hands[(view.seat + 1) & 3] = hand1
    hands[(view.seat + 2) & 3] = hand2
    hands[(view.seat + 3) & 3] = unseen ^ hand1 ^ hand2


@inline
def random_deal_number(total: int, key: Key) -> int:
    """An exactly uniform number below `total`: draw just enough bits, and again while they are too large."""
    mask = (1 << highest(total) + 1) - 1
    number, attempt = total, 0
    while number >= total:
        number = int(np.int64(draw(key, attempt))) & mask
        attempt += 1
    return number
