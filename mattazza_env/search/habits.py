"""How a search expects each seat to play: as a mixture of known players, each followed more or less closely."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_env.search.guide import Guide
from mattazza_env.view import Views

FAVOURITE, PREFERRED, LOOSE = MANNERS = range(3)
"""A guide's best card; a card by its preferences; and one by their fourth roots."""


class Habits(NamedTuple):
    guides: Sequence[Guide]
    """The first is the one that the search improves."""
    shares: Array
    """[seat, guide, manner]: the share of the seat's cards that it picks so. It picks the rest at random."""

    @classmethod
    def of(cls, guide: Guide, at_random: float = 0) -> "Habits":
        """Everybody plays by this guide's preferences, but for a share of the cards."""
        shares = np.zeros((4, 1, len(MANNERS)))
        shares[..., PREFERRED] = 1 - at_random
        return cls([guide], shares)

    def chances(self, views: Array, cards: Array, options: Array, rng: np.random.Generator) -> Array:
        """[views]: that each view's seat plays its entry in `cards`, out of that many legal `options`."""
        seats = views["seat"]
        chances: Array = (1 - self.shares.sum(axis=(1, 2)))[seats] / options
        for guide, shares in zip(self.guides, self.shares.swapaxes(0, 1), strict=True):
            if len(rows := np.flatnonzero(shares.any(axis=1)[seats])):
                chances[rows] += (by_manner(guide, views.take(rows), cards[rows], rng) * shares[seats[rows]]).sum(
                    axis=1
                )
        return chances

    def cast(self, deals: int, rng: np.random.Generator) -> Array:
        """[deals, seat]: the guide that takes each seat in each deal's playouts."""
        totals = self.shares.sum(axis=2).cumsum(axis=1)
        parts: Array = (rng.random((deals, 4, 1)) * totals[:, -1:] > totals).sum(axis=2)
        return parts


def by_manner(guide: Guide, views: Array, cards: Array, rng: np.random.Generator) -> Array:
    """[views, manner]: the chance of each view's entry in `cards`."""
    chances, rows = guide.chances(Views(views), rng), np.arange(len(views))
    best, loose = chances == chances.max(axis=1, keepdims=True), np.sqrt(np.sqrt(chances))
    return np.stack([each[rows, cards] / each.sum(axis=1) for each in (best, chances, loose)], axis=1)
