"""Checks on plain arguments, so that the same mistake reads the same everywhere."""

import operator
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import numpy as np

from mattazza_env.errors import OptionError

T = TypeVar("T")


def as_integer(value: Any) -> int | None:
    """A Python or NumPy integer, 0-d integer array or scalar integer tensor as an int; None for all else."""
    if type(value) is int:
        return value
    if isinstance(value, np.integer):
        return int(value)
    if getattr(value, "ndim", 0) != 0:
        return None
    try:
        index = operator.index(value)
    except TypeError:
        return None
    # Booleans, and boolean tensors, pass for integers in `operator.index`.
    return None if isinstance(value.item() if hasattr(value, "item") else value, bool) else index


def check_integer(name: str, value: object, low: int, high: int | None = None) -> int:
    """`value` as an int from `low` to `high`, inclusive."""
    number = as_integer(value)
    if number is None or number < low or (high is not None and number > high):
        wanted = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
        raise OptionError(f"{name} must be a whole number {wanted}, not {value!r}")
    return number


def check_count(name: str, value: object, low: int, high: int | None = None) -> int:
    """As `check_integer`, but 1e6 will do too: that is how people write a million."""
    return check_integer(name, int(value) if isinstance(value, float) and value.is_integer() else value, low, high)


def check_choice(name: str, value: T, choices: Collection[str]) -> T:
    if not isinstance(value, str) or value not in choices:
        raise OptionError(f"{name} must be {listing([repr(choice) for choice in choices], 'or')}, not {value!r}")
    return value


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise OptionError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_callback(name: str, value: Callable[..., object] | None) -> Callable[..., object]:
    """One that does nothing stands for None."""
    if value is not None and not callable(value):
        raise OptionError(f"{name} must be a function, not {value!r}")
    return value or (lambda *_: None)


def check_seat(seat: object, name: str = "seat") -> int:
    return check_integer(name, seat, 0, 3)


def listing(items: Collection[object], conjunction: str = "and") -> str:
    """Items as a phrase: "5H, 6H or KH"."""
    words = [str(item) for item in items]
    return f"{', '.join(words[:-1])} {conjunction} {words[-1]}" if len(words) > 1 else "".join(words)


def check_version(what: object, found: int, newest: int, error: Callable[[str], Exception]) -> None:
    """Refuse what a later release wrote. Older versions are for the format's reader to bring up to date."""
    if found > newest:
        raise error(f"{what} has format version {found}, and this release reads up to {newest}: upgrade Mattazza")
