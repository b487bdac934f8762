"""Views in batches, which is how players are asked."""

from collections.abc import Iterable, Iterator
from typing import Any, SupportsIndex, overload

import numpy as np
from numpy.typing import DTypeLike

from mattazza_env import encoding
from mattazza_env.engine.layout import VIEW, Array
from mattazza_env.errors import OptionError
from mattazza_env.view import View


class Views:
    """Many views, each of its own table. Index or iterate for `View` objects, or take arrays with a row for each."""

    def __init__(self, array: Array) -> None:
        if not isinstance(array, np.ndarray) or array.dtype != VIEW:
            raise OptionError("make a batch of views with Views.of(views), not with the constructor")
        self._array = array

    @classmethod
    def of(cls, views: Iterable[View]) -> "Views":
        return cls(np.frombuffer(bytearray().join(view._data for view in views), VIEW))

    def __len__(self) -> int:
        return len(self._array)

    @overload
    def __getitem__(self, rows: SupportsIndex) -> View: ...  # type: ignore[overload-overlap]
    @overload
    def __getitem__(self, rows: slice | list[int] | Array) -> "Views": ...
    def __getitem__(self, rows: Any) -> "View | Views":
        """A number gives one view. A slice, a list of numbers or a boolean mask gives a batch."""
        chosen = self._array[rows]
        if chosen.dtype != VIEW or chosen.ndim > 1:
            raise IndexError(f"views are indexed by a number, a slice, a list of numbers or a mask, not {rows!r}")
        return Views(chosen.copy()) if chosen.ndim else View(chosen.tobytes())

    def __iter__(self) -> Iterator[View]:
        data, size = self._array.tobytes(), VIEW.itemsize
        return (View(data[start : start + size]) for start in range(0, len(data), size))

    def observations(self, dtype: DTypeLike = np.float32) -> Array:
        """[views, OBSERVATION_SIZE]"""
        out = np.empty((len(self), encoding.OBSERVATION_SIZE), encoding.check_dtype(dtype))
        encoding.write_observations(self._array, out)
        return out

    def action_masks(self) -> Array:
        """int8[views, 40]: 1 for each legal card."""
        out = np.empty((len(self), 40), np.int8)
        encoding.write_masks(self._array, out)
        return out

    def __repr__(self) -> str:
        return f"<Views of {len(self)} tables>"


def encode_observation(view: View, dtype: DTypeLike = np.float32) -> Array:
    """The observation that an environment gives for this view."""
    observation: Array = Views.of([view]).observations(dtype)[0]
    return observation
