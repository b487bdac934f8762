"""Drawing deals in proportion to a rating of each hidden hand's holding in each suit, and learning those ratings.

A holding is ten bits. `ratings` is [seat, suit, holding], with 1 for the viewer's. A deal's rating is their product.
"""

from typing import Any

import numpy as np

from mattazza_env.engine.intrinsics import count
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ONE_SUIT, Array
from mattazza_env.engine.play import unplayed
from mattazza_env.search.determinization import LARGEST_HAND, hand_size, may_hold

_OWN_SUIT, _OTHER_SUIT = 0.5, 4.0
"""A holding's rating starts from this many imaginary deals of average likelihood."""


def even_ratings() -> Array:
    return np.ones((4, 4, ONE_SUIT + 1))


def rating_of(hands: Array, ratings: Array) -> Array:
    """[deals], for `hands` [deals, 4]."""
    four = np.arange(4)
    products: Array = ratings[four[:, None], four, hands[..., None] >> 10 * four & ONE_SUIT].prod(axis=(1, 2))
    return products


@kernel
def rate_holdings(hands: Array, likelihoods: Array, seats: Array, cards: Array, led: Array) -> Array:
    """From the `likelihoods` [choices, deals] of the `cards` that `seats` played, to tricks in which `led` was led.

    A card that follows suit tells of that suit. A lead or a discard tells of the others too, though less.
    """
    ratings = np.ones((4, 4, ONE_SUIT + 1))
    for choice in range(len(cards)):
        held, suit = hands[:, seats[choice]], cards[choice] // 10
        found = likelihoods[choice] / likelihoods[choice].mean()
        expected = np.ones(len(hands))
        _rate(held >> 10 * suit & ONE_SUIT, found, expected, _OWN_SUIT, ratings[seats[choice], suit])
        if not led[choice] >> cards[choice] & 1:
            for each in range(4):
                if each != suit:
                    _rate(held >> 10 * each & ONE_SUIT, found, expected, _OTHER_SUIT, ratings[seats[choice], each])
    return ratings


@kernel
def _rate(holdings: Array, found: Array, expected: Array, imaginary: float, ratings: Array) -> None:
    """Scale the ratings by what was `found` with each holding, over what was `expected`, and expect that instead."""
    factors = (np.bincount(holdings, found, ONE_SUIT + 1) + imaginary) / (
        np.bincount(holdings, expected, ONE_SUIT + 1) + imaginary
    )
    ratings *= factors
    expected *= factors[holdings]


@kernel
def draw_deals(views: Array, ratings: Array, points: Array, hands: Array) -> float:
    """Line up all the deals that fit the view, each as long as its rating. Returns their whole length.

    `hands` [points, 4], all zero, become the deals that lie at these shares of it.
    """
    view = views[0]
    suits = [_splits(view, suit, ratings) for suit in range(4)]
    # later[suit, a, b] rates all the ways to deal that suit and those after it, with `a` cards to the first hidden
    # hand and `b` to the second. Negative numbers of cards index zeros, from the end.
    first, second = hand_size(view, 1), hand_size(view, 2)
    later = np.zeros((5, LARGEST_HAND + 11, LARGEST_HAND + 11))
    later[4, 0, 0] = 1
    for suit in range(3, -1, -1):
        splits, weights = suits[suit]
        by_sizes = np.zeros((11, 11))
        for split in range(len(weights)):
            by_sizes[count(splits[split, 0]), count(splits[split, 1])] += weights[split]
        for a, b in np.argwhere(by_sizes[: first + 1, : second + 1]):
            rest = later[suit + 1, : first + 1 - a, : second + 1 - b]
            later[suit, a : first + 1, b : second + 1] += by_sizes[a, b] * rest
    for row in range(len(points)):
        a, b, point = first, second, points[row] * later[0, first, second]
        hands[row, view.seat] = view.hand
        for suit in range(4):
            splits, weights = suits[suit]
            split, point = _find(splits, weights, later[suit + 1], a, b, point)
            a, b = a - count(splits[split, 0]), b - count(splits[split, 1])
            for place in range(3):
                hands[row, (view.seat + place + 1) & 3] |= splits[split, place] << 10 * suit
    return float(later[0, first, second])


@kernel
def _splits(view: Any, suit: int, ratings: Array) -> tuple[Array, Array]:
    """[splits, 3]: every way to give a suit's unseen cards to the three hidden hands; and the rating of each."""
    unseen = (unplayed(view.public) & ~view.hand) >> 10 * suit & ONE_SUIT
    splits, weights, size = np.zeros((3 ** count(unseen), 3), np.int64), np.ones(3 ** count(unseen)), 1
    for strength in range(10):
        if unseen >> strength & 1:
            before, size = splits[:size].copy(), 0
            for place in range(3):
                if hand_size(view, place + 1) and may_hold(view, place + 1, 10 * suit):
                    for split in range(len(before)):
                        for each in range(3):
                            splits[size, each] = before[split, each] | (each == place) << strength
                        size += 1
    for split in range(size):
        for place in range(3):
            weights[split] *= ratings[(view.seat + place + 1) & 3, suit, splits[split, place]]
    return splits[:size], weights[:size]


@inline
def _find(splits: Array, weights: Array, later: Array, a: int, b: int, point: float) -> tuple[int, float]:
    """The split that `point` falls in, or after rounding the last possible one; and the point among the later suits."""
    found, rest = 0, 0.0
    for split in range(len(weights)):
        length = weights[split] * later[a - count(splits[split, 0]), b - count(splits[split, 1])]
        if length:
            found, rest, point = split, point / weights[split], point - length
            if point < 0:
                break
    return found, rest
