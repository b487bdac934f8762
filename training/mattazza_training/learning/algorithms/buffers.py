"""Bounded stores of decisions. Each rank has its own."""

import numpy as np
import torch

from mattazza_env.engine.layout import Array
from mattazza_training.learning.algorithms.decisions import Decisions, Store


class _Buffer(Store):
    def __init__(self, capacity: int, device: torch.device) -> None:
        self._seen = torch.zeros((), dtype=torch.int64)
        super().__init__(capacity, device, seen=self._seen)

    def _draw(self, rows: int, rng: np.random.Generator) -> Array:
        """Places, uniformly and with replacement. An empty buffer gives none."""
        filled = min(int(self._seen), self._capacity)
        return rng.integers(max(filled, 1), size=rows if filled else 0)


class Replay(_Buffer):
    """The newest decisions. The oldest go first, so a row never outlives the next, and no observation is kept twice."""

    def add(self, decisions: Decisions) -> None:
        """`decisions` must be whole sequences, as `OpenRounds` gives them."""
        kept = np.arange(decisions.rows)[-self._capacity :]
        self._put((int(self._seen) + kept) % self._capacity, decisions.take(kept))
        self._seen.add_(decisions.rows)

    def sample(self, rows: int, rng: np.random.Generator) -> tuple[Decisions, Decisions]:
        """Decisions, and the same seats' next ones. After a `last` decision comes a row that means nothing."""
        places = self._draw(rows, rng)
        return self._held.take(places), self._held.take((places + 1) % self._capacity)


class Reservoir(_Buffer):
    """A uniform sample of all the decisions ever added (Algorithm R in Vitter, 1985)."""

    def add(self, decisions: Decisions, rng: np.random.Generator) -> None:
        numbers = int(self._seen) + np.arange(decisions.rows)
        places = np.where(numbers < self._capacity, numbers, rng.integers(numbers + 1))
        newest_first = np.flatnonzero(places < self._capacity)[::-1]
        taken, first = np.unique(places[newest_first], return_index=True)  # of two for one place, the later wins
        self._put(taken, decisions.take(newest_first[first]))
        self._seen.add_(decisions.rows)

    def sample(self, rows: int, rng: np.random.Generator) -> Decisions:
        return self._held.take(self._draw(rows, rng))
