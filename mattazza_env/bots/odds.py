"""The chance that a card holds a trick, as a card player reckons it from the cards that are still out."""

import itertools
import math

import numpy as np

from mattazza_env.engine.compiling.jit import inline
from mattazza_env.engine.layout import Array

EAGERNESS = 0.6
"""How often a seat with no trick overtakes when it could duck. The others always duck when they can."""


def _chance_of_holding(holders: int, followers: int, trickless: int) -> Array:
    """[lower, higher]: the chance that no follower overtakes, with that many cards of the suit below and above.

    Each of those cards is with any of the `holders`. A follower ducks unless it has no lower card and a higher one,
    which is 1 - [no lower] + [no lower, no higher]. Multiplying that out over the followers leaves only simple terms.
    """
    ducking = [(1.0, 0, 0), (-1.0, 1, 0), (1.0, 1, 1)]
    eager = [((1 - EAGERNESS) * weight, *lacks) for weight, *lacks in ducking] + [(EAGERNESS, 0, 1)]
    lower, higher = np.ogrid[:10, :10]
    chance = np.zeros((10, 10))
    for terms in itertools.product(*[eager] * trickless, *[ducking] * (followers - trickless)):
        no_lower, no_higher = (sum(term[part] for term in terms) / max(holders, 1) for part in (1, 2))
        chance += math.prod(term[0] for term in terms) * (1 - no_lower) ** lower * (1 - no_higher) ** higher
    return chance


def _all_chances() -> Array:
    chances = np.zeros((4, 4, 4, 10, 10))
    for trickless, followers, holders in itertools.combinations_with_replacement(range(4), 3):
        chances[holders, followers, trickless] = _chance_of_holding(holders, followers, trickless)
    # Whole 2**-12ths, so that the last bit of a power cannot make the bot differ between machines.
    return (np.round(chances * 4096 + 1e-6) / 4096).astype(np.float32)


_HOLDS = _all_chances()
_LACKS = np.array([[math.prod([1 - 1 / max(holders, 1)] * cards) for cards in range(10)] for holders in range(4)])


@inline
def holding_chance(holders: int, followers: int, trickless: int, lower: int, higher: int) -> float:
    """Of the `holders` of the suit, `followers` are still to play, and `trickless` of those want a trick."""
    return float(_HOLDS[holders, followers, trickless, lower, higher])


@inline
def void_chance(holders: int, cards: int) -> float:
    """The chance that a given one of the `holders` has none of the suit's `cards`."""
    return float(_LACKS[holders, cards])
