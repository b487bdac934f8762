"""A suit network for inference: one kernel from observations to logits, which needs neither torch nor the GIL.

In a trained network most ReLU outputs are zero, but the residual stream, which sums them, is dense. So the stream is
never computed. It is a linear function of the ReLU layers so far, and each layer that reads the stream reads those
instead, through weights that are multiplied together beforehand. Every product can then skip its zeros, which leaves
a third of the work. The last block and the head run only for the suits that have a legal card.

Each row is summed in the same order whatever else is in its batch, so its logits depend on that row alone.
"""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from mattazza_env.engine.intrinsics import lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ONE_SUIT, Array
from mattazza_training.policy.compiled.features import card_features, cards_at, write_suit_features
from mattazza_training.policy.compiled.products import Sparse, add_sparse_product, list_nonzeros, padded
from mattazza_training.policy.features import SUIT_FEATURES, TABLE_FEATURES
from mattazza_training.policy.model import ILLEGAL, LARGEST_LOGIT
from mattazza_training.policy.networks import SuitNetwork

_TILE = 32
"""Rows that go from features to logits while they are in the cache."""
_MOST_WIDTH, _MOST_BLOCKS = 256, 8
"""A `Sparse` has no more columns, and the work grows with the square of the blocks."""
_SUIT_COLUMNS, _TABLE_COLUMNS = padded(SUIT_FEATURES), padded(TABLE_FEATURES)
_CACHE_LINE = 64


class CompiledNetwork:
    """A snapshot of a network's weights, laid out for the kernel."""

    def __init__(self, network: SuitNetwork) -> None:
        trunk, blocks = network.trunk, list(cast(Any, network.trunk.blocks))
        # What each ReLU layer adds to the residual stream: the first layer itself, and then each block through `out`.
        first = _matrix(trunk.suit)
        stream = torch.stack([torch.eye(first.shape[1]).to(first), *(_matrix(block.out) for block in blocks)])
        weights = (
            first,
            _matrix(trunk.table),
            torch.stack([stream[:-1] @ _matrix(block.own) for block in blocks]),
            torch.stack([stream[:-1] @ _matrix(block.pooled) / 2 for block in blocks]),
            torch.stack([trunk.table.bias, *(block.pooled.bias for block in blocks)]),
            stream @ _matrix(network.head),
            network.head.bias,
        )
        # They stay tensors because torch's memory starts on a cache line, also after unpickling.
        self._weights = [_with_padding(each.detach().float()) for each in weights]

    @staticmethod
    def fits(network: SuitNetwork) -> bool:
        weight = network.trunk.suit.weight
        return weight.is_cpu and len(weight) <= _MOST_WIDTH and len(network.trunk.blocks) <= _MOST_BLOCKS

    def logits(self, observations: Array, masks: Array) -> Array:
        """From int8[rows, 491] and int8[rows, 40], the float32[rows, 40] of `Policy.forward`."""
        logits = np.empty(masks.shape, np.float32)
        _forward(observations, masks, tuple(each.numpy() for each in self._weights), logits)
        return logits


def _matrix(layer: torch.nn.Linear) -> Tensor:
    """[inputs, outputs], in float64 so that multiplying weights together adds no rounding error."""
    return layer.weight.detach().double().T


def _with_padding(weights: Tensor) -> Tensor:
    out = weights.new_zeros(*weights.shape[:-1], padded(weights.shape[-1]))
    out[..., : weights.shape[-1]] = weights
    return out


@kernel
def _forward(observations: Array, masks: Array, weights: tuple[Array, ...], logits: Array) -> None:
    """`own` and `pooled` are [block, ReLU layer, input, output], `biases` [ReLU layer, output], and `head` likewise.

    A matrix with a row for each suit has observation `row`'s at `4 * row + suit`.
    """
    of_suits, of_table, own, pooled, biases, head, head_bias = weights
    (layers, units), tile = biases.shape, max(min(_TILE, len(observations)), 1)
    suits, table = _new_sparse(4 * tile, _SUIT_COLUMNS), _new_sparse(tile, _TABLE_COLUMNS)
    suits.values.fill(0)  # for the padding
    table.values.fill(0)
    hidden = [_new_sparse(4 * tile, units) for _ in range(layers)]
    summed = [_new_sparse(tile, units) for _ in range(layers - 1)]
    shared, outputs = _new_matrix(tile, units), _new_matrix(4 * tile, len(head_bias))
    numbers, legal, boards = np.arange(4 * tile), np.empty(4 * tile, np.int64), np.empty((tile, 4, 3), np.int64)
    logits[:] = ILLEGAL
    for start in range(0, len(observations), tile):
        size = min(tile, len(observations) - start)
        rows, every_suit = numbers[:size], numbers[: 4 * size]
        write_suit_features(observations[start : start + size], suits.values.reshape(tile, 4, -1), table.values, boards)
        list_nonzeros(suits, every_suit)
        list_nonzeros(table, rows)
        for row in every_suit:
            legal[row] = cards_at(masks, start + row // 4, 0) >> 10 * (row % 4) & ONE_SUIT
        playable = np.flatnonzero(legal[: 4 * size])

        for layer in range(layers):
            # hidden[layer] = relu(each suit's own term + a term that the four suits share)
            needed = playable if layer == layers - 1 else every_suit
            _fill(shared, biases[layer], rows)
            if layer == 0:
                add_sparse_product(shared, table, of_table, rows)
            for source in range(layer):
                add_sparse_product(shared, summed[source], pooled[layer - 1, source], rows)
            _share(hidden[layer].values, shared, needed)
            if layer == 0:
                add_sparse_product(hidden[0].values, suits, of_suits, needed)
            for source in range(layer):
                add_sparse_product(hidden[layer].values, hidden[source], own[layer - 1, source], needed)
            _relu(hidden[layer].values, needed)
            list_nonzeros(hidden[layer], needed)
            if layer < layers - 1:
                _sum_suits(summed[layer].values, hidden[layer].values, rows)
                list_nonzeros(summed[layer], rows)

        _fill(outputs, head_bias, playable)
        for source in range(layers):
            add_sparse_product(outputs, hidden[source], head[source], playable)
        _write_logits(outputs, boards, legal, playable, logits[start:])


@inline
def _new_matrix(rows: int, columns: int) -> Array:
    """Uninitialised float32, from the start of a cache line."""
    room = np.empty(rows * columns + _CACHE_LINE // 4, np.float32)
    start = -np.int64(room.ctypes.data) % _CACHE_LINE // 4
    return room[start : start + rows * columns].reshape(rows, columns)


@kernel
def _new_sparse(rows: int, columns: int) -> Sparse:
    return Sparse(_new_matrix(rows, columns), np.empty((rows, columns), np.uint8), np.empty(rows, np.int64))


@kernel
def _fill(target: Array, bias: Array, rows: Array) -> None:
    for row in rows:
        for unit in range(len(bias)):
            target[row, unit] = bias[unit]


@kernel
def _share(by_suit: Array, by_row: Array, rows: Array) -> None:
    for row in rows:
        for unit in range(by_suit.shape[1]):
            by_suit[row, unit] = by_row[row >> 2, unit]


@kernel
def _relu(target: Array, rows: Array) -> None:
    for row in rows:
        for unit in range(target.shape[1]):
            target[row, unit] *= np.float32(target[row, unit] > 0)  # a conditional store would be slow on some CPUs


@kernel
def _sum_suits(by_row: Array, by_suit: Array, rows: Array) -> None:
    for row in rows:
        for unit in range(by_row.shape[1]):
            pair = by_suit[4 * row, unit] + by_suit[4 * row + 1, unit]
            by_row[row, unit] = pair + by_suit[4 * row + 2, unit] + by_suit[4 * row + 3, unit]


@kernel
def _write_logits(outputs: Array, boards: Array, legal: Array, rows: Array, logits: Array) -> None:
    """`CardHead`'s sum, for each legal card. NaN stays NaN, so that the player notices it."""
    for row in rows:
        rest, (hand, unseen, winning) = legal[row], boards[row // 4, row % 4]
        while rest:
            strength, rest = lowest(rest), rest & rest - 1
            score = outputs[row, strength]
            for feature, value in enumerate(card_features(hand, unseen, winning, strength)):
                score += outputs[row, 10 + feature] * value
            clipped = np.copysign(LARGEST_LOGIT, score) if abs(score) > LARGEST_LOGIT else score
            logits[row // 4, 10 * (row % 4) + strength] = clipped
