"""Where and how torch computes."""

import contextlib
import ctypes
import platform
import warnings
from collections.abc import Iterator

import torch

from mattazza_env.errors import OptionError
from mattazza_training.policy.torch_settings import usual_settings


def pick_device(name: str, local_rank: int = 0, local_size: int = 1, *, warn: bool = False) -> torch.device:
    """A working device for one of this machine's ranks. With plain "cuda" they take the GPUs in turn.

    "auto" is CUDA if each can have a GPU of its own. Otherwise it is the CPU, and `warn` says why a GPU stays idle.
    """
    gpus = torch.cuda.device_count() if name in ("auto", "cuda") and torch.cuda.is_available() else 0
    if name != "auto":
        place = f"cuda:{local_rank % max(gpus, 1)}" if name == "cuda" else name
        if fault := _fault_of(place):
            raise OptionError(f"the device {name!r} cannot be used here: {fault}")
        return torch.device(place)
    if gpus >= local_size:
        if not (fault := _fault_of(f"cuda:{local_rank}")):
            return torch.device("cuda", local_rank)
        why = f"torch {torch.__version__} cannot use the GPU ({fault}). For one that can, see pytorch.org/get-started"
    else:
        why = f"the {local_size} workers outnumber the GPUs: give --workers {gpus}, or --device cuda to share"
    if warn and gpus:
        warnings.warn(f"training on the CPU, because {why}", stacklevel=2)
    return torch.device("cpu")


def _fault_of(device: str) -> str | None:
    """A torch can see a GPU, and even fill its memory, without having kernels for it. So this computes."""
    try:
        ones = torch.ones(2, 2, device=device)
        (ones @ ones).cumsum(1).sum().item()
    except Exception as error:  # torch has a different type for each backend that is missing
        return str(error).strip().split("\n")[0].split(". ")[0] or type(error).__name__
    return None


def made_current(device: torch.device) -> contextlib.AbstractContextManager[object]:
    """Otherwise every rank would also take memory on the first GPU."""
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()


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
        with usual_settings():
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
