"""Guessed deals, weighted by how well they explain the cards that the others have chosen this round.

Most uniform deals explain them badly, and finding that out costs a call of the player for each card. But a choice
depends most on the holding in its own suit. So a pilot batch rates each seat's holdings in each suit, those ratings
pick the promising deals out of many, and the exact likelihood corrects their weights (importance sampling).
"""

from typing import NamedTuple

import numpy as np

from mattazza_env.engine.layout import ONE_SUIT, VIEW, Array
from mattazza_env.engine.tables import open_view, show_in_view
from mattazza_env.search.guide import Guide
from mattazza_env.search.kernels import guess_deals
from mattazza_env.view import Views

_SURPRISE = 0.03
"""The chance of a uniformly random card, so that an opponent who plays otherwise than the guide rules no deal out."""
_PILOT_SHARE = 0.4
_CANDIDATES_A_DEAL = 40
_LISTED_A_DEAL = 10
"""An endgame's deals are all listed, even well over the budget: they share few hands, each of which is judged once."""
_PRIOR_DEALS = 0.5
"""A holding's rating starts from this many imaginary deals of average likelihood."""


class Deals(NamedTuple):
    hands: Array
    """int64[deals, 4], in random order."""
    weights: Array
    """They sum to 1."""
    complete: bool
    """Whether these are all the deals that fit the view."""

    def softened(self) -> "Deals":
        """A few sampled deals hold most of the weight. Square roots trade bias for less noise, to choose a card."""
        roots = np.sqrt(self.weights)
        return self if self.complete else self._replace(weights=roots / roots.sum())


def uniform_deals(view: Array, budget: int, rng: np.random.Generator) -> Deals:
    hands, total = _uniform(view, budget, rng)
    return Deals(hands, np.full(len(hands), 1 / len(hands)), total <= budget)


def weighted_deals(
    view: Array, guide: Guide, budget: int, rng: np.random.Generator, doubt: float = 0, listed: int = _LISTED_A_DEAL
) -> Deals:
    """For an array of one view: at most `budget` deals, or all if they are at most `listed` times as many.

    With `doubt`, the others are taken to play every legal card at least about that share as often as `random` does.
    """
    hands, total = _uniform(view, budget * _CANDIDATES_A_DEAL, rng)
    choices = _Choices(view, guide, rng, doubt)
    complete = total <= budget * listed
    if complete or not len(choices.cards):
        hands = hands if complete else hands[:budget]
        weights = choices.likelihoods(hands).prod(axis=0)
    else:
        pilot = hands[: max(round(budget * _PILOT_SHARE), 1)]
        promise = choices.promise(pilot, hands)
        kept, shares = thin(promise, budget, rng)
        hands = hands[kept]
        weights = choices.likelihoods(hands).prod(axis=0) / promise[kept] * shares
    return Deals(hands, weights / weights.sum(), complete)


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


class _Choices:
    """The cards that the other seats have played this round, each with the position before it."""

    def __init__(self, view: Array, guide: Guide, rng: np.random.Generator, doubt: float) -> None:
        self._guide, self._rng, self._doubt = guide, rng, doubt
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

    def likelihoods(self, hands: Array) -> Array:
        """[choices, deals]: the chance of each card, had its seat held what the deal says."""
        if not len(self.cards):
            return np.ones((0, len(hands)))
        held = hands.T[self._seats] | self._played_since[:, None]
        keys, places = np.unique(held | np.arange(len(held))[:, None] << 40, return_inverse=True)
        choice, held = keys >> 40, keys & (1 << 40) - 1
        following = held & self._positions["public"]["led"][choice]
        options = np.bitwise_count(np.where(following, following, held))
        free = np.flatnonzero(options > 1)
        chances = np.ones(len(keys))
        if len(free):
            views = self._positions.take(choice[free])
            views["hand"] = held[free]
            habits = self._guide.chances(Views(views), self._rng)
            if self._doubt:
                habits = np.maximum(habits, (habits > 0) * (self._doubt / options[free])[:, None])
                habits /= habits.sum(axis=1, keepdims=True)
            likely = habits[np.arange(len(free)), self.cards[choice[free]]]
            chances[free] = (1 - _SURPRISE) * likely + _SURPRISE / options[free]
        return chances[places].reshape(len(self.cards), len(hands))

    def promise(self, pilot: Array, hands: Array) -> Array:
        """A cheap estimate of the likelihood of each of `hands`, from the exact ones of `pilot`."""
        likelihoods, promise = self.likelihoods(pilot), np.ones(len(hands))
        groups = 4 * self._seats + self.cards // 10
        for group in np.unique(groups).tolist():
            seat, suit = divmod(group, 4)
            exact = likelihoods[groups == group].prod(axis=0)
            seen, wanted = (deals[:, seat] >> 10 * suit & ONE_SUIT for deals in (pilot, hands))
            sums, counts = (np.bincount(seen, each, ONE_SUIT + 1) for each in (exact / exact.mean(), None))
            promise *= ((sums + _PRIOR_DEALS) / (counts + _PRIOR_DEALS))[wanted]
        return promise
