"""Playing cards out in guessed deals. Every seat plays its guide's best card, from its own view."""

import numpy as np

from mattazza_env.engine.episodes import win_chances
from mattazza_env.engine.layout import TABLE, Array
from mattazza_env.engine.tables import take_views
from mattazza_env.search.habits import Habits
from mattazza_env.search.kernels import OPEN, lay_tables, play_on

WHOLE_ROUND = 40
DEPTH = 12
"""The decisions that a search plays before a guide that can foresee the round's end is asked to."""


def play_out(view: Array, hands: Array, cards: Array, habits: Habits, depth: int, rng: np.random.Generator) -> Array:
    """[cards, deals]: the viewer's chance of winning the match after each card in each deal.

    A guide that can foresee a round's end is asked to, after `depth` more decisions.
    """
    public, seat, guide = view["public"][0], view["seat"][0], habits.guides[0]
    chances = win_chances(int(public["out_at"]))[..., seat]
    tables, scoreboards = _play(view, hands, cards, habits, depth if guide.foresees else WHOLE_ROUND, rng)
    values: Array = chances.ravel()[scoreboards]
    if guide.foresees and len(rows := np.flatnonzero(scoreboards == OPEN)):
        values[rows] = chances[tuple(public["game_points"])] + guide.foresee(tables.take(rows))[:, seat]
    return values.reshape(len(cards), len(hands))


def finish(view: Array, hands: Array, cards: Array, habits: Habits, rng: np.random.Generator) -> Array:
    """PUBLIC[cards, deals]: the round after each card in each deal, scored as soon as it is certain who loses it."""
    endings: Array = _play(view, hands, cards, habits, WHOLE_ROUND, rng)[0]["public"]
    return endings.reshape(len(cards), len(hands))


def _play(
    view: Array, hands: Array, cards: Array, habits: Habits, decisions: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The tables, and the scoreboard that each has led to, or OPEN."""
    tables = np.zeros(len(cards) * len(hands), TABLE)
    lay_tables(view, np.tile(hands, (len(cards), 1)), tables)
    rows, scoreboards = np.arange(len(tables)), np.full(len(tables), OPEN)
    cast = habits.cast(len(hands), rng)
    cast[:, view["seat"][0]] = 0
    play_on(tables, rows, cards.repeat(len(hands)), scoreboards)
    for _ in range(decisions):
        if not len(rows := np.flatnonzero(scoreboards == OPEN)):
            break
        parts = cast[rows % len(hands), tables["public"]["turn"][rows]]
        for part, guide in enumerate(habits.guides):
            if len(own := rows[parts == part]):
                play_on(tables, own, guide.cards(take_views(tables, own), rng), scoreboards)
    return tables, scoreboards
