"""The compiled trunk as a step of autograd."""

from typing import Any, cast

import numpy as np
import torch
from torch import Tensor

from mattazza_env.engine.layout import Array
from mattazza_training.policy.compiled import trunk_kernels as kernels
from mattazza_training.policy.compiled.products import LANES
from mattazza_training.policy.networks import CardHead, SuitEncoder

MOST_WIDTH = 256
"""Wider matrices outgrow the cache, and suit BLAS."""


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


def trunk_parameters(encoder: SuitEncoder) -> list[Tensor]:
    """In the order of the kernels' `weights`."""
    parameters = [encoder.suit.weight, encoder.table.weight, encoder.table.bias]  # `parameters()` is slow to walk
    for block in cast(Any, encoder.blocks):
        parameters += [block.own.weight, block.pooled.weight, block.pooled.bias, block.out.weight]
    return parameters


def encode(encoder: SuitEncoder, suits: Tensor, table: Tensor) -> Tensor:
    """`encoder(suits, table)`. The features get no gradient."""
    parameters = trunk_parameters(encoder)
    width = len(parameters[0])
    sizes = np.array([parameter.numel() // width for parameter in parameters])
    flat = torch.cat([parameter.view(-1) for parameter in parameters])
    rows = suits.transpose(0, 1).contiguous().numpy(), table.contiguous().numpy()
    out: Tensor = _Trunk.apply(flat, sizes, width, *rows, flat.requires_grad)  # type: ignore[no-untyped-call]
    return out


def _room(*shape: int, width: int, make: Any = torch.zeros) -> Array:
    """From torch, whose memory starts on a cache line."""
    room: Array = make(*shape, -(-width // LANES) * LANES, dtype=torch.float32, device="cpu").numpy()
    return room


class _Trunk(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, flat: Tensor, sizes: Array, width: int, suits: Array, table: Array, keep: bool) -> Tensor:
        parameters, blocks = flat.detach().numpy(), len(sizes) // 4
        weights = _room(len(flat) // width, width=width)
        kernels.transpose(parameters, sizes, width, weights, False)
        kept = _room(2 * blocks, 4, len(table) if keep else kernels.TILE, width=width, make=torch.empty)
        out = _room(4, len(table), width=width, make=torch.empty)
        kernels.forward(suits, table, weights, width, kept, _room(2, kernels.TILE, width=width), out)
        ctx.arrays = parameters, sizes, width, suits, table, kept
        return torch.from_numpy(out[:, :, :width].swapaxes(0, 1))

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> Any:
        parameters, sizes, width, suits, table, kept = ctx.arrays
        plain, gradient = (_room(len(parameters) // width, width=width) for _ in range(2))
        kernels.set_upright(parameters, sizes, width, plain)
        scratch = _room(kernels.SCRATCH, kernels.TILE, width=width)
        kernels.backward(
            suits, table, plain, width, kept, scratch, slopes.transpose(0, 1).contiguous().numpy(), gradient
        )
        flat = np.empty_like(parameters)
        kernels.transpose(flat, sizes, width, gradient, True)
        return torch.from_numpy(flat), None, None, None, None, None
