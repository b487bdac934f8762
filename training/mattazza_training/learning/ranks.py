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

_UPDATE_TIMEOUT = timedelta(seconds=45)
"""A killed rank closes its sockets and is noticed at once. This is for a frozen one, or a node that lost power."""
_PATIENT_TIMEOUT = timedelta(minutes=30)
"""For waits that are long by nature: while nodes start, or while the leader evaluates."""


class Ranks:
    """One rank's line to the others. `Ranks()` is a run of one, in which every exchange is with itself."""

    def __init__(self, rank: int = 0, size: int = 1, local_rank: int = 0) -> None:
        self.rank, self.size, self.local_rank = rank, size, local_rank
        self._groups: dict[str, Any] = {}

    @classmethod
    @contextlib.contextmanager
    def joined(cls, rank: int, size: int, local_rank: int, store: Any = None) -> Iterator["Ranks"]:
        """Meet the others through `store`, or through torchrun's environment variables."""
        ranks = cls(rank, size, local_rank)
        with ranks._talking():
            dist.init_process_group("gloo", store=store, rank=rank, world_size=size, timeout=_PATIENT_TIMEOUT)
        try:
            yield ranks
        finally:
            ranks._groups.clear()
            dist.destroy_process_group()

    @classmethod
    def from_torchrun(cls) -> contextlib.AbstractContextManager["Ranks"]:
        return cls.joined(*(int(os.environ.get(name, 0)) for name in ("RANK", "WORLD_SIZE", "LOCAL_RANK")))

    def get_ready(self, device: torch.device) -> None:
        """Wait until every rank can start, and open the impatient lines that updates use."""
        if self.size > 1:
            with self._talking():
                dist.barrier()
                self._groups["cpu"] = dist.new_group(backend="gloo", timeout=_UPDATE_TIMEOUT)
                if device.type == "cuda":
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

    def from_leader(self, value: Any = None) -> Any:
        """The leader's value, however long it takes to come."""
        box = [value]
        if self.size > 1:
            with self._talking():
                dist.broadcast_object_list(box, src=0)
        return box[0]

    def gather(self, tensor: torch.Tensor) -> torch.Tensor:
        """Every rank's CPU tensor, stacked by rank."""
        if self.size == 1:
            return tensor[None]
        parts = [torch.empty_like(tensor) for _ in range(self.size)]
        with self._talking():
            dist.all_gather(parts, tensor, group=self._groups["cpu"])
        return torch.stack(parts)

    @contextlib.contextmanager
    def _talking(self) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:
            raise RunError(
                f"rank {self.rank} of {self.size} lost contact with another rank, which was killed, failed or hangs. "
                "The last checkpoint is intact: continue with --resume"
            ) from error
