"""Ratings from mixed tables, where four players drawn from the field play each deal from all four seats.

They are fitted by conditional logistic regression. Each player has a strength. Given how many seats win a match, the
probability of a set of winners is in proportion to exp(the sum of their strengths). So when just one of two players at
a table wins, the odds on the first are exp(the difference of their strengths), whoever else sits there: Bradley and
Terry's model, for a game that two win.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, stdtrit

from mattazza_env.engine.layout import Array
from mattazza_env.evaluation.matches import Block, Outcomes
from mattazza_env.rules import Rules

_GROUPS_A_BLOCK = 256
"""More than in an evaluation, as the whole field shares a block. Fixed, so that workers don't change the batches."""


def draw_line_ups(places: Sequence[int], rng: np.random.Generator) -> Array:
    """int64[groups, 4]: who sits in each deal group, where player i wants `places[i]` places in all.

    Each player's places are spread evenly along a queue, which is then cut into fours. So a player seldom has two seats
    at a table if the field is large enough, and one with few places meets the same mix as the others.
    """
    wanted = np.array(places)
    wanted[wanted.argmax()] += -wanted.sum() % 4
    positions = np.concatenate([(np.arange(count) + rng.random(count)) / count for count in wanted])
    queue = np.repeat(np.arange(len(wanted)), wanted)[positions.argsort()]
    line_ups = rng.permuted(queue.reshape(-1, 4), axis=1)
    telling: Array = line_ups[(line_ups != line_ups[:, :1]).any(axis=1)]
    return telling


def mixed_blocks(line_ups: Array, rules: Rules, seed: int) -> list[Block]:
    """In a block, each line-up has moved on by `rotation` seats. No block holds a deal twice."""
    groups = range(len(line_ups))
    spans = (groups[start : start + _GROUPS_A_BLOCK] for start in groups[::_GROUPS_A_BLOCK])
    return [
        Block(rules, seed, tables, np.roll(line_ups[tables.start : tables.stop], rotation, axis=1), rotation)
        for tables in spans
        for rotation in range(4)
    ]


@dataclass(frozen=True)
class MixedResults:
    """All that ratings need to know of each deal group."""

    line_ups: Array
    """[groups, 4]: the players' numbers."""
    wins: Array
    """[groups, 4]: the matches won from each place of the line-up."""
    endings: Array
    """[groups, 3]: the matches that had no winner, one and two."""

    @classmethod
    def empty(cls, line_ups: Array) -> "MixedResults":
        return cls(line_ups, np.zeros(line_ups.shape, np.int8), np.zeros((len(line_ups), 3), np.int8))

    def add(self, outcomes: Outcomes) -> None:
        groups, won = np.array(outcomes.block.tables), outcomes.won
        self.wins[groups] += np.roll(won, -outcomes.block.rotation, axis=1)
        self.endings[groups, won.sum(axis=1)] += 1

    def groups_of(self, player: int) -> int:
        return int((self.line_ups == player).any(axis=1).sum())


POINTS = 400 / math.log(10)
"""Rating points for a unit of strength. It is Elo's scale, where 400 points are odds of ten to one."""

_WINNERS = {
    count: np.array([np.isin(range(4), seats) for seats in itertools.combinations(range(4), count)], float)
    for count in (1, 2)
}
"""The possible sets of winners, as [sets, 4]. A match that nobody wins says nothing of strengths."""
_TOLERANCE = 1e-7


def fit_ratings(results: MixedResults, players: int, anchor: int) -> tuple[Array, Array]:
    """The ratings, with the anchor's at 0, and how far each one's 95% interval reaches on either side.

    The variance is the sandwich estimate over deal groups, so it holds however the matches of a group depend on each
    other, and where the model is only an approximation. Few groups give a poor estimate of it: so each player adds one
    group that varies as the model expects, and the quantile is Student's.
    """
    free = np.arange(players) != anchor
    strengths = _most_likely(results, players, free)
    fit, prior = _Fit.at(strengths, results), _Prior.at(strengths)
    groups = np.array([max(results.groups_of(player), 1) for player in range(players)])

    added = fit.information / groups[results.line_ups].min(axis=1)[:, None, None]
    noise = _by_player(fit.surplus[:, :, None] * fit.surplus[:, None, :] + added, results, players) + prior.noise
    inverse = np.linalg.inv((_by_player(fit.information, results, players) + prior.information)[free][:, free])
    errors = np.zeros(players)
    errors[free] = np.sqrt(np.diag(inverse @ noise[free][:, free] @ inverse))
    return POINTS * strengths, POINTS * errors * stdtrit(np.minimum(groups, groups[anchor]), 0.975)


@dataclass(frozen=True)
class _Fit:
    """The log-likelihood of some strengths, and its derivatives for each group by place in the line-up."""

    log_likelihood: float
    surplus: Array
    """[groups, 4]: wins less expected wins, which is the gradient."""
    information: Array
    """[groups, 4, 4]: the covariance of the wins, which is the Hessian negated."""

    @classmethod
    def at(cls, strengths: Array, results: MixedResults) -> "_Fit":
        seated = strengths[results.line_ups]
        log_likelihood = float(np.sum(results.wins * seated))
        surplus, information = results.wins.astype(float), np.zeros((len(seated), 4, 4))
        for count, sets in _WINNERS.items():
            matches, sums = results.endings[:, count], seated @ sets.T
            log_totals = logsumexp(sums, axis=1)
            probs = np.exp(sums - log_totals[:, None])
            expected = probs @ sets
            together = np.tensordot(probs, sets[:, :, None] * sets[:, None, :], 1)
            log_likelihood -= float(matches @ log_totals)
            surplus -= matches[:, None] * expected
            information += matches[:, None, None] * (together - expected[:, :, None] * expected[:, None, :])
        return cls(log_likelihood, surplus, information)


@dataclass(frozen=True)
class _Prior:
    """One imaginary result for each player, shared among its rivals, and won or lost on the toss of a coin.

    It keeps the rating of a player that wins or loses everything finite, and its interval open.
    """

    log_likelihood: float
    surplus: Array
    information: Array
    noise: Array

    @classmethod
    def at(cls, strengths: Array) -> "_Prior":
        weights = (1 - np.eye(len(strengths))) / (len(strengths) - 1)
        leads = strengths[:, None] - strengths
        probs = expit(leads)
        return cls(
            log_likelihood=-float(np.sum(weights * np.logaddexp(0, leads))) / 2,
            surplus=np.sum(weights * (0.5 - probs), axis=1),
            information=_of_differences(weights * probs * probs.T),
            noise=_of_differences(weights * (probs**2 + probs.T**2) / 2),
        )


def _of_differences(variances: Array) -> Array:
    """The covariance of the players' totals, where each pair has an independent result that one gains and one loses."""
    covariance: Array = np.diag(variances.sum(axis=1)) - variances
    return covariance


def _by_player(by_place: Array, results: MixedResults, players: int) -> Array:
    """[groups, 4, 4] summed into [players, players]."""
    cells = players * results.line_ups[:, :, None] + results.line_ups[:, None, :]
    return np.bincount(cells.ravel(), by_place.ravel(), players**2).reshape(players, players)


def _most_likely(results: MixedResults, players: int, free: Array) -> Array:
    """Newton's method, halving any step that does not climb. The prior makes the function strictly concave."""
    strengths, step, best = np.zeros(players), np.zeros(players), -math.inf
    while True:
        fit, prior = _Fit.at(strengths + step, results), _Prior.at(strengths + step)
        if (height := fit.log_likelihood + prior.log_likelihood) > best:
            strengths, best = strengths + step, height
            gradient = np.bincount(results.line_ups.ravel(), fit.surplus.ravel(), players) + prior.surplus
            information = _by_player(fit.information, results, players) + prior.information
            step[free] = np.linalg.solve(information[free][:, free], gradient[free])
        else:
            step /= 2
        if np.abs(step).max() < _TOLERANCE:
            return strengths
