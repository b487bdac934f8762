"""Playing cards out in guessed deals. Every seat plays its guide's best card, from its own view."""

import functools

import numpy as np

from mattazza_env.engine.episodes import win_chances
from mattazza_env.engine.layout import Array
from mattazza_env.search.habits import Habits
from mattazza_env.search.rollouts import WHOLE_ROUND as WHOLE_ROUND
from mattazza_env.search.rollouts import determinized_tables, rollout

DEPTH = 12
"""The decisions that a search plays before a guide that can foresee the round's end is asked to."""


def play_out(view: Array, hands: Array, cards: Array, habits: Habits, depth: int, rng: np.random.Generator) -> Array:
    """[cards, deals]: the viewer's chance of winning the match after each card in each deal.

    A guide that can foresee a round's end is asked to, after `depth` more decisions.
    """
    public, seat, guide = view["public"][0], view["seat"][0], habits.guides[0]
    chances = win_chances(int(public["out_at"]))[..., seat]
    tables, rows = _play(view, hands, cards, habits, depth if guide.foresees else WHOLE_ROUND, rng)
    values: Array = chances[*tables["public"]["game_points"].T]
    if len(rows):
        values[rows] = chances[tuple(public["game_points"])] + guide.foresee(tables.take(rows))[:, seat]
    return values.reshape(len(cards), len(hands))


def finish(view: Array, hands: Array, cards: Array, habits: Habits, rng: np.random.Generator, to_end: bool) -> Array:
    endings: Array = _play(view, hands, cards, habits, WHOLE_ROUND, rng, to_end)[0]["public"]
    return endings.reshape(len(cards), len(hands))


def _play(
    view: Array, hands: Array, cards: Array, habits: Habits, depth: int, rng: np.random.Generator, to_end: bool = False
) -> tuple[Array, Array]:
    tables, cast = determinized_tables(view, hands, len(cards)), habits.cast(len(hands), rng)
    cast[:, view["seat"][0]] = 0
    policies = [functools.partial(guide.cards, rng=rng) for guide in habits.guides]
    seating = np.tile(cast, (len(cards), 1))
    return tables, rollout(tables, cards.repeat(len(hands)), policies, seating, depth, to_end=to_end)
