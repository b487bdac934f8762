"""`SuitEncoder` and its gradient as a step of autograd, computed a tile of rows at a time.

Activations are [suit, row, unit], with the units padded by zeros to whole vectors. `weights` holds every parameter
transposed, one below the other: the suit layer, the table layer, its bias, and then for each block `own`, `pooled`,
its bias and `out`. `kept` holds, for the backward pass, each block's input and then its hidden layer.
"""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from mattazza_env.engine.jit import inline, kernel
from mattazza_env.engine.layout import Array
from mattazza_training.policy.compiled.products import add_product, padded
from mattazza_training.policy.networks import CardHead, SuitEncoder

MOST_WIDTH = 256
"""Wider matrices outgrow the cache, and suit BLAS."""
_TILE = 64
_SCRATCH = 10
"""The tiles of scratch space that a kernel needs."""
_HALF = np.float32(0.5)


def fits(encoder: SuitEncoder, rows: Tensor) -> bool:
    """Whether the kernels can take these observations or states through the encoder."""
    weight = encoder.suit.weight
    small = weight.dtype == torch.float32 and len(weight) <= MOST_WIDTH
    return small and len(rows) > 0 and rows.is_cpu and rows.dtype == torch.int8 and not torch.is_autocast_enabled("cpu")


def card_scores(head: CardHead, encoded: Tensor, cards: Tensor) -> Tensor:
    """`head(encoded, cards)`, worked out with the batch last, where torch's CPU kernels vectorise."""
    outputs = torch.addmm(head.bias[:, None], head.weight, encoded.permute(2, 1, 0).flatten(1))
    scores, weights = outputs.unflatten(1, (4, -1)).split([10, cards.shape[2]])
    by_feature = weights[:, :, None] * cards.permute(2, 1, 0).unflatten(1, (4, 10))
    total: Tensor = (by_feature.sum(0) + scores.transpose(0, 1)).flatten(0, 1).T
    return total


def _trunk_parameters(encoder: SuitEncoder) -> list[Tensor]:
    """In the order of the kernels' `weights`."""
    parameters = [encoder.suit.weight, encoder.table.weight, encoder.table.bias]  # `parameters()` is slow to walk
    for block in cast(Any, encoder.blocks):
        parameters += [block.own.weight, block.pooled.weight, block.pooled.bias, block.out.weight]
    return parameters


def encode(encoder: SuitEncoder, suits: Tensor, table: Tensor) -> Tensor:
    """`encoder(suits, table)`. The features get no gradient."""
    parameters = _trunk_parameters(encoder)
    width = len(parameters[0])
    sizes = np.array([parameter.numel() // width for parameter in parameters])
    flat = torch.cat([parameter.view(-1) for parameter in parameters])
    rows = suits.transpose(0, 1).contiguous().numpy(), table.contiguous().numpy()
    out: Tensor = _Trunk.apply(flat, sizes, width, *rows, flat.requires_grad)  # type: ignore[no-untyped-call]
    return out


def _new_array(*shape: int, width: int, make: Any = torch.zeros) -> Array:
    """A padded array in torch's memory, which starts on a cache line."""
    room: Array = make(*shape, padded(width), dtype=torch.float32, device="cpu").numpy()
    return room


class _Trunk(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, flat: Tensor, sizes: Array, width: int, suits: Array, table: Array, keep: bool) -> Tensor:
        parameters, blocks = flat.detach().numpy(), len(sizes) // 4
        weights = _new_array(len(flat) // width, width=width)
        _transpose(parameters, sizes, width, weights, False)
        kept = _new_array(2 * blocks, 4, len(table) if keep else _TILE, width=width, make=torch.empty)
        out = _new_array(4, len(table), width=width, make=torch.empty)
        _forward(suits, table, weights, width, kept, _new_array(2, _TILE, width=width), out)
        ctx.arrays = parameters, sizes, width, suits, table, kept
        return torch.from_numpy(out[:, :, :width].swapaxes(0, 1))

    @staticmethod
    def backward(ctx: Any, output_grads: Tensor) -> Any:
        parameters, sizes, width, suits, table, kept = ctx.arrays
        plain, gradient = (_new_array(len(parameters) // width, width=width) for _ in range(2))
        _copy_untransposed(parameters, sizes, width, plain)
        scratch = _new_array(_SCRATCH, _TILE, width=width)
        _backward(
            suits, table, plain, width, kept, scratch, output_grads.transpose(0, 1).contiguous().numpy(), gradient
        )
        flat = np.empty_like(parameters)
        _transpose(flat, sizes, width, gradient, True)
        return torch.from_numpy(flat), None, None, None, None, None


@kernel
def _flip(target: Array, source: Array, columns: int) -> None:
    """Transpose, reading along rows: strided reads would become gather instructions, which are slow on some CPUs."""
    for row in range(len(source)):
        for column in range(columns):
            target[column, row] = source[row, column]


@kernel
def _transpose(flat: Array, sizes: Array, width: int, weights: Array, back: bool) -> None:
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
    """A block's `own`, `pooled`, bias and `out`. The blocks start at row `first`."""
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
        to[place] *= np.float32(of[place] > 0)


@kernel
def _relu(target: Array) -> None:
    to = target.reshape(-1)
    for place in range(len(to)):
        to[place] *= np.float32(to[place] > 0)  # a conditional store would be slow on some CPUs


@kernel
def _sum_suits(target: Array, suits: Array, start: int | np.int64, factor: np.float32) -> None:
    _scale(target, suits[0, start : start + len(target)], factor)
    for suit in range(1, 4):
        _add(target, suits[suit, start : start + len(target)], factor)


@kernel
def _linear(target: Array, inputs: Array, matrix: Array, bias: Array) -> None:
    for row in range(len(target)):
        for unit in range(len(bias)):
            target[row, unit] = bias[unit]
    add_product(target, inputs, matrix)


@kernel
def _linear_gradient(matrix: Array, bias: Array, inputs: Array, grads: Array) -> None:
    add_product(matrix, inputs.T, grads)
    for row in range(len(grads)):
        for unit in range(len(bias)):
            bias[unit] += grads[row, unit]


@kernel
def _forward(suits: Array, table: Array, weights: Array, width: int, kept: Array, scratch: Array, out: Array) -> None:
    """Write the encoder's output to `out`. If `kept` is shorter than the batch, every tile reuses its first rows."""
    one, split, blocks = np.float32(1), suits.shape[2], len(kept) // 2
    first = split + table.shape[1] + 1
    for start in range(0, len(table), _TILE):
        rows = min(_TILE, len(table) - start)
        at = start if kept.shape[2] >= len(table) else 0
        mean, shared = scratch[0, :rows], scratch[1, :rows]
        _linear(shared, table[start : start + rows], weights[split : first - 1], weights[first - 1])
        for suit in range(4):
            x = kept[0, suit, at : at + rows]
            _scale(x, shared, one)
            add_product(x, suits[suit, start : start + rows], weights[:split])
            _relu(x)
        for number in range(blocks):
            own, pooled, bias, mix = _block(weights, first, width, number)
            _sum_suits(mean, kept[2 * number], at, _HALF)
            _linear(shared, mean, pooled, bias)
            for suit in range(4):
                x, hidden = kept[2 * number, suit, at : at + rows], kept[2 * number + 1, suit, at : at + rows]
                _scale(hidden, shared, one)
                add_product(hidden, x, own)
                _relu(hidden)
                is_last = number == blocks - 1
                y = out[suit, start : start + rows] if is_last else kept[2 * number + 2, suit, at : at + rows]
                _scale(y, x, one)
                add_product(y, hidden, mix)


@kernel
def _backward(
    suits: Array,
    table: Array,
    plain: Array,
    width: int,
    kept: Array,
    scratch: Array,
    output_grads: Array,
    gradient: Array,
) -> None:
    """Add to `gradient`, which is laid out as `weights` is. So is `plain`, but its matrices are not transposed."""
    one, split, blocks = np.float32(1), suits.shape[2], len(kept) // 2
    first = split + table.shape[1] + 1
    outer, inner = scratch[:4], scratch[4:8]
    for start in range(0, len(table), _TILE):
        rows = min(_TILE, len(table) - start)
        mean, shared = scratch[8, :rows], scratch[9, :rows]
        for suit in range(4):
            for row in range(rows):
                source, target = output_grads[suit, start + row], outer[suit, row]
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
            _sum_suits(mean, kept[2 * number], start, _HALF)
            _sum_suits(shared, inner, np.int64(0), one)
            _linear_gradient(of_pooled, of_bias, mean, shared)
            mean.fill(0)
            add_product(mean, shared, pooled)
            for suit in range(4):
                _add(outer[suit, :rows], mean, _HALF)
        for suit in range(4):
            _gate(outer[suit, :rows], kept[0, suit, start : start + rows])
            add_product(gradient[:split], suits[suit, start : start + rows].T, outer[suit, :rows])
        _sum_suits(shared, outer, np.int64(0), one)
        _linear_gradient(gradient[split : first - 1], gradient[first - 1], table[start : start + rows], shared)


@kernel
def _copy_untransposed(flat: Array, sizes: Array, width: int, plain: Array) -> None:
    """Copy the square matrices of `flat` to where `_transpose` would put them, without transposing them."""
    start = 0
    for size in sizes:
        for row in range(size if size == width else 0):
            source, target = flat[(start + row) * width :], plain[start + row]
            for unit in range(width):
                target[unit] = source[unit]
        start += size
