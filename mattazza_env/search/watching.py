"""Learning the other seats' habits in the course of a match.

By a seat's last decision of a round, nearly all that the others held is known. So when the next round begins, each of
their choices is put to every guide, and each seat's mixture is fitted to its choices by expectation-maximisation.
"""

from collections.abc import Sequence

import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_env.search.belief import Choices, weighted_deals
from mattazza_env.search.guide import Guide
from mattazza_env.search.habits import MANNERS, Habits, by_manner

_FIRST_GUESS = np.array([0, 0.45, 0.45])
"""By manner: how closely the others are taken to follow the first guide, until a round has been seen."""
_OTHER_SEATS = 0.3
"""What another seat's choice counts for. Those who share a table often play alike."""
_IMAGINED_CHOICES = 1.5
"""Each fit also counts this many, so that a few real ones prove little. Half follow the first guide, and half any."""
_LEAST_AT_RANDOM = 0.01
"""So that no deal is ruled out."""
_MOST_GUIDES, _LEAST_SHARE = 2, 0.15
"""For one seat. Each guide that is kept is asked about every guessed deal."""
_ITERATIONS = 30
_LAST_DEALS = 8
"""The budget for guessing the cards that were still hidden at the round's last decision."""


class Watch:
    """What one seat has seen of the others in one match. It holds no player, so it can be copied or pickled."""

    def __init__(self, guides: int) -> None:
        self._shares = np.zeros((4, guides, len(MANNERS)))
        self._shares[:, 0] = _FIRST_GUESS
        self._imagined = np.append((self._shares[0] + _FIRST_GUESS / guides) / 2, 1 - _FIRST_GUESS.sum())
        self._seats, self._chances = np.zeros(0, np.int64), np.zeros((0, len(self._imagined)))
        """A row for each choice: who made it, and its chance by each guide and manner, and at random."""
        self._last: Array | None = None

    def habits(self, view: Array, guides: Sequence[Guide], rng: np.random.Generator) -> Habits:
        """For this view, an array of one, which comes after all those before it."""
        last, self._last = self._last, view
        if last is not None and last["public"]["dealer"][0] != view["public"]["dealer"][0]:  # a new round
            self._note(last, Habits(guides, self._shares), rng)
            self._shares = np.array([self._fit(seat) for seat in range(4)])
        return Habits(guides, self._shares)

    def _note(self, view: Array, habits: Habits, rng: np.random.Generator) -> None:
        deals = weighted_deals(view, habits, _LAST_DEALS, rng)
        views, cards, options, _ = Choices(view).met_in(rng.choice(deals.hands, 1, p=deals.weights))
        if len(views):
            chances = [by_manner(guide, views, cards, rng) for guide in habits.guides]
            self._chances = np.vstack([self._chances, np.column_stack([*chances, 1 / options])])
            self._seats = np.append(self._seats, views["seat"])

    def _fit(self, seat: int) -> Array:
        """[guide, manner]"""
        counts = np.where(self._seats == seat, 1, _OTHER_SEATS)
        shares = self._mixture(counts, np.ones(len(self._shares[seat]), bool))
        totals = shares.sum(axis=1)
        ranks = np.argsort(np.argsort(-totals, kind="stable"))
        return self._mixture(counts, (ranks == 0) | (ranks < _MOST_GUIDES) & (totals >= _LEAST_SHARE))

    def _mixture(self, counts: Array, guides: Array) -> Array:
        """[guide, manner], with only the `guides` that are marked."""
        allowed = np.append(guides.repeat(len(MANNERS)), True)
        shares = allowed / allowed.sum()
        for _ in range(_ITERATIONS):
            shares = shares * (counts / (self._chances @ shares) @ self._chances)
            shares += _IMAGINED_CHOICES * self._imagined * allowed
            shares /= shares.sum()
        mixture: Array = (1 - _LEAST_AT_RANDOM) * shares[:-1].reshape(len(guides), -1)
        return mixture
