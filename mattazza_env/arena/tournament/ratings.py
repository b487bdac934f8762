"""Ratings from mixed tables, by conditional logistic regression.

Each player has a strength. Given how many seats win a match, the chance of a set of winners is in proportion to
exp(the sum of their strengths). So when just one of two players at a table wins, the odds on the first are
exp(the difference of their strengths), whoever else sits there: Bradley and Terry's model, for a game that two win.
"""

import itertools
import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logsumexp, stdtrit

from mattazza_env.arena.tournament.mixed import MixedResults
from mattazza_env.engine.layout import Array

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
            chances = np.exp(sums - log_totals[:, None])
            expected = chances @ sets
            together = np.tensordot(chances, sets[:, :, None] * sets[:, None, :], 1)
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
        chances = expit(leads)
        return cls(
            log_likelihood=-float(np.sum(weights * np.logaddexp(0, leads))) / 2,
            surplus=np.sum(weights * (0.5 - chances), axis=1),
            information=_of_differences(weights * chances * chances.T),
            noise=_of_differences(weights * (chances**2 + chances.T**2) / 2),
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
