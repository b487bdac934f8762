"""Each table's `np_random` and `np_random_seed`, and the deals that follow from them."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from mattazza_env.errors import OptionError
from mattazza_env.support.checks import check_integer
from mattazza_env.support.seeds import derive_seed, fold_seed

UNKNOWN_SEED = -1
"""Gymnasium's `np_random_seed` for a generator that was assigned."""


class Seeding:
    """A seed fixes all of a table's episodes. A generator that was assigned gives a new seed for each."""

    def __init__(self) -> None:
        self.seeds: dict[int, int] = {}
        self.assigned: dict[int, np.random.Generator] = {}
        self._made: dict[int, np.random.Generator] = {}

    def assign(self, rows: Sequence[int], generators: Sequence[object]) -> None:
        self.assigned |= dict(zip(rows, map(_check_generator, generators), strict=True))

    def seed(self, row: int, first: int) -> int:
        """`first` is the seed of table 0, for the tables that were given none."""
        return UNKNOWN_SEED if row in self.assigned else self.seeds.get(row, first + row)

    def generator(self, row: int, first: int) -> np.random.Generator:
        if row not in self.assigned and row not in self._made:
            self._made[row] = np.random.default_rng(self.seed(row, first))
        return self.assigned.get(row) or self._made[row]

    @contextlib.contextmanager
    def dealing(self, rows: Sequence[int], seeds: Sequence[object], first: int) -> Iterator[dict[int, int]]:
        """The engine's seed for each of `rows` that starts anew. Nothing is taken in unless the block succeeds."""
        given = {
            row: first + row if seed is None else check_integer("seed", seed, 0)
            for row, seed in zip(rows, seeds, strict=True)
            if seed is not None or (row not in self.seeds and row not in self.assigned)
        }
        yield self.draw([row for row in rows if row not in given]) | {row: fold_seed(given[row]) for row in given}
        self.seeds |= given
        for row in given:
            self.assigned.pop(row, None)
            self._made.pop(row, None)

    def draw(self, rows: Sequence[int]) -> dict[int, int]:
        """The engine's seed for the next episode of those `rows` that have a generator."""
        drawn = {row: self.assigned[row].integers(2**63) for row in rows if row in self.assigned}
        return {row: derive_seed(int(number), "generator") for row, number in drawn.items()}


def _check_generator(generator: Any) -> np.random.Generator:
    if isinstance(generator, np.random.Generator | np.random.RandomState):
        with contextlib.suppress(TypeError):  # NumPy before 2.2 cannot wrap a RandomState
            return np.random.default_rng(generator)
    raise OptionError(f"np_random must be a Generator, as np.random.default_rng gives, not {generator!r}")
