"""Hand inference: deals weighted by the likelihood of the cards that the other seats have played this round.

Most uniform deals explain those cards badly, and finding that out costs a policy call for each card. So deals are
sampled in batches, by adaptive multiple importance sampling. The proposal is a product of one factor for each seat's
holding in each suit. The factors are refitted after each batch, and the exact likelihood corrects all the weights.

A holding is the ten bits of one suit of a hand. `factors` is [seat, suit, holding].
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from mattazza_env.engine.intrinsics import copy_record, count
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ONE_SUIT, VIEW, Array
from mattazza_env.engine.match import open_round
from mattazza_env.engine.play import legal_cards, show_card, unplayed
from mattazza_env.search.determinization import LARGEST_HAND, Deals, hand_size, may_hold, number_of_deals, uniform_deals
from mattazza_env.search.policy_value import distinct

Likelihood: TypeAlias = Callable[[Array, Array], Array]
"""From arrays of views and of cards to the probability that each view's seat plays its card."""

_MOST_BATCHES, _LEAST_BATCH = 5, 24
_ENUMERATION_FACTOR = {3: 2, 4: 5}
"""By players: an endgame's deals are enumerated if they are at most this many times the budget. That is cheap, because
they share few distinct hands."""
_PRIOR_OWN_SUIT, _PRIOR_OTHER_SUIT = 0.5, 4.0
"""Pseudo-counts: a holding's factor starts from this many deals of average likelihood."""
_LENGTHS = 11
"""A holding has 0 to 10 cards."""


def infer_deals(view_array: Array, likelihood: Likelihood, budget: int, rng: np.random.Generator) -> Deals:
    """At most `budget` weighted deals, or all the deals that fit the view if they are not many more."""
    history, total = History(view_array, likelihood), number_of_deals(view_array)
    exhaustive = total <= budget * _ENUMERATION_FACTOR[view_array["public"]["players"][0]]
    if exhaustive or not len(history.cards):
        hands = uniform_deals(view_array, total if exhaustive else budget, rng).hands
        weights = history.likelihoods(hands).prod(axis=0)
    else:
        hands, weights = _importance_sample(view_array, history, budget, rng)
    return Deals(hands, weights / weights.sum(), exhaustive)


def _importance_sample(
    view_array: Array, history: "History", budget: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Distinct deals, each weighted by its likelihood divided by its expected count in all the batches."""
    proposal, factors, proposed = Proposal(view_array), np.ones((4, 4, ONE_SUIT + 1)), []
    hands, likelihoods = np.zeros((0, 4), np.int64), np.zeros((len(history.cards), 0))
    batches = min(max(budget // _LEAST_BATCH, 1), _MOST_BATCHES)
    for number in range(batches):
        if number:
            factors = fit_factors(hands, likelihoods, history.positions, history.cards)
        size = budget // batches + (number < budget % batches)
        batch, total_weight = proposal.sample(factors, (np.arange(size) + rng.random(size)) / size)
        proposed.append((factors, size / total_weight))
        hands = np.concatenate([hands, batch])
        likelihoods = np.concatenate([likelihoods, history.likelihoods(batch)], axis=1)
    order = np.lexsort(hands.T[::-1])
    starts = np.flatnonzero(np.append(True, np.diff(hands[order], axis=0).any(axis=1)))
    rows, counts = order[starts], np.diff(starts, append=budget)
    expected = sum(scale * proposal_weight(hands[rows], factors) for factors, scale in proposed)
    shuffled = rng.permutation(len(rows))
    return hands[rows[shuffled]], (likelihoods.prod(axis=0)[rows] * counts / expected)[shuffled]


class History:
    """The `cards` that the other seats have played this round, and the `positions` in which they played them."""

    def __init__(self, view_array: Array, likelihood: Likelihood) -> None:
        positions, cards = np.empty(40, VIEW), np.empty(40, np.int64)
        size = _replay(view_array, positions, cards)
        self.positions, self.cards = positions[:size], cards[:size]
        """A position's `hand` is the part that is known: the cards that its seat has played since."""
        self._likelihood = likelihood
        self._known_keys, self._known_probs = np.zeros(0, np.int64), np.zeros(0)

    def likelihoods(self, hands: Array) -> Array:
        """[plays, deals]: the probability of each card in each deal. No hand is evaluated twice for the same play."""
        known = len(self._known_keys)
        keys = np.concatenate([self._known_keys, self._keys(hands)])
        firsts, inverse = distinct(keys)
        self._known_keys = keys[firsts]
        views, cards, has_choice = self._decisions(self._known_keys[known:])
        probs = np.ones(len(has_choice))
        probs[has_choice] = self._likelihood(views, cards)
        self._known_probs = np.concatenate([self._known_probs, probs])
        return self._known_probs[inverse[known:]].reshape(len(self.cards), len(hands))

    def decisions(self, hands: Array) -> tuple[Array, Array]:
        """The views in which the other seats had a choice, in these deals, and the cards that they chose."""
        return self._decisions(self._keys(hands))[:2]

    def _keys(self, hands: Array) -> Array:
        """For each play and deal: the hand that its seat held then, with the play's index in bits 40 and up."""
        held = hands.T[self.positions["seat"]] | self.positions["hand"][:, None]
        keys: Array = (held | np.arange(len(held))[:, None] << 40).ravel()
        return keys

    def _decisions(self, keys: Array) -> tuple[Array, Array, Array]:
        views, has_choice = np.empty(len(keys), VIEW), np.empty(len(keys), np.bool_)
        size = _write_views(self.positions, keys, views, has_choice)
        return views[:size], self.cards[keys[has_choice] >> 40], has_choice


@kernel
def _replay(view_array: Array, positions: Array, cards: Array) -> int:
    now, size = view_array[0].public, 0
    then = positions[-1].public  # the others play at most 30 cards, so this row is spare
    copy_record(then, now)
    open_round(then)
    for play in range(now.plays):
        if then.turn != view_array[0].seat:
            position = positions[size]
            copy_record(position.public, then)
            position.seat, position.hand = then.turn, now.played[then.turn] & ~then.played[then.turn]
            cards[size] = now.cards[play]
            size += 1
        show_card(then, now.cards[play])
    return size


@kernel
def _write_views(positions: Array, keys: Array, views: Array, has_choice: Array) -> int:
    size = 0
    for row, key in enumerate(keys):
        view = views[size]
        copy_record(view, positions[key >> 40])
        view.hand = key & (1 << 40) - 1
        has_choice[row] = count(legal_cards(view.public, view.hand)) > 1
        size += has_choice[row]
    return size


@kernel
def proposal_weight(hands: Array, factors: Array) -> Array:
    """[deals]: the product of the factors of each deal in `hands` [deals, 4]."""
    products = np.ones(len(hands))
    for deal in range(len(hands)):
        for seat in range(4):
            for suit in range(4):
                products[deal] *= factors[seat, suit, hands[deal, seat] >> 10 * suit & ONE_SUIT]
    return products


@kernel
def fit_factors(hands: Array, likelihoods: Array, positions: Array, cards: Array) -> Array:
    """Fit the factors to the `likelihoods` [plays, deals] of the `cards` that were played in `positions`.

    A card that follows suit is evidence about that suit. A lead or a discard is weaker evidence about the others too.
    """
    factors = np.ones((4, 4, ONE_SUIT + 1))
    for play, card in enumerate(cards):
        seat, follows_suit = positions[play].seat, positions[play].public.led >> card & 1
        observed, fitted = likelihoods[play] / likelihoods[play].mean(), np.ones(len(hands))
        _fit_suit(hands[:, seat], card // 10, observed, fitted, _PRIOR_OWN_SUIT, factors[seat])
        for suit in range(4):
            if suit != card // 10 and not follows_suit:
                _fit_suit(hands[:, seat], suit, observed, fitted, _PRIOR_OTHER_SUIT, factors[seat])
    return factors


@kernel
def _fit_suit(held: Array, suit: int, observed: Array, fitted: Array, prior: float, factors: Array) -> None:
    """One step of iterative proportional fitting: scale each holding by its `observed` total over its `fitted` one."""
    numerators, denominators = np.full(ONE_SUIT + 1, prior), np.full(ONE_SUIT + 1, prior)
    for deal in range(len(held)):
        numerators[held[deal] >> 10 * suit & ONE_SUIT] += observed[deal]
        denominators[held[deal] >> 10 * suit & ONE_SUIT] += fitted[deal]
    for holding in range(ONE_SUIT + 1):
        numerators[holding] /= denominators[holding]
        factors[suit, holding] *= numerators[holding]
    for deal in range(len(held)):
        fitted[deal] *= numerators[held[deal] >> 10 * suit & ONE_SUIT]


class Proposal:
    """Samples the deals that fit a view, exactly in proportion to their `proposal_weight`.

    A split is one way to give a suit's unseen cards to the three hidden hands, as three holdings. Splits are grouped by
    their suit and by the lengths of the first two holdings, because only those lengths constrain the other suits.
    """

    def __init__(self, view_array: Array) -> None:
        splits, groups = _every_split(view_array)
        self._view_array, self._splits = view_array, splits[np.argsort(groups, kind="stable")]
        self._starts = np.append(0, np.bincount(groups, minlength=4 * _LENGTHS**2).cumsum())

    def sample(self, factors: Array, quantiles: Array) -> tuple[Array, float]:
        """The hands [quantiles, 4] by inverse transform sampling, and the total proposal weight of all deals."""
        hands = np.zeros((len(quantiles), 4), np.int64)
        return hands, _sample(self._view_array, self._splits, self._starts, factors, quantiles, hands)


@inline
def _group(suit: int, first: int, second: int) -> int:
    return (suit * _LENGTHS + first) * _LENGTHS + second


@kernel
def _every_split(view_array: Array) -> tuple[Array, Array]:
    """[splits, 3], and the group of each."""
    view, most, size = view_array[0], 0, 0
    unseen = unplayed(view.public) & ~view.hand
    for suit in range(4):
        most += 3 ** count(unseen >> 10 * suit & ONE_SUIT)
    splits, groups = np.empty((most, 3), np.int16), np.empty(most, np.int16)
    for suit in range(4):
        cards = unseen >> 10 * suit & ONE_SUIT
        for first in _subsets(cards * may_hold(view, 1, 10 * suit)):
            for second in _subsets((cards ^ first) * may_hold(view, 2, 10 * suit)):
                third = cards ^ first ^ second
                if not third or may_hold(view, 3, 10 * suit):
                    splits[size, 0], splits[size, 1], splits[size, 2] = first, second, third
                    groups[size] = _group(suit, count(first), count(second))
                    size += 1
    return splits[:size], groups[:size]


@inline
def _subsets(cards: int) -> Array:
    subsets = np.zeros(1 << count(cards), np.int64)
    for place in range(1, len(subsets)):
        subsets[place] = (subsets[place - 1] - cards) & cards  # the next subset of `cards`
    return subsets


@kernel
def _sample(view_array: Array, splits: Array, starts: Array, factors: Array, quantiles: Array, hands: Array) -> float:
    view = view_array[0]
    running, totals = _weigh_splits(view, splits, starts, factors)
    # later[suit, a, b] sums the weights of all the ways to deal that suit and those after it, with `a` cards to the
    # first hidden hand and `b` to the second.
    first, second = hand_size(view, 1), hand_size(view, 2)
    later = np.zeros((5, LARGEST_HAND + 1, LARGEST_HAND + 1))
    later[4, 0, 0] = 1
    for suit in range(3, -1, -1):
        for a, b in np.ndindex(first + 1, second + 1):
            for i, j in np.ndindex(min(a + 1, _LENGTHS), min(b + 1, _LENGTHS)):
                later[suit, a, b] += totals[_group(suit, i, j)] * later[suit + 1, a - i, b - j]
    for row, quantile in enumerate(quantiles):
        a, b, point = first, second, quantile * later[0, first, second]
        hands[row, view.seat] = view.hand
        for suit in range(4):
            i, j, point = _find_group(totals, suit, later[suit + 1], a, b, point)
            split, fraction = _find_split(running, starts[_group(suit, i, j)], starts[_group(suit, i, j) + 1], point)
            a, b = a - i, b - j
            point = fraction * later[suit + 1, a, b]
            for place in range(3):
                hands[row, (view.seat + place + 1) & 3] |= np.int64(splits[split, place]) << 10 * suit
    return float(later[0, first, second])


@inline
def _weigh_splits(view: Any, splits: Array, starts: Array, factors: Array) -> tuple[Array, Array]:
    """The running sum of the splits' weights within each group, and each group's total."""
    running, totals = np.empty(len(splits)), np.zeros(len(starts) - 1)
    for group in range(len(totals)):
        for split in range(starts[group], starts[group + 1]):
            weight = 1.0
            for place in range(3):
                weight *= factors[(view.seat + place + 1) & 3, group // _LENGTHS**2, splits[split, place]]
            totals[group] += weight
            running[split] = totals[group]
    return running, totals


@inline
def _find_group(totals: Array, suit: int, later: Array, a: int, b: int, point: float) -> tuple[int, int, float]:
    """The lengths of the group that `point` falls in, and the point within it. Rounding may give the last group."""
    found = 0, 0, 0.0
    for i in range(min(a + 1, _LENGTHS)):
        for j in range(min(b + 1, _LENGTHS)):
            weight = totals[_group(suit, i, j)] * later[a - i, b - j]
            if weight > 0:
                found, point = (i, j, point / later[a - i, b - j]), point - weight
                if point < 0:
                    return found
    return found


@inline
def _find_split(running: Array, start: int, stop: int, point: float) -> tuple[int, float]:
    """The split of one group that `point` falls in, and how far into it, from 0 to 1."""
    split = start + int(np.searchsorted(running[start : stop - 1], point, side="right"))
    before = running[split - 1] if split > start else 0.0
    return split, (point - before) / (running[split] - before) if running[split] > before else 0.0
