"""One position, looked at closely enough to quote figures from.

To choose a card, a search may soften its weights and drop cards early. A study does neither: its figures tend to those
of all the deals that fit, whatever the budget, and their errors say how far off they may be.
"""

from collections.abc import Sequence

import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_env.search.belief import Deals, thin
from mattazza_env.search.evidence import Evidence as Evidence
from mattazza_env.search.guide import Guide
from mattazza_env.search.habits import Habits
from mattazza_env.search.playouts import DEPTH, WHOLE_ROUND, finish, play_out

_EXACT_CARDS = 80
"""Every deal is played to the end, which is exact, if that takes at most this many cards for each allowed deal."""


class Study:
    """Plays cards out in at most `most` of the deals, picked by weight. `view` is an array of one."""

    def __init__(self, view: Array, guide: Guide, deals: Deals, most: int, rng: np.random.Generator) -> None:
        self._view, self._habits, self._rng = view, Habits.of(guide), rng
        cards_left = 40 - int(view["public"]["plays"][0])
        self._exact = deals.complete and len(deals.hands) * cards_left <= most * _EXACT_CARDS
        rows, self.weights = thin(deals.weights, len(deals.hands) if self._exact else most, rng)
        self.hands = deals.hands[rows]

    def chances(self, cards: Sequence[int] | Array) -> Evidence:
        """Of winning the match, after each card."""
        depth = WHOLE_ROUND if self._exact else DEPTH
        return self.evidence(play_out(self._view, self.hands, np.array(cards), self._habits, depth, self._rng))

    def endings(self, cards: Sequence[int], *, to_end: bool = False) -> Array:
        """PUBLIC[cards, deals]: the round, scored, as soon as it is certain who loses it, or `to_end`."""
        return finish(self._view, self.hands, np.array(cards), self._habits, self._rng, to_end)

    def evidence(self, values: Array) -> Evidence:
        """For any figure [cards, deals] of these deals."""
        return Evidence(values, self.weights, self._exact)
