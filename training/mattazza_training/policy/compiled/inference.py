"""The suit networks for inference: one kernel from the engine's positions to outputs, with neither torch nor the GIL.

In a trained network most ReLU outputs are zero, but the residual stream, which sums them, is dense. So the stream is
never computed. It is a linear function of the ReLU layers so far, and each layer that reads the stream reads those
instead, through weights that are multiplied together beforehand. Every product can then skip its zeros, which leaves
a third of the work. A policy's last block and head run only for the suits that have a legal card.

Each row is summed in the same order whatever else is in its batch, so its outputs depend on that row alone.
A matrix with a row for each suit has position `row`'s at `4 * row + suit`.
"""

from typing import Any, NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from mattazza_env.engine.intrinsics import lowest
from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import ONE_SUIT, Array
from mattazza_env.engine.play import legal_cards
from mattazza_env.observation.cards import OBSERVATION_SIZE, write_observation
from mattazza_training.policy.compiled.features import (
    card_features,
    row_of_seat,
    write_critic_features,
    write_suit_features,
)
from mattazza_training.policy.compiled.products import Sparse, add_sparse_product, list_positives, padded
from mattazza_training.policy.model import ILLEGAL, LARGEST_LOGIT
from mattazza_training.policy.networks import Critic, SuitEncoder, SuitNetwork

_TILE = 64
"""Positions that go from features to outputs while they are in the cache."""
_MOST_WIDTH, _MOST_BLOCKS = 256, 8
"""A `Sparse` has no more columns, and the work grows with the square of the blocks."""
_CACHE_LINE = 64


def fits(trunk: SuitEncoder) -> bool:
    weight = trunk.suit.weight
    return weight.is_cpu and len(weight) <= _MOST_WIDTH and len(trunk.blocks) <= _MOST_BLOCKS


class _Snapshot:
    """A copy of a network's weights, as the arguments of its kernel."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.__setstate__([each.detach().float().numpy() for each in weights])

    def __getstate__(self) -> tuple[Array, ...]:
        return self._weights

    def __setstate__(self, weights: list[Array]) -> None:
        """Pad the outputs to whole vectors, in torch's memory, which starts on a cache line."""
        shapes = [(*each.shape[:-1], padded(each.shape[-1])) for each in weights]
        self._weights = tuple(torch.zeros(shape, dtype=torch.float32, device="cpu").numpy() for shape in shapes)
        for target, source in zip(self._weights, weights, strict=True):
            target[..., : source.shape[-1]] = source


class CompiledPolicy(_Snapshot):
    def __init__(self, network: SuitNetwork) -> None:
        trunk, stream = _fold(network.trunk)
        super().__init__([*trunk, stream @ _matrix(network.head), network.head.bias])

    def logits(self, views: Array) -> Array:
        """From an array of VIEW, the float32[views, 40] of `Policy.forward`."""
        return _logits(views, self._weights)


class CompiledCritic(_Snapshot):
    def __init__(self, critic: Critic) -> None:
        trunk, stream = _fold(critic.trunk)
        pooled = [stream @ _matrix(critic.pooled) / 2, _matrix(critic.table), critic.pooled.bias]
        super().__init__([*trunk, *pooled, _matrix(critic.head), critic.head.bias])

    def values(self, states: Array) -> Array:
        """From int8[states, 615], the float32[states, 4] of `Critic.forward`."""
        return _values(np.ascontiguousarray(states, np.int8), self._weights)


def _matrix(layer: nn.Linear) -> Tensor:
    """[inputs, outputs], in float64 so that multiplying weights together adds no rounding error."""
    return layer.weight.detach().double().T


def _fold(trunk: SuitEncoder) -> tuple[list[Tensor], Tensor]:
    """The weights of `_encode`, and the matrix by which each ReLU layer adds to the residual stream."""
    blocks, first = list(cast(Any, trunk.blocks)), _matrix(trunk.suit)
    identity = torch.eye(first.shape[1], dtype=first.dtype, device=first.device)
    stream = torch.stack([identity, *(_matrix(block.out) for block in blocks)])
    own = torch.stack([stream[:-1] @ _matrix(block.own) for block in blocks])
    pooled = torch.stack([stream[:-1] @ _matrix(block.pooled) / 2 for block in blocks])
    biases = torch.stack([trunk.table.bias, *(block.pooled.bias for block in blocks)])
    return [first, _matrix(trunk.table), own, pooled, biases], stream


class _Activations(NamedTuple):
    """For one tile. A ReLU layer is stored before its ReLU, which listing only its positive entries applies."""

    suits: Sparse
    table: Sparse
    hidden: list[Sparse]
    """By ReLU layer, with a row for each suit."""
    summed: list[Sparse]
    """The same, summed over the four suits."""
    shared: Array


@kernel
def _new_activations(size: int, weights: tuple[Array, ...]) -> _Activations:
    layers, units = weights[4].shape
    suits, table = _new_sparse(4 * size, padded(len(weights[0]))), _new_sparse(size, padded(len(weights[1])))
    suits.values.fill(0)  # for the padding
    table.values.fill(0)
    hidden = [_new_sparse(4 * size, units) for _ in range(layers)]
    return _Activations(
        suits, table, hidden, [_new_sparse(size, units) for _ in range(layers)], _new_matrix(size, units)
    )


@kernel
def _encode(tile: _Activations, size: int, wanted: Array, weights: tuple[Array, ...]) -> None:
    """`SuitEncoder`, from the features to `hidden`. The last layer is computed only for the `wanted` suits.

    `own` and `pooled` are [block, the ReLU layer that it reads, input, output], and `biases` is [ReLU layer, output].
    """
    of_suits, of_table, own, pooled, biases = weights
    suits, table, hidden, summed, shared = tile
    rows, every_suit = np.arange(size), np.arange(4 * size)
    list_positives(suits, every_suit)
    list_positives(table, rows)
    for layer in range(len(biases)):
        # Each suit's layer is a term that the four suits share, plus a term of its own.
        needed = wanted if layer == len(biases) - 1 else every_suit
        _fill(shared, biases[layer], rows)
        if layer == 0:
            add_sparse_product(shared, table, of_table, rows)
        else:
            _sum_suits(summed[layer - 1], hidden[layer - 1].values, rows)
        for source in range(layer):
            add_sparse_product(shared, summed[source], pooled[layer - 1, source], rows)
        _copy_to_suits(hidden[layer].values, shared, needed)
        if layer == 0:
            add_sparse_product(hidden[0].values, suits, of_suits, needed)
        for source in range(layer):
            add_sparse_product(hidden[layer].values, hidden[source], own[layer - 1, source], needed)
        list_positives(hidden[layer], needed)


@kernel
def _logits(views: Array, weights: tuple[Array, ...]) -> Array:
    head, head_bias = weights[5:]
    most, logits = min(_TILE, len(views)), np.full((len(views), 40), ILLEGAL, np.float32)
    tile, outputs = _new_activations(most, weights[:5]), _new_matrix(4 * most, len(head_bias))
    observations, boards = np.empty((most, OBSERVATION_SIZE), np.int8), np.empty((most, 4, 3), np.int64)
    legal = np.empty(4 * most, np.int64)
    for start in range(0, len(views), _TILE):
        size = min(_TILE, len(views) - start)
        for row in range(size):
            view = views[start + row]
            write_observation(view.public, view.seat, view.hand, observations[row])
            for suit in range(4):
                legal[4 * row + suit] = legal_cards(view.public, view.hand) >> 10 * suit & ONE_SUIT
        write_suit_features(observations[:size], tile.suits.values.reshape(most, 4, -1), tile.table.values, boards)
        playable = np.flatnonzero(legal[: 4 * size])
        _encode(tile, size, playable, weights[:5])
        _fill(outputs, head_bias, playable)
        for layer in range(len(head)):
            add_sparse_product(outputs, tile.hidden[layer], head[layer], playable)
        _score_cards(outputs, boards, legal, playable, logits[start:])
    return logits


@kernel
def _score_cards(outputs: Array, boards: Array, legal: Array, rows: Array, logits: Array) -> None:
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


@kernel
def _values(states: Array, weights: tuple[Array, ...]) -> Array:
    of_summed, of_table, bias, head, head_bias = weights[5:]
    most, values = min(_TILE, len(states)), np.empty((len(states), 4), np.float32)
    tile, last = _new_activations(most, weights[:5]), _new_matrix(most, len(bias))
    for start in range(0, len(states), _TILE):
        size = min(_TILE, len(states) - start)
        rows = np.arange(size)
        write_critic_features(states[start : start + size], tile.suits.values.reshape(most, 4, -1), tile.table.values)
        _encode(tile, size, np.arange(4 * size), weights[:5])
        _sum_suits(tile.summed[-1], tile.hidden[-1].values, rows)
        _fill(last, bias, rows)
        add_sparse_product(last, tile.table, of_table, rows)
        for layer in range(len(of_summed)):
            add_sparse_product(last, tile.summed[layer], of_summed[layer], rows)
        for row in rows:
            for seat in range(4):
                output = row_of_seat(states[start + row], seat)
                value = head_bias[output]
                for unit in range(len(head)):
                    value += _relu(last[row, unit]) * head[unit, output]
                values[start + row, seat] = value
    return values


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
def _copy_to_suits(by_suit: Array, by_position: Array, rows: Array) -> None:
    for row in rows:
        for unit in range(by_suit.shape[1]):
            by_suit[row, unit] = by_position[row >> 2, unit]


@inline
def _relu(value: np.float32) -> np.float32:
    return np.float32(0) if value < 0 else value


@kernel
def _sum_suits(summed: Sparse, by_suit: Array, rows: Array) -> None:
    values = summed.values
    for row in rows:
        for unit in range(values.shape[1]):
            pair = _relu(by_suit[4 * row, unit]) + _relu(by_suit[4 * row + 1, unit])
            values[row, unit] = pair + _relu(by_suit[4 * row + 2, unit]) + _relu(by_suit[4 * row + 3, unit])
    list_positives(summed, rows)
