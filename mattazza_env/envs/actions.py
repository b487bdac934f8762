"""Checking a batch of actions before any kernel sees it."""

from typing import Any

import numpy as np

from mattazza_env.engine.layout import Array
from mattazza_env.errors import CardError


def check_actions(actions: Any, count: int) -> Array:
    """Actions from a list, an array or a tensor, as int64[count], each from 0 to 39."""
    if hasattr(actions, "detach"):
        actions = actions.detach().cpu()
    try:
        array = np.asarray(actions)
    except (TypeError, ValueError) as error:
        raise CardError(f"actions must be an array of {count} integers: {error}") from None
    if array.shape != (count,):
        raise CardError(f"actions must have shape ({count},), one for each table, not {array.shape}")
    # NumPy reads [True, 5] as integers.
    hides_booleans = isinstance(actions, list | tuple) and not {bool, np.bool_}.isdisjoint(map(type, actions))
    if array.dtype.kind not in "iu" or hides_booleans:
        raise CardError(f"actions must be integers, not {'bool' if hides_booleans else array.dtype}")
    cards = array if array.dtype == np.int64 and array.flags.carray else array.astype(np.int64)
    if count and cards.view(np.uint64).max() >= 40:  # as unsigned, a negative number is huge
        row = int(np.argmax(cards.view(np.uint64) >= 40))
        raise CardError(f"table {row}: {array[row]} is not a card's number: that is an integer from 0 to 39")
    return cards
