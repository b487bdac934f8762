"""Checks of what goes into and comes out of a player."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mattazza_env.engine.intrinsics import lowest
from mattazza_env.engine.jit import kernel
from mattazza_env.engine.layout import Array
from mattazza_env.engine.play import legal_cards
from mattazza_env.errors import CardError, IllegalMoveError, OptionError, PlayerError
from mattazza_env.observation.encodings import CARDS, Encoding
from mattazza_env.view import Views, engine_array

ROUNDING = 1e-4
"""By how much a player's probability may exceed 1."""


class RowError(PlayerError):
    """A player's fault at one view of a batch."""

    row: int = 0

    def at(self, row: int) -> "RowError":
        self.row = row
        return self


class AnswerError(RowError):
    """Raised by an adapter that asks view by view, and so knows the row. The message follows the player's name."""

    def __init__(self, message: str, views: object = None) -> None:
        super().__init__(message)
        self.views = views


class UnreadableError(AnswerError):
    """An answer that is not a card. `cards` has the answers so far, with None for such, so that none is asked again."""

    def __init__(self, message: str, views: object = None, cards: Sequence[int | None] = (None,)) -> None:
        super().__init__(message, views)
        self.cards, self.row = cards, cards.index(None)


def check_batch(views: Views, seeds: Array) -> Array:
    """Check the arguments of `choose_batch`, and return the views as kernels take them."""
    if not isinstance(views, Views):
        raise OptionError(f"views must be a Views, such as Views.of([view]) gives, not a {type(views).__name__}")
    if not isinstance(seeds, np.ndarray) or seeds.dtype != np.uint64 or seeds.shape != (len(views),):
        raise OptionError(f"seeds must be a uint64 array of shape ({len(views)},), one for each view")
    if (row := _first_waiting(engine_array(views))) >= 0:
        raise IllegalMoveError(f"seat {views[row].seat} has no card to choose: it is not its turn")
    return engine_array(views)


@kernel
def _first_waiting(views: Array) -> int:
    for row in range(len(views)):
        if views[row].seat != views[row].public.turn or not views[row].hand:
            return row
    return -1


@kernel
def first_illegal(views: Array, cards: Array) -> int:
    """The first row whose card, from 0 to 39, may not be played; -1 if there is none."""
    for row in range(len(views)):
        if not legal_cards(views[row].public, views[row].hand) >> cards[row] & 1:
            return row
    return -1


@kernel
def first_bad_preference(views: Array, preferences: Array) -> int:
    """The first row in which a legal card's preference is not from 0 to 1; -1 if there is none."""
    for row in range(len(views)):
        legal = legal_cards(views[row].public, views[row].hand)
        while legal:
            if not 0 <= preferences[row, lowest(legal)] <= 1 + ROUNDING:
                return row
            legal &= legal - 1
    return -1


@kernel
def _first_out_of_range(numbers: Array, stop: int) -> int:
    for row, number in enumerate(numbers):
        if not 0 <= number < stop:
            return row
    return -1


def as_array(answer: Any) -> Array:
    """A list, an array or a tensor as an array. Lists of uneven lengths give an array of objects."""
    if hasattr(answer, "detach"):
        answer = answer.detach().cpu()
        answer = answer.float() if answer.is_floating_point() else answer  # NumPy has no bfloat16
    try:
        return np.asarray(answer)
    except (TypeError, ValueError):
        return np.fromiter(answer, object)


def check_actions(actions: Any, count: int, encoding: Encoding = CARDS) -> Array:
    """Actions from a list, an array or a tensor, as int64[count], each within the encoding's range."""
    array = as_array(actions)
    if array.shape != (count,):
        raise CardError(f"actions must have shape ({count},), one for each table, not {array.shape}")
    # NumPy reads [True, 5] as integers.
    hides_booleans = isinstance(actions, list | tuple) and not {bool, np.bool_}.isdisjoint(map(type, actions))
    if array.dtype.kind not in "iu" or hides_booleans:
        raise CardError(f"actions must be integers, not {'bool' if hides_booleans else array.dtype}")
    numbers = array if array.dtype == np.int64 and array.flags.carray else array.astype(np.int64)
    if (row := _first_out_of_range(numbers, encoding.actions)) >= 0:
        encoding.check_action(int(array[row]), f"table {row}: ")
    return numbers
