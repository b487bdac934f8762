"""Dataclasses from JSON, with every field's type checked."""

import dataclasses
import functools
import math
import reprlib
import types
import typing
from typing import Any, TypeVar

T = TypeVar("T")

_hints = functools.cache(typing.get_type_hints)


def from_plain(kind: type[T], value: object) -> T:
    """The reverse of `dataclasses.asdict`. A ValueError names the field that does not fit."""
    return typing.cast(T, _read(kind, value, kind.__name__.lower()))


def _read(kind: Any, value: Any, where: str) -> Any:
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any:
        return value
    if origin is types.UnionType:  # always `X | None`
        return None if value is None else _read(parts[0], value, where)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind) and isinstance(value, dict):
        hints = _hints(kind)
        return kind(**{name: _read(hints[name], value.get(name), f"{where}.{name}") for name in hints})
    if origin is tuple and isinstance(value, list | tuple) and (parts[1] is ... or len(parts) == len(value)):
        return tuple(_read(parts[0], item, f"{where}[{place}]") for place, item in enumerate(value))
    if origin is dict and isinstance(value, dict):
        return {key: _read(parts[1], item, f"{where}.{key}") for key, item in value.items()}
    if kind is float and type(value) in (int, float) and abs(value) < 1e300 and math.isfinite(value):
        return float(value)
    if kind is not float and type(value) is kind:
        return value
    raise ValueError(f"{where} is missing" if value is None else f"{where} cannot be {reprlib.repr(value)}")
