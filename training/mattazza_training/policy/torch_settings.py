"""Shielding our code from the global settings that the calling program has given torch."""

import contextlib
from collections.abc import Iterator

import torch


@contextlib.contextmanager
def usual_settings() -> Iterator[None]:
    """Within it, new tensors are float32 and on the CPU, gradients are on and autocast is off, as in a new process.

    It changes only what differs, so it costs a player next to nothing.
    """
    with contextlib.ExitStack() as stack:
        if (dtype := torch.get_default_dtype()) != torch.float32:
            stack.callback(torch.set_default_dtype, dtype)
            torch.set_default_dtype(torch.float32)
        if not torch.empty(0).is_cpu:
            stack.enter_context(torch.device("cpu"))
        if torch.is_inference_mode_enabled() or not torch.is_grad_enabled():
            stack.enter_context(torch.inference_mode(False))  # which turns gradients on
        for kind in filter(torch.is_autocast_enabled, ("cpu", "cuda", "mps")):
            stack.enter_context(torch.autocast(kind, enabled=False))
        yield
