"""The opponent model: each seat plays as a mixture of known policies, and the mixtures are learned during the match.

By a seat's last decision of a round, nearly all that the others held is known. So when the next round begins, each of
their decisions is scored by every policy, and each seat's mixture is fitted by expectation-maximisation.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mattazza_env.engine.chance import Key
from mattazza_env.engine.intrinsics import count, lowest
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_cards
from mattazza_env.search.inference import History, infer_deals
from mattazza_env.search.policy_value import KnownOpponent, PolicyValue
from mattazza_env.search.rollouts import determinized_tables, rollout

TEMPERATURES = (0, 1, 4)
"""The softmax temperatures at which a seat may follow a policy. `_tempered` implements them."""
GREEDY, SAMPLED, HOT = range(len(TEMPERATURES))
"""Indices into `TEMPERATURES`."""

_PRIOR = np.array([0, 0.45, 0.45])
"""By temperature: the weights of the base policy, until a round has been seen. The rest is uniformly random."""
_KNOWN_GREEDY_PRIOR, _KNOWN_STOCHASTIC_PRIOR = np.array([0.8, 0.1, 0.08]), np.array([0, 0.9, 0.08])
"""The same for a known opponent. The higher temperatures keep some weight, so that nearly right deals still count."""
_PRIOR_DECISIONS = 1.5
"""The pseudo-count of each fit. Half of it goes to the expected policy, and half to all the policies alike."""
_OTHER_SEATS = 0.3
"""The weight of the other seats' decisions in a seat's fit. Opponents are often copies of one player, so their
decisions are partly pooled."""
_LEAST_EPSILON = 0.01
"""The share of random cards that every seat keeps, so that no deal is ruled out."""
_MOST_POLICIES, _LEAST_WEIGHT = 2, 0.15
"""A seat's mixture is cut to these limits, because each policy in it must be evaluated in every sampled deal."""
_ITERATIONS = 30
_END_OF_ROUND_DEALS = 8
"""The budget for inferring the cards that were still hidden at the round's last decision."""


class OpponentModel(NamedTuple):
    """How every seat is expected to play, in one search."""

    policies: Sequence[PolicyValue]
    """The first is the base policy, which the search improves."""
    weights: Array
    """[seat, policy, temperature]: the mixture's weights. A seat plays the rest of its cards uniformly at random."""
    seed: Key

    @classmethod
    def from_policy(cls, policy: PolicyValue, seed: int, epsilon: float = 0) -> "OpponentModel":
        """Every seat samples from this policy, and plays a share `epsilon` of its cards at random."""
        weights = np.zeros((4, 1, len(TEMPERATURES)))
        weights[..., SAMPLED] = 1 - epsilon
        return cls([policy], weights, np.uint64(seed))

    def likelihood(self, views: Array, cards: Array) -> Array:
        """[views]: the probability that each view's seat plays its entry in `cards`."""
        seats, is_used = views["seat"], self.weights.sum(axis=2) > 0
        likelihoods: Array = (1 - self.weights.sum(axis=(1, 2)))[seats] / _legal_counts(views)
        for number in np.flatnonzero(is_used.any(axis=0)).tolist():
            if len(rows := np.flatnonzero(is_used[seats, number])):
                probs = self.by_temperature(number, views.take(rows), cards[rows])
                likelihoods[rows] += np.einsum("rt,rt->r", probs, self.weights[seats[rows], number])
        return likelihoods

    def by_temperature(self, policy: int, views: Array, cards: Array) -> Array:
        """[views, temperature]: the probability of each view's entry in `cards` under one policy."""
        return _tempered(views, self.policies[policy].probs(views, self.seed), cards)

    def rollouts(
        self,
        view_array: Array,
        hands: Array,
        cards: Array,
        depth: int,
        rng: np.random.Generator,
        *,
        to_end: bool = False,
    ) -> tuple[Array, Array]:
        """Roll each card out in each deal. Returns TABLE[cards * deals], and the rows that are unfinished.

        In each deal, each opponent follows one policy drawn from its mixture. The viewer follows the first.
        """
        totals = self.weights.sum(axis=2).cumsum(axis=1)
        policy_index = (rng.random((len(hands), 4, 1)) * totals[:, -1:] > totals).sum(axis=2)
        policy_index[:, view_array["seat"][0]] = 0
        policy_index = np.concatenate([policy_index] * len(cards))
        tables = determinized_tables(view_array, hands, len(cards))
        policies = [functools.partial(policy.rollout_cards, seed=self.seed) for policy in self.policies]
        return tables, rollout(tables, cards.repeat(len(hands)), policies, policy_index, depth, to_end=to_end)


@kernel
def _legal_counts(views: Array) -> Array:
    counts = np.empty(len(views), np.int64)
    for row in range(len(views)):
        counts[row] = count(legal_cards(views[row].public, views[row].hand))
    return counts


@kernel
def _tempered(views: Array, probs: Array, cards: Array) -> Array:
    out = np.empty((len(views), 3))
    for row in range(len(views)):
        rest, own = legal_cards(views[row].public, views[row].hand), probs[row, cards[row]]
        is_best, ties, hot_total = True, 0, 0.0
        while rest:
            prob, rest = probs[row, lowest(rest)], rest & rest - 1
            is_best, ties = is_best and prob <= own, ties + (prob == own)
            hot_total += np.sqrt(np.sqrt(prob))  # to the power 1 / TEMPERATURES[HOT], but quicker
        out[row, GREEDY], out[row, SAMPLED], out[row, HOT] = is_best / ties, own, np.sqrt(np.sqrt(own)) / hot_total
    return out


class OpponentLearner:
    """What one seat has seen of the others in one match. It holds no player, so it can be copied or pickled."""

    def __init__(self, policies: Sequence[PolicyValue]) -> None:
        """It expects the others to follow the last policy if that is a `KnownOpponent`, and otherwise the first."""
        expected, prior = 0, _PRIOR
        if isinstance(policies[-1], KnownOpponent):
            expected, prior = -1, _KNOWN_STOCHASTIC_PRIOR if policies[-1].player.stochastic else _KNOWN_GREEDY_PRIOR
        self._weights = np.zeros((4, len(policies), len(TEMPERATURES)))
        self._weights[:, expected] = prior
        self._prior = np.append((self._weights[0] + prior / len(policies)) / 2, 1 - prior.sum())
        self._seats, self._probs = np.zeros(0, np.int64), np.zeros((0, len(self._prior)))
        """A row for each decision seen: its seat, and its probability by policy and temperature, and then at random."""
        self._last_view_array: Array | None = None

    def update(
        self, view_array: Array, policies: Sequence[PolicyValue], seed: Key, rng: np.random.Generator
    ) -> OpponentModel:
        """Refit the mixtures if a round has ended, and return the model for this decision. It keeps `view_array`."""
        last, self._last_view_array = self._last_view_array, view_array
        if last is not None and last["public"]["dealer"][0] != view_array["public"]["dealer"][0]:  # a new round
            self._add_round(last, OpponentModel(policies, self._weights, seed), rng)
            self._weights = np.array([self._fit(seat) for seat in range(4)])
        return OpponentModel(policies, self._weights, seed)

    def _add_round(self, view_array: Array, model: OpponentModel, rng: np.random.Generator) -> None:
        deals = infer_deals(view_array, model.likelihood, _END_OF_ROUND_DEALS, rng)
        views, cards = History(view_array, model.likelihood).decisions(rng.choice(deals.hands, 1, p=deals.weights))
        if len(views):
            probs = [model.by_temperature(policy, views, cards) for policy in range(len(model.policies))]
            self._probs = np.vstack([self._probs, np.column_stack([*probs, 1 / _legal_counts(views)])])
            self._seats = np.append(self._seats, views["seat"])

    def _fit(self, seat: int) -> Array:
        """[policy, temperature]. A first fit with every policy picks the few that the second may use."""
        decision_weights = np.where(self._seats == seat, 1, _OTHER_SEATS)
        totals = self._mixture(decision_weights, np.ones(len(self._weights[seat]), bool)).sum(axis=1)
        ranks = np.argsort(np.argsort(-totals, kind="stable"))
        return self._mixture(decision_weights, (ranks == 0) | (ranks < _MOST_POLICIES) & (totals >= _LEAST_WEIGHT))

    def _mixture(self, decision_weights: Array, policies: Array) -> Array:
        """[policy, temperature], by expectation-maximisation over the `policies` that are marked."""
        allowed = np.append(policies.repeat(len(TEMPERATURES)), True)
        weights, pseudo_counts = allowed / allowed.sum(), _PRIOR_DECISIONS * self._prior * allowed
        for _ in range(_ITERATIONS):
            # The weights need no normalising in between, since each step is the same for any multiple of them.
            weights = weights * (decision_weights / (self._probs @ weights) @ self._probs) + pseudo_counts
        mixture: Array = (1 - _LEAST_EPSILON) * (weights / weights.sum())[:-1].reshape(len(policies), -1)
        return mixture
