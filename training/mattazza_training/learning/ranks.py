"""The processes that train together. Each plays its own tables, and all apply the same averaged gradients.

Rank 0 leads: it alone reads and writes the run folder, and it sends the others all that they need.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as dist

from mattazza_training.errors import RunError
from mattazza_training.policy.torch_settings import usual_settings

_UPDATE_TIMEOUT = timedelta(seconds=45)
"""A killed rank closes its sockets and is noticed at once. This is for a frozen one, or a node that lost power."""
_PATIENT_TIMEOUT = timedelta(minutes=30)
"""For waits that are long by nature: while nodes start, or while the leader evaluates."""
_LOST = (
    "lost contact with another rank, which was killed, failed or hangs. The last checkpoint is intact: continue with "
    "--resume"
)


class Ranks:
    """One rank's line to the others. `Ranks()` is a run of one, in which every exchange is with itself."""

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
        with ranks._talking("cannot join the others"):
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
        """Wait until every rank can start, and open the impatient lines that updates use.

        All ranks must leave together, or else by an exception: closing NCCL's line in good order waits for them all.
        """
        if self.size > 1:
            self._open_lines(device)
        try:
            yield
        except BaseException:
            if "cuda" in self._groups:
                dist.distributed_c10d._abort_process_group(self._groups.pop("cuda"))  # noqa: SLF001 - it has no other name
            raise
        if "cuda" in self._groups:
            with self._talking():
                dist.destroy_process_group(self._groups.pop("cuda"))
                dist.barrier(self._groups["cpu"])  # the leader may now end the others

    def _open_lines(self, device: torch.device) -> None:
        """NCCL needs a GPU for each rank. Otherwise the gradients go through the host."""
        has_nccl = device.type == "cuda" and dist.is_nccl_available()
        gpu = str(torch.cuda.get_device_properties(device).uuid) if has_nccl else None
        gpus: list[str | None] = [None] * self.size
        with self._talking():
            dist.all_gather_object(gpus, gpu)
            self._groups["cpu"] = dist.new_group(backend="gloo", timeout=_UPDATE_TIMEOUT)
            if len(set(gpus) - {None}) == self.size:
                self._groups["cuda"] = dist.new_group(backend="nccl", timeout=_UPDATE_TIMEOUT)

    def start_averaging(self, tensor: torch.Tensor) -> Callable[[], torch.Tensor]:
        """Send a tensor off, and return a function that waits for its mean over the ranks."""
        if self.size == 1:
            return lambda: tensor
        sent = tensor if tensor.device.type in self._groups else tensor.cpu()
        group = self._groups[sent.device.type]
        # Two ranks just swap. gloo's all-reduce gives the same sum, but its threads take a twentieth of their cores.
        theirs = torch.empty_like(sent) if self.size == 2 and sent.is_cpu else None
        with self._talking():
            if theirs is None:
                works = [dist.all_reduce(sent, group=group, async_op=True)]
            else:
                works = [dist.irecv(theirs, 1 - self.rank, group), dist.isend(sent, 1 - self.rank, group)]

        def mean() -> torch.Tensor:
            with self._talking():
                for work in filter(None, works):
                    work.wait()
            return (sent if theirs is None else sent.add_(theirs)).to(tensor.device).div_(self.size)

        return mean

    def total(self, *numbers: float) -> list[float]:
        """Each number, summed over the ranks."""
        sums = torch.tensor(numbers, dtype=torch.float64)
        if self.size > 1:
            with self._talking():
                dist.all_reduce(sums, group=self._groups["cpu"])
        return sums.tolist()

    @usual_settings()
    def from_leader(self, value: Any = None) -> Any:
        """The leader's value, however long it takes to come."""
        box = [value]
        if self.size > 1:
            with self._talking():
                dist.broadcast_object_list(box, src=0)
        return box[0]

    def gather(self, tensor: torch.Tensor) -> torch.Tensor:
        """For the leader, every rank's tensor on the CPU, stacked by rank. The others get no rows."""
        own = tensor.cpu()[None]
        if self.size == 1:
            return own
        stacked = own.new_empty(0 if self.rank else self.size, *tensor.shape)
        with self._talking():
            dist.gather(own, None if self.rank else list(stacked.split(1)), dst=0, group=self._groups["cpu"])
        return stacked

    @contextlib.contextmanager
    def _talking(self, trouble: str = _LOST) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            reason = str(error).strip().partition("\n")[0]
            raise RunError(f"rank {self.rank} of {self.size} {trouble}. torch says: {reason}") from error
