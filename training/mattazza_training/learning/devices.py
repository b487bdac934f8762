"""Where and how torch computes."""

import contextlib
import ctypes
import platform
import warnings
from collections.abc import Iterator

import torch

from mattazza_env.errors import OptionError


def pick_device(name: str, local_rank: int = 0) -> torch.device:
    """A working device. "auto" is CUDA if there is one, else the CPU. Plain "cuda" gives each local rank its own."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(f"cuda:{local_rank}" if name == "cuda" else name)
        torch.zeros(1, device=device).item()
    except Exception as error:  # torch has a different type for each backend that is missing
        cause = str(error).strip().split("\n")[0].split(". ")[0]
        raise OptionError(f"the device {name!r} cannot be used here: {cause}") from None
    return device


def has_native_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """ "auto" keeps CPUs on float32, where the casts around our small matrices have no measured gain."""
    if precision == "auto":
        return device.type == "cuda" and has_native_bfloat16(device)
    if precision == "bfloat16" and not has_native_bfloat16(device):
        warnings.warn(f"{device} has no native bfloat16, so float32 would be much faster", stacklevel=2)
    return precision == "bfloat16"


@contextlib.contextmanager
def tuned_for_training(threads: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    _keep_freed_memory()
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _keep_freed_memory() -> None:
    """By default glibc returns each minibatch's activations to the system, and faults them in again for the next."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        libc = ctypes.CDLL(None)
        libc.mallopt(trim_threshold, 256 << 20)
        libc.mallopt(mmap_threshold, 32 << 20)
