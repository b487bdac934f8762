"""Counter-based random numbers: each is a hash of a key and a counter, so none depends on earlier draws."""

from typing import Any, TypeAlias

import numpy as np

from mattazza_env.engine.intrinsics import count, nth_lowest
from mattazza_env.engine.jit import inline

Key: TypeAlias = Any
"""A uint64. Numba turns arithmetic between that and a signed integer into a float, so only `draw` does any."""


@inline
def draw(key: Key, counter: int) -> Key:
    """The `counter`-th number of SplitMix64 from `key`. It serves as random bits, or as the key of a new stream."""
    bits = np.uint64(key) + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inline
def below(bits: Key, limit: int) -> int:
    """A number from 0 to `limit` - 1. It is uniform to within `limit` parts in 2**32."""
    return int(np.int64(bits >> np.uint64(32)) * limit >> 32)


@inline
def random_card(cards: int, bits: Key) -> int:
    """A uniformly chosen card of a bitboard that is not empty."""
    return nth_lowest(cards, below(bits, count(cards)))
