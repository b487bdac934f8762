"""The suit trunk and its gradient, a tile of rows at a time.

Activations are [suit, row, unit], with the units padded by zeros to whole vectors. `weights` holds every parameter
transposed, one below the other: the suit layer, the table layer, its bias, and then for each block `own`, `pooled`,
its bias and `out`. `kept` holds each block's input and then its hidden layer.
"""

import numpy as np

from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import Array
from mattazza_training.policy.compiled.products import add_product

TILE = 64
SCRATCH = 10
"""The tiles of working room that a kernel needs."""
_ZERO, _HALF = np.float32(0), np.float32(0.5)


@kernel
def _flip(target: Array, source: Array, columns: int) -> None:
    """It reads along rows: strided reads would become gather instructions, which some CPUs make very slow."""
    for row in range(len(source)):
        for column in range(columns):
            target[column, row] = source[row, column]


@kernel
def transpose(flat: Array, sizes: Array, width: int, weights: Array, back: bool) -> None:
    """Copy `flat` parameters, of shapes [width, size], into `weights`; or `back` from them."""
    start = 0
    for size in sizes:
        matrix = flat[start * width : (start + size) * width].reshape(width, size)
        if back:
            _flip(matrix, weights[start : start + size], width)
        else:
            _flip(weights[start : start + size], matrix, size)
        start += size


@inline
def _block(weights: Array, first: int, width: int, number: int) -> tuple[Array, Array, Array, Array]:
    at = first + number * (3 * width + 1)
    own, pooled = weights[at : at + width], weights[at + width : at + 2 * width]
    return own, pooled, weights[at + 2 * width], weights[at + 2 * width + 1 : at + 3 * width + 1]


@kernel
def _scale(target: Array, source: Array, factor: np.float32) -> None:
    to, of = target.reshape(-1), source.reshape(-1)
    for place in range(len(to)):
        to[place] = factor * of[place]


@kernel
def _add(target: Array, source: Array, factor: np.float32) -> None:
    to, of = target.reshape(-1), source.reshape(-1)
    for place in range(len(to)):
        to[place] += factor * of[place]


@kernel
def _gate(target: Array, gates: Array) -> None:
    """ReLU's gradient."""
    to, of = target.reshape(-1), gates.reshape(-1)
    for place in range(len(to)):
        to[place] = to[place] if of[place] > 0 else _ZERO


@kernel
def relu(target: Array) -> None:
    to = target.reshape(-1)
    for place in range(len(to)):
        to[place] = _ZERO if to[place] < 0 else to[place]


@kernel
def sum_suits(target: Array, suits: Array, start: int | np.int64, factor: np.float32) -> None:
    _scale(target, suits[0, start : start + len(target)], factor)
    for suit in range(1, 4):
        _add(target, suits[suit, start : start + len(target)], factor)


@kernel
def linear(target: Array, inputs: Array, matrix: Array, bias: Array) -> None:
    for row in range(len(target)):
        for unit in range(len(bias)):
            target[row, unit] = bias[unit]
    add_product(target, inputs, matrix)


@kernel
def _linear_gradient(matrix: Array, bias: Array, inputs: Array, slope: Array) -> None:
    add_product(matrix, inputs.T, slope)
    for row in range(len(slope)):
        for unit in range(len(bias)):
            bias[unit] += slope[row, unit]


@kernel
def forward(suits: Array, table: Array, weights: Array, width: int, kept: Array, scratch: Array, out: Array) -> None:
    """If `kept` has fewer rows than the batch, every tile reuses its first ones."""
    one, split, blocks = np.float32(1), suits.shape[2], len(kept) // 2
    first = split + table.shape[1] + 1
    for start in range(0, len(table), TILE):
        rows = min(TILE, len(table) - start)
        at = start if kept.shape[2] >= len(table) else 0
        mean, shared = scratch[0, :rows], scratch[1, :rows]
        linear(shared, table[start : start + rows], weights[split : first - 1], weights[first - 1])
        for suit in range(4):
            x = kept[0, suit, at : at + rows]
            _scale(x, shared, one)
            add_product(x, suits[suit, start : start + rows], weights[:split])
            relu(x)
        for number in range(blocks):
            own, pooled, bias, mix = _block(weights, first, width, number)
            sum_suits(mean, kept[2 * number], at, _HALF)
            linear(shared, mean, pooled, bias)
            for suit in range(4):
                x, hidden = kept[2 * number, suit, at : at + rows], kept[2 * number + 1, suit, at : at + rows]
                _scale(hidden, shared, one)
                add_product(hidden, x, own)
                relu(hidden)
                is_last = number == blocks - 1
                y = out[suit, start : start + rows] if is_last else kept[2 * number + 2, suit, at : at + rows]
                _scale(y, x, one)
                add_product(y, hidden, mix)


@kernel
def backward(
    suits: Array, table: Array, plain: Array, width: int, kept: Array, scratch: Array, slopes: Array, gradient: Array
) -> None:
    """Add to `gradient`, which is laid out as `weights` is. `plain` is too, but its square matrices are upright."""
    one, split, blocks = np.float32(1), suits.shape[2], len(kept) // 2
    first = split + table.shape[1] + 1
    outer, inner = scratch[:4], scratch[4:8]
    for start in range(0, len(table), TILE):
        rows = min(TILE, len(table) - start)
        mean, shared = scratch[8, :rows], scratch[9, :rows]
        for suit in range(4):
            for row in range(rows):
                source, target = slopes[suit, start + row], outer[suit, row]
                for unit in range(width):
                    target[unit] = source[unit]
        for number in range(blocks - 1, -1, -1):
            own, pooled, _, mix = _block(plain, first, width, number)
            of_own, of_pooled, of_bias, of_mix = _block(gradient, first, width, number)
            for suit in range(4):
                x = kept[2 * number, suit, start : start + rows]
                hidden = kept[2 * number + 1, suit, start : start + rows]
                above, within = outer[suit, :rows], inner[suit, :rows]
                within.fill(0)
                add_product(within, above, mix)
                _gate(within, hidden)
                add_product(of_mix, hidden.T, above)
                add_product(of_own, x.T, within)
                add_product(above, within, own)
            sum_suits(mean, kept[2 * number], start, _HALF)
            sum_suits(shared, inner, np.int64(0), one)
            _linear_gradient(of_pooled, of_bias, mean, shared)
            mean.fill(0)
            add_product(mean, shared, pooled)
            for suit in range(4):
                _add(outer[suit, :rows], mean, _HALF)
        for suit in range(4):
            _gate(outer[suit, :rows], kept[0, suit, start : start + rows])
            add_product(gradient[:split], suits[suit, start : start + rows].T, outer[suit, :rows])
        sum_suits(shared, outer, np.int64(0), one)
        _linear_gradient(gradient[split : first - 1], gradient[first - 1], table[start : start + rows], shared)


@kernel
def set_upright(flat: Array, sizes: Array, width: int, plain: Array) -> None:
    """Copy the square matrices of `flat` to where `transpose` would put them, without transposing them."""
    start = 0
    for size in sizes:
        for row in range(size if size == width else 0):
            source, target = flat[(start + row) * width :], plain[start + row]
            for unit in range(width):
                target[unit] = source[unit]
        start += size
