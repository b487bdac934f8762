"""A suit network for play alone: from observations to logits in one kernel, which needs neither torch nor the GIL.

Each row is summed in the same order whatever else is in its batch, so its logits depend on that row alone.
The last block runs only for the suits that have a legal card, with its `out` layer multiplied into the head. Of three
blocks, that saves a fifth of the work.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import nn

from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import Array
from mattazza_training.policy.compiled import trunk_kernels
from mattazza_training.policy.compiled.features import write_policy_features
from mattazza_training.policy.compiled.products import LANES, add_product
from mattazza_training.policy.compiled.trunk import MOST_WIDTH, trunk_parameters
from mattazza_training.policy.features import CARD_FEATURES, SUIT_FEATURES, TABLE_FEATURES
from mattazza_training.policy.model import ILLEGAL, LARGEST_LOGIT, Policy, has_hooks, is_as_built
from mattazza_training.policy.networks import SuitNetwork

_TILE = 28
"""Rows that go from features to logits while they are in the cache. With a power of two, `cards` would alias there."""
_CACHE_LINE = 64


class PackedNetwork:
    """A copy of a network's weights, laid out for the kernel. `is_of` says whether it is still up to date."""

    def __init__(self, policy: Policy, network: SuitNetwork) -> None:
        trunk, head = trunk_parameters(network.trunk), network.head
        self._modules, self._outline = list(policy.modules()), _outline(policy.modules())
        self._width, self._blocks = len(trunk[0]), len(network.trunk.blocks)
        self._live = [parameter.detach().numpy() for parameter in (*trunk, head.weight, head.bias)]
        self._copied = [each.tobytes() for each in self._live]
        *layers, out, weight, bias = (each.reshape(len(each), -1).T for each in self._live)
        self._trunk = _packed(np.vstack(layers))
        self._head = _packed(np.vstack([weight, np.zeros_like(weight), bias]))
        add_product(self._head[self._width : -1], np.ascontiguousarray(out), self._head[: self._width])

    @classmethod
    def of(cls, policy: Policy) -> "PackedNetwork | None":
        """None unless the policy is a suit network as we build it, which the kernels can take."""
        if not isinstance(network := policy.body, SuitNetwork) or not is_as_built(policy):
            return None
        plain = all(weight.is_cpu and weight.dtype == torch.float32 for weight in policy.parameters())
        fits = plain and len(network.trunk.suit.weight) <= MOST_WIDTH and not has_hooks(*policy.modules())
        return cls(policy, network) if fits else None

    def is_of(self, policy: Policy) -> bool:
        """It compares the weights themselves, since torch does not count a change made through `.data`."""
        same_layers = policy is self._modules[0] and _outline(self._modules) == self._outline
        same_weights = map(bytes.startswith, self._copied, (np.ascontiguousarray(each).data for each in self._live))
        return same_layers and not has_hooks(*self._modules) and all(same_weights)

    def logits(self, observations: Array, masks: Array) -> Array:
        """From int8[rows, 491] and int8[rows, 40], the float32[rows, 40] of `Policy.forward`."""
        logits = np.empty(masks.shape, np.float32)
        _logits(observations, masks, self._trunk, self._head, self._width, self._blocks, logits)
        return logits

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy could not see its network's memory, so it becomes None."""
        return type(None), ()


def _outline(modules: Iterable[nn.Module]) -> list[object]:
    """Which layers there are, and where their weights lie. It takes a tenth of the time of torch's own walks."""
    outline: list[object] = []
    for module in modules:
        parts = vars(module)
        outline += type(module), *parts["_modules"].values()
        outline += [weight.data_ptr() for weight in parts["_parameters"].values() if weight is not None]
    return outline


def _packed(matrix: Array) -> Array:
    """With its columns padded to whole vectors, in torch's memory, which starts on a cache line."""
    rows, columns = matrix.shape
    packed: Array = torch.zeros(rows, -(-columns // LANES) * LANES, dtype=torch.float32, device="cpu").numpy()
    packed[:, :columns] = matrix
    return packed


@inline
def _room(size: int) -> Array:
    """float32[size], from the start of a cache line."""
    room = np.empty(size + _CACHE_LINE // 4, np.float32)
    start = -np.int64(room.ctypes.data) % _CACHE_LINE // 4
    return room[start : start + size]


@kernel
def _logits(
    observations: Array, masks: Array, trunk: Array, head: Array, width: int, blocks: int, logits: Array
) -> None:
    """`trunk` ends with the last block's `own`, `pooled` and bias. `head` reads that block's input, then its hidden."""
    units, most = trunk.shape[1], 4 * _TILE
    suits, table = np.empty((4, _TILE, SUIT_FEATURES), np.float32), np.empty((_TILE, TABLE_FEATURES), np.float32)
    cards, outputs = np.empty((CARD_FEATURES, 4, 10, _TILE), np.float32), np.empty((most, head.shape[1]), np.float32)
    kept = _room((2 * blocks - 1) * most * units).reshape(2 * blocks - 1, 4, _TILE, units)
    scratch = _room(2 * _TILE * units).reshape(2, _TILE, units)
    inputs, hidden = _room(most * units).reshape(most, units), _room(most * units).reshape(most, units)
    playable = np.empty((most, 2), np.int64)
    logits[:] = ILLEGAL
    for start in range(0, len(observations), _TILE):
        rows = min(_TILE, len(observations) - start)
        write_policy_features(observations[start : start + rows], suits, table, cards)
        trunk_kernels.forward(suits, table[:rows], trunk, width, kept, scratch, kept[-1])  # all but the last block
        size = _find_playable(masks[start : start + rows], playable)
        _last_block(kept[-1], rows, trunk[-2 * width - 1 :], playable[:size], scratch, inputs[:size], hidden[:size])
        for place in range(size):
            _copy(outputs[place], head[-1])
        add_product(outputs[:size], inputs, head[:width])
        add_product(outputs[:size], hidden, head[width:-1])
        for place in range(size):
            row, suit = playable[place, 0], playable[place, 1]
            for strength in range(10):
                card = 10 * suit + strength
                if masks[start + row, card]:
                    logits[start + row, card] = _card_logit(outputs[place], cards[:, suit, strength, row], strength)


@inline
def _copy(target: Array, source: Array) -> None:
    for unit in range(len(target)):
        target[unit] = source[unit]


@kernel
def _find_playable(masks: Array, playable: Array) -> int:
    """Lists the row and suit wherever there is a legal card, and returns how many there are."""
    size = 0
    for row in range(len(masks)):
        for suit in range(4):
            legal = 0
            for strength in range(10):
                legal |= masks[row, 10 * suit + strength]
            playable[size, 0], playable[size, 1] = row, suit
            size += legal != 0
    return size


@kernel
def _last_block(
    encoded: Array, rows: int, weights: Array, playable: Array, scratch: Array, inputs: Array, hidden: Array
) -> None:
    """Fills the block's `inputs` and its `hidden` layer, with a row for each of `playable`."""
    width, mean, shared = len(weights) // 2, scratch[0, :rows], scratch[1, :rows]
    trunk_kernels.sum_suits(mean, encoded, np.int64(0), np.float32(0.5))
    trunk_kernels.linear(shared, mean, weights[width:-1], weights[-1])
    for place in range(len(playable)):
        _copy(inputs[place], encoded[playable[place, 1], playable[place, 0]])
        _copy(hidden[place], shared[playable[place, 0]])
    add_product(hidden, inputs, weights[:width])
    trunk_kernels.relu(hidden)


@inline
def _card_logit(outputs: Array, features: Array, strength: int) -> np.float32:
    """NaN stays NaN, so that the player notices it."""
    score = np.float32(0)
    for feature in range(CARD_FEATURES):
        score += outputs[10 + feature] * features[feature]
    score += outputs[strength]
    return np.float32(np.copysign(LARGEST_LOGIT, score)) if abs(score) > LARGEST_LOGIT else score
