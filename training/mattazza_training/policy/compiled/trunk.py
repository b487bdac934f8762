"""The compiled trunk as a step of autograd."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mattazza_env.engine.layout import Array
from mattazza_training.policy.compiled import trunk_kernels as kernels
from mattazza_training.policy.compiled.products import LANES

MOST_WIDTH = 256
"""Wider matrices outgrow the cache, and suit BLAS."""


def run_trunk(suits: Tensor, table: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    """What `networks._SuitTrunk` computes from these parameters of its own. The features get no gradient."""
    width = len(parameters[0])
    sizes = np.array([parameter.numel() // width for parameter in parameters])
    flat = torch.cat([parameter.view(-1) for parameter in parameters])
    rows = suits.permute(1, 2, 0).contiguous().numpy(), table.T.contiguous().numpy()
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
        return torch.from_numpy(out[:, :, :width].transpose(2, 0, 1))

    @staticmethod
    def backward(ctx: Any, slopes: Tensor) -> Any:
        parameters, sizes, width, suits, table, kept = ctx.arrays
        plain, gradient = (_room(len(parameters) // width, width=width) for _ in range(2))
        kernels.set_upright(parameters, sizes, width, plain)
        scratch = _room(kernels.SCRATCH, kernels.TILE, width=width)
        kernels.backward(
            suits, table, plain, width, kept, scratch, slopes.permute(1, 2, 0).contiguous().numpy(), gradient
        )
        flat = np.empty_like(parameters)
        kernels.transpose(flat, sizes, width, gradient, True)
        return torch.from_numpy(flat), None, None, None, None, None
