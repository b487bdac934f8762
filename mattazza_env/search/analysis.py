"""Estimates from rollouts: each card's probability of winning the match, with its standard error."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mattazza_env.engine.episodes import win_chances
from mattazza_env.engine.layout import Array
from mattazza_env.search.determinization import Deals, resample
from mattazza_env.search.opponent_model import OpponentModel
from mattazza_env.search.rollouts import WHOLE_ROUND

DEPTH = 12
"""The decisions that a rollout plays before the base policy's critic, if it has one, values the position."""
_EXACT_CARDS = 80
"""An analysis is exact, playing every deal to the end, if deals x cards left is at most this times `max_deals`."""
_PRIOR_VALUE_PER_LOGIT = 0.001
"""The prior mean: a card that the base policy plays e times as often is expected to win this much more."""
_PRIOR_STD = 0.025
"""The prior's standard deviation."""
_PSEUDO_STD = 0.1
"""Each variance counts one extra deal this far from the mean, so that a few deals that happen to agree prove little."""


def card_values(
    view_array: Array, hands: Array, cards: Array, model: OpponentModel, depth: int, rng: np.random.Generator
) -> Array:
    """[cards, deals]: the viewer's probability of winning the match after each card in each deal."""
    base, seat = model.policies[0], view_array["seat"][0]
    tables, unfinished = model.rollouts(view_array, hands, cards, depth if base.has_critic else WHOLE_ROUND, rng)
    values: Array = win_chances(int(view_array["public"]["out_at"][0]))[*tables["public"]["game_points"].T, seat]
    if len(unfinished):
        values[unfinished] += base.values(tables.take(unfinished))[:, seat]
    return values.reshape(len(cards), len(hands))


class WeightedSamples(NamedTuple):
    """A value from 0 to 1 for each card in each of some weighted deals."""

    values: Array
    """[cards, deals]"""
    weights: Array
    exact: bool
    """Whether these are all the deals that fit the view, so that the means have no sampling error."""

    def mean_and_error(self) -> tuple[Array, Array]:
        """Each card's mean, and its standard error."""
        means, variances = self._moments(self.values)
        return means.clip(0, 1), np.sqrt(variances).clip(max=0.5)

    def advantages(self) -> tuple[Array, Array]:
        """Each card's mean advantage over the first, and its standard error. Pairing by deal reduces the variance."""
        means, variances = self._moments(self.values - self.values[0])
        return means, np.sqrt(variances)

    def posterior_advantages(self, probs: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of each advantage's normal posterior, with a prior from `probs`."""
        observed, variances = self._moments(self.values - self.values[0])
        prior = _PRIOR_VALUE_PER_LOGIT * np.log(np.maximum(probs, 1e-30) / max(probs[0], 1e-30))
        shrinkage = _PRIOR_STD**2 / (_PRIOR_STD**2 + variances)
        deviations = np.sqrt(shrinkage * variances)
        deviations[0] = 0
        return prior + shrinkage * (observed - prior) + 1e-9 * prior, deviations  # the last term breaks exact ties

    def _moments(self, values: Array) -> tuple[Array, Array]:
        """The weighted means, and their variances."""
        weights = self.weights / self.weights.sum()
        means, inverse_ess = values @ weights, weights @ weights
        if self.exact:
            return means, np.zeros(len(values))
        return means, (values - means[:, None]) ** 2 @ weights**2 + (_PSEUDO_STD * inverse_ess) ** 2


class RolloutAnalysis:
    """Rollouts from one position, for estimates that are shown to a person.

    To choose a card, search tempers the deals' weights and eliminates cards early. An analysis does neither, so its
    estimates converge to those over all the deals, and its standard errors hold.
    """

    def __init__(
        self, view_array: Array, model: OpponentModel, deals: Deals, max_deals: int, rng: np.random.Generator
    ) -> None:
        self._view_array, self._model, self._rng = view_array, model, rng
        cards_left = 40 - int(view_array["public"]["plays"][0])
        self._exact = deals.exhaustive and len(deals.hands) * cards_left <= max_deals * _EXACT_CARDS
        rows, self.weights = resample(deals.weights, len(deals.hands) if self._exact else max_deals, rng)
        self.hands = deals.hands[rows]

    def win_probs(self, cards: Sequence[int] | Array) -> WeightedSamples:
        """The probability of winning the match after each card."""
        depth = WHOLE_ROUND if self._exact else DEPTH
        return self.samples(card_values(self._view_array, self.hands, np.array(cards), self._model, depth, self._rng))

    def endings(self, cards: Sequence[int], *, to_end: bool = False) -> Array:
        """PUBLIC[cards, deals]: the scored round, as soon as its loser is certain or, `to_end`, after its last card."""
        tables, _ = self._model.rollouts(
            self._view_array, self.hands, np.array(cards), WHOLE_ROUND, self._rng, to_end=to_end
        )
        endings: Array = tables["public"].reshape(len(cards), len(self.hands))
        return endings

    def samples(self, values: Array) -> WeightedSamples:
        """Any `values` [cards, deals], with these deals' weights."""
        return WeightedSamples(values, self.weights, self._exact)
