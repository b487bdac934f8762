"""Data-parallel training: the ranks, how local ones are started, and each one's device.

Each rank plays its own tables, and all apply the same averaged gradients. Rank 0 is the leader: it alone reads and
writes the run folder, and it sends the others what they need.
"""

import contextlib
import ctypes
import os
import platform
import socket
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist
from torch.distributed import FileStore  # type: ignore[attr-defined]

from mattazza_env.errors import MattazzaError, OptionError
from mattazza_env.support.pool import isolated_process
from mattazza_training.errors import RunError, TrainingInterrupted
from mattazza_training.policy.forward import default_torch_settings

_UPDATE_TIMEOUT = timedelta(seconds=45)
"""A killed rank closes its sockets and is noticed at once. This is for a frozen one, or a node that lost power."""
_PATIENT_TIMEOUT = timedelta(minutes=30)
"""For waits that are long by nature: while nodes start, or while the leader evaluates."""
_LOST = (
    "lost contact with another rank, which was killed, failed or hangs. The last checkpoint is intact: continue with "
    "--resume"
)


class Ranks:
    """One rank's connection to the others. `Ranks()` is a single rank, whose collectives return at once."""

    def __init__(self, rank: int = 0, size: int = 1, local_rank: int = 0, local_size: int = 1) -> None:
        self.rank, self.size = rank, size
        self.local_rank, self.local_size = local_rank, local_size
        """Among the ranks on this machine."""
        self._groups: dict[str, Any] = {}

    @classmethod
    @contextlib.contextmanager
    def joined(cls, rank: int, size: int, local_rank: int, local_size: int, store: Any = None) -> Iterator["Ranks"]:
        """Meet the others through `store`, or through torchrun's environment variables."""
        ranks = cls(rank, size, local_rank, local_size)
        with ranks._reporting_faults("cannot join the others"):
            if not dist.is_initialized():
                # Torch names groups by a counter, which a failed or interrupted attempt leaves ahead of the others'.
                dist.distributed_c10d._world.group_count = 0  # noqa: SLF001
            dist.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=_PATIENT_TIMEOUT)
        try:
            yield ranks
        finally:
            ranks._groups.clear()
            dist.destroy_process_group()

    @classmethod
    def from_torchrun(cls) -> contextlib.AbstractContextManager["Ranks"]:
        rank, size, local_rank = (int(os.environ.get(name, 0)) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK"))
        return cls.joined(rank, size, local_rank, int(os.environ.get("LOCAL_WORLD_SIZE", 1)))

    @contextlib.contextmanager
    def learning_on(self, device: torch.device) -> Iterator[None]:
        """Wait for every rank, and open the process groups that updates use, which have a short timeout.

        All ranks must leave together, or else by an exception: destroying an NCCL group waits for them all.
        """
        if self.size > 1:
            self._open_groups(device)
        try:
            yield
        except BaseException:
            if "cuda" in self._groups:
                dist.distributed_c10d._abort_process_group(self._groups.pop("cuda"))  # noqa: SLF001 - it has no other name
            raise
        if "cuda" in self._groups:
            with self._reporting_faults():
                dist.destroy_process_group(self._groups.pop("cuda"))
                dist.barrier(self._groups["cpu"])  # the leader may now end the others

    def _open_groups(self, device: torch.device) -> None:
        """NCCL needs a GPU for each rank. Otherwise the gradients go through the host."""
        has_nccl = device.type == "cuda" and dist.is_nccl_available()
        gpu = str(torch.cuda.get_device_properties(device).uuid) if has_nccl else None
        gpus: list[str | None] = [None] * self.size
        with self._reporting_faults():
            dist.all_gather_object(gpus, gpu)
            self._groups["cpu"] = dist.new_group(backend="gloo", timeout=_UPDATE_TIMEOUT)
            if len(set(gpus) - {None}) == self.size:
                self._groups["cuda"] = dist.new_group(backend="nccl", timeout=_UPDATE_TIMEOUT)

    def start_averaging(self, tensor: torch.Tensor) -> Callable[[], torch.Tensor]:
        """Start an all-reduce, and return a function that waits for its mean over the ranks."""
        if self.size == 1:
            return lambda: tensor
        sent = tensor if tensor.device.type in self._groups else tensor.cpu()
        group = self._groups[sent.device.type]
        # Two ranks swap gradients. gloo's all-reduce gives the same sum, but its threads cost 5% of the cores.
        theirs = torch.empty_like(sent) if self.size == 2 and sent.is_cpu else None
        with self._reporting_faults():
            if theirs is None:
                works = [dist.all_reduce(sent, group=group, async_op=True)]
            else:
                works = [dist.irecv(theirs, 1 - self.rank, group), dist.isend(sent, 1 - self.rank, group)]

        def mean() -> torch.Tensor:
            with self._reporting_faults():
                for work in filter(None, works):
                    work.wait()
            return (sent if theirs is None else sent.add_(theirs)).to(tensor.device).div_(self.size)

        return mean

    def total(self, *numbers: float) -> list[float]:
        """Each number, summed over the ranks."""
        sums = torch.tensor(numbers, dtype=torch.float64)
        if self.size > 1:
            with self._reporting_faults():
                dist.all_reduce(sums, group=self._groups["cpu"])
        return sums.tolist()

    @default_torch_settings()
    def from_all(self, value: Any) -> list[Any]:
        """Every rank's value, by rank."""
        values = [value] * self.size
        if self.size > 1:
            with self._reporting_faults():
                dist.all_gather_object(values, value, group=self._groups["cpu"])
        return values

    @default_torch_settings()
    def from_leader(self, value: Any = None) -> Any:
        """Broadcast the leader's value. Without one, it is a barrier with the long timeout."""
        box = [value]
        if self.size > 1:
            with self._reporting_faults():
                dist.broadcast_object_list(box, src=0)
        return box[0]

    def gather(self, tensor: torch.Tensor) -> torch.Tensor:
        """For the leader, every rank's tensor on the CPU, stacked by rank. The others get no rows."""
        own = tensor.cpu()[None]
        if self.size == 1:
            return own
        stacked = own.new_empty(0 if self.rank else self.size, *tensor.shape)
        with self._reporting_faults():
            dist.gather(own, None if self.rank else list(stacked.split(1)), dst=0, group=self._groups["cpu"])
        return stacked

    @contextlib.contextmanager
    def _reporting_faults(self, trouble: str = _LOST) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            reason = str(error).strip().partition("\n")[0]
            raise RunError(f"rank {self.rank} of {self.size} {trouble}. torch says: {reason}") from error


@contextlib.contextmanager
def local_ranks(size: int, work: Callable[[Ranks], object]) -> Iterator[Ranks]:
    """Lead `size` ranks on this machine. Each of the others runs `work` in a process that ends with the block."""
    if size == 1:
        yield Ranks()
        return
    with tempfile.TemporaryDirectory(prefix="mattazza-") as folder, _on_loopback(), contextlib.ExitStack() as processes:
        store, workers = FileStore(path := str(Path(folder, "store")), size), {}
        for rank in range(1, size):
            process = isolated_process()
            processes.callback(process.shutdown, kill_workers=True)
            workers[rank] = process.submit(_join_and_run, work, rank, size, path)
        while not store.check([f"started/{rank}" for rank in workers]):  # joining would wait for a dead one
            for rank, worker in workers.items():
                if worker.done():
                    raise RunError(f"rank {rank} could not start ({worker.exception()}): try --workers 1")
            time.sleep(0.02)
        # The workers end before the connection closes, or each would report that it lost its leader.
        with Ranks.joined(0, size, 0, size, store) as ranks, processes:
            yield ranks


def _join_and_run(work: Callable[[Ranks], object], rank: int, size: int, path: str) -> None:
    store = FileStore(path, size)
    store.set(f"started/{rank}", "yes")
    with Ranks.joined(rank, size, rank, size, store) as ranks:
        try:
            work(ranks)
        except TrainingInterrupted:
            pass
        except Exception as error:  # printed before the connection closes, because the leader then ends this process
            cause = error if isinstance(error, MattazzaError) else traceback.format_exc()
            print(f"error in rank {rank}: {cause}", file=sys.stderr, flush=True)


@contextlib.contextmanager
def _on_loopback() -> Iterator[None]:
    """Local ranks meet through a file and talk on the loopback interface, so no port is open to the network."""
    variables = ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")
    before = {variable: os.environ[variable] for variable in variables if variable in os.environ}
    for _, name in socket.if_nameindex():
        if name in ("lo", "lo0"):
            os.environ.update(dict.fromkeys(variables, name))
    try:
        yield
    finally:
        for variable in variables:
            os.environ.pop(variable, None)
        os.environ.update(before)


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
    """Run a small computation, because torch can see a GPU and fill its memory without having kernels for it."""
    try:
        with made_current(torch.device(device)):
            ones = torch.ones(2, 2, device=device)
            (ones @ ones).cumsum(1).sum().item()
    except Exception as error:  # torch has a different type for each backend that is missing
        return str(error).strip().split("\n")[0].split(". ")[0] or type(error).__name__
    return None


def made_current(device: torch.device) -> contextlib.AbstractContextManager[object]:
    """Make a GPU the current one. Otherwise every rank would also create a CUDA context on GPU 0."""
    return torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext()


def has_native_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


def uses_bfloat16(precision: str, device: torch.device) -> bool:
    """With "auto", CPUs stay on float32: bfloat16 has no measured gain there for matrices as small as ours."""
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
        with default_torch_settings():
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
