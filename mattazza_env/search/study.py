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
"""A study plays every deal to the end, which is exact, if that takes at most this many cards for each allowed deal."""
_WORTH_OF_A_LOGIT = 0.001
"""The prior mean: a card that the base policy plays e times as often is expected to win this much more."""
_PRIOR_ERROR = 0.025
"""The prior's standard deviation."""
_PSEUDO_SPREAD = 0.1
"""Each variance counts one extra deal this far from the mean, so that a few deals that happen to agree prove little."""


def card_values(
    view: Array, hands: Array, cards: Array, model: OpponentModel, depth: int, rng: np.random.Generator
) -> Array:
    """[cards, deals]: the viewer's probability of winning the match after each card in each deal."""
    base, seat = model.policies[0], view["seat"][0]
    tables, unfinished = model.rollouts(view, hands, cards, depth if base.has_critic else WHOLE_ROUND, rng)
    values: Array = win_chances(int(view["public"]["out_at"][0]))[*tables["public"]["game_points"].T, seat]
    if len(unfinished):
        values[unfinished] += base.values(tables.take(unfinished))[:, seat]
    return values.reshape(len(cards), len(hands))


class Evidence(NamedTuple):
    """A figure from 0 to 1 for each card in each of some weighted deals."""

    values: Array
    """[cards, deals]"""
    weights: Array
    exact: bool
    """Whether these are all the deals that fit the view."""

    def chances(self) -> tuple[Array, Array]:
        """Each card's mean, and its standard error."""
        means, variances = self._moments(self.values)
        return means.clip(0, 1), np.sqrt(variances).clip(max=0.5)

    def leads(self) -> tuple[Array, Array]:
        """Each card's mean lead over the first, and its standard error. Pairing by deal cancels most of the luck."""
        means, variances = self._moments(self.values - self.values[0])
        return means, np.sqrt(variances)

    def posterior_leads(self, probs: Array) -> tuple[Array, Array]:
        """The mean and standard deviation of each lead's normal posterior, with a prior from the policy's `probs`."""
        observed, noise = self._moments(self.values - self.values[0])
        prior = _WORTH_OF_A_LOGIT * np.log(np.maximum(probs, 1e-30) / max(probs[0], 1e-30))
        trust = _PRIOR_ERROR**2 / (_PRIOR_ERROR**2 + noise)
        deviations = np.sqrt(trust * noise)
        deviations[0] = 0
        return prior + trust * (observed - prior) + 1e-9 * prior, deviations  # the last term breaks exact ties

    def _moments(self, values: Array) -> tuple[Array, Array]:
        """The weighted means, and their variances."""
        shares = self.weights / self.weights.sum()
        means, concentration = values @ shares, shares @ shares
        if self.exact:
            return means, np.zeros(len(values))
        return means, (values - means[:, None]) ** 2 @ shares**2 + (_PSEUDO_SPREAD * concentration) ** 2


class Study:
    """Rollouts from one position, for figures that are shown to a person. `view` is an array of one.

    To choose a card, search flattens the deals' weights and drops cards early. A study does neither, so its figures
    converge to those over all the deals, and its standard errors hold. It uses at most `most` of the deals.
    """

    def __init__(self, view: Array, model: OpponentModel, deals: Deals, most: int, rng: np.random.Generator) -> None:
        self._view, self._model, self._rng = view, model, rng
        cards_left = 40 - int(view["public"]["plays"][0])
        self._exact = deals.complete and len(deals.hands) * cards_left <= most * _EXACT_CARDS
        rows, self.weights = resample(deals.weights, len(deals.hands) if self._exact else most, rng)
        self.hands = deals.hands[rows]

    def chances(self, cards: Sequence[int] | Array) -> Evidence:
        """The probability of winning the match after each card."""
        depth = WHOLE_ROUND if self._exact else DEPTH
        return self.evidence(card_values(self._view, self.hands, np.array(cards), self._model, depth, self._rng))

    def endings(self, cards: Sequence[int], *, to_end: bool = False) -> Array:
        """PUBLIC[cards, deals]: the scored round, as soon as its loser is certain or, `to_end`, after its last card."""
        tables, _ = self._model.rollouts(self._view, self.hands, np.array(cards), WHOLE_ROUND, self._rng, to_end=to_end)
        endings: Array = tables["public"].reshape(len(cards), len(self.hands))
        return endings

    def evidence(self, values: Array) -> Evidence:
        """For any figure [cards, deals] of these deals."""
        return Evidence(values, self.weights, self._exact)
