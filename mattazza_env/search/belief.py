"""Guessed deals, weighted by how well they explain the cards that the others have chosen this round.

Most uniform deals explain them badly, and finding that out costs a call of a player for each card. So the deals are
drawn in batches. Those so far rate each seat's holdings in each suit, the next are drawn by those ratings, and the
exact likelihood corrects the weights of all (adaptive multiple importance sampling).
"""

from typing import NamedTuple

import numpy as np

from mattazza_env.engine.layout import VIEW, Array
from mattazza_env.engine.tables import open_view, show_in_view
from mattazza_env.search.habits import Habits
from mattazza_env.search.holdings import draw_deals, even_ratings, rate_holdings, rating_of
from mattazza_env.search.kernels import guess_deals

_BATCHES, _LEAST_BATCH = 5, 24
_LISTED_A_DEAL = {3: 2, 4: 5}
"""By players: how far over the budget an endgame's deals are all listed. Those of three hidden hands share few hands,
each of which is judged once."""


class Deals(NamedTuple):
    hands: Array
    """int64[deals, 4], in random order."""
    weights: Array
    """They sum to 1."""
    complete: bool
    """Whether these are all the deals that fit the view."""


def uniform_deals(view: Array, budget: int, rng: np.random.Generator) -> Deals:
    hands, total = _uniform(view, budget, rng)
    return Deals(hands, np.full(len(hands), 1 / len(hands)), total <= budget)


def weighted_deals(view: Array, habits: Habits, budget: int, rng: np.random.Generator) -> Deals:
    """For an array of one view: at most `budget` deals, or all if they are not many more."""
    choices, (hands, total) = Choices(view), _uniform(view, 1, rng)
    complete = total <= budget * _LISTED_A_DEAL[view["public"]["players"][0]]
    if complete or not len(choices.cards):
        hands = _uniform(view, total if complete else budget, rng)[0]
        weights = choices.likelihoods(hands, habits, rng).prod(axis=0)
    else:
        hands, weights = _sampled(view, choices, habits, budget, rng)
    return Deals(hands, weights / weights.sum(), complete)


def _sampled(
    view: Array, choices: "Choices", habits: Habits, budget: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Distinct deals, each weighted by its likelihood over how often all the batches together would draw it."""
    hands, likelihoods, draws = np.zeros((0, 4), np.int64), np.zeros((len(choices.cards), 0)), []
    for rows in np.array_split(np.arange(budget), np.clip(budget // _LEAST_BATCH, 1, _BATCHES)):
        ratings = choices.ratings(hands, likelihoods) if len(hands) else even_ratings()
        size, batch = len(rows), np.zeros((len(rows), 4), np.int64)
        draws.append((ratings, size / draw_deals(view, ratings, (np.arange(size) + rng.random(size)) / size, batch)))
        hands = np.vstack([hands, batch])
        likelihoods = np.hstack([likelihoods, choices.likelihoods(batch, habits, rng)])
    hands, rows, counts = np.unique(hands, axis=0, return_index=True, return_counts=True)
    expected = sum(scale * rating_of(hands, ratings) for ratings, scale in draws)
    order = rng.permutation(len(hands))
    return hands[order], (likelihoods.prod(axis=0)[rows] * counts / expected)[order]


def thin(weights: Array, most: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Systematic resampling: at most `most` distinct rows, in their order, and the share that each stands for."""
    if len(weights) <= most:
        return np.arange(len(weights)), weights / weights.sum()
    totals = weights.cumsum()
    drawn = np.searchsorted(totals, (rng.random() + np.arange(most)) / most * totals[-1]).clip(max=len(totals) - 1)
    rows, counts = np.unique(drawn, return_counts=True)
    return rows, counts / most


def _uniform(view: Array, most: int, rng: np.random.Generator) -> tuple[Array, int]:
    hands = np.empty((most, 4), np.int64)
    total = guess_deals(view, rng.integers(2**64, dtype=np.uint64), hands)
    return (hands if total > most else hands[rng.permutation(total)]), total


class Choices:
    """The cards that the other seats have played this round, each with the position before it."""

    def __init__(self, view: Array) -> None:
        public = view["public"][0]
        cards, seats = (public[name][: public["plays"]].astype(np.int64) for name in ("cards", "seats"))
        positions, replay = np.empty(len(cards), VIEW), view.copy()
        open_view(replay, 0)
        for place, card in enumerate(cards.tolist()):
            positions[place] = replay[0]
            show_in_view(replay, 0, card)
        theirs = seats != view["seat"][0]
        self.cards, self._seats, self._positions = cards[theirs], seats[theirs], positions[theirs]
        self._positions["seat"] = self._seats
        then = self._positions["public"]["played"][np.arange(len(self.cards)), self._seats]
        self._played_since = public["played"][self._seats] & ~then

    def met_in(self, hands: Array) -> tuple[Array, Array, Array, Array]:
        """The distinct views in which the others chose, had they held `hands`; the cards; and how many were legal.

        Last comes [choices, deals]: the row of each among those, or -1 where the card was forced.
        """
        held = hands.T[self._seats] | self._played_since[:, None]
        keys, places = np.unique(held | np.arange(len(held))[:, None] << 40, return_inverse=True)
        choice, held = keys >> 40, keys & (1 << 40) - 1
        following = held & self._positions["public"]["led"][choice]
        options = np.bitwise_count(np.where(following, following, held))
        free = options > 1
        views = self._positions.take(choice[free])
        views["hand"] = held[free]
        rows = np.where(free, free.cumsum() - 1, -1)[places].reshape(len(self.cards), len(hands))
        return views, self.cards[choice[free]], options[free], rows

    def likelihoods(self, hands: Array, habits: Habits, rng: np.random.Generator) -> Array:
        """[choices, deals]: the chance of each card, had its seat held what the deal says."""
        views, cards, options, rows = self.met_in(hands)
        likelihoods: Array = np.append(habits.chances(views, cards, options, rng), 1)[rows]
        return likelihoods

    def ratings(self, hands: Array, likelihoods: Array) -> Array:
        """Of each seat's holdings, from the `likelihoods` of `hands`."""
        return rate_holdings(hands, likelihoods, self._seats, self.cards, self._positions["public"]["led"].copy())
