"""Sharing jobs among this machine's worker processes and, under torchrun, among the ranks."""

import contextlib
import math
import multiprocessing
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any, Self

from mattazza_env.errors import OptionError, describe
from mattazza_env.support.pool import WorkerDiedError, available_cores, check_workers, isolated_process
from mattazza_training.benchmark.jobs import Job, Outcome, do_job
from mattazza_training.errors import BenchmarkError
from mattazza_training.run.status import launched_by_torchrun

_POLL_SECONDS, _MAX_LOG_BYTES = 0.05, 1 << 20
_RANK_TIMEOUT = timedelta(minutes=30)
"""For a rank that starts late or freezes. A killed rank closes its sockets, and is noticed at once."""
_TORCHRUN_VARIABLES = ("RANK", "WORLD_SIZE", "LOCAL_RANK", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")


class Worker:
    """One process, which does one job at a time. A crash or a timeout fails only that job."""

    def __init__(self, timeout: float | None) -> None:
        self.job: Job | None = None
        self.user_code: set[str] = set()
        """The plug-ins that the process has run. Global state that they changed must not reach another algorithm."""
        self._timeout = timeout or math.inf
        self._process: Any = None

    def start(self, job: Job) -> None:
        if not self.user_code <= job.user_code:
            self.close()
        self._process = self._process or isolated_process()
        self._scratch = tempfile.TemporaryDirectory(prefix="mattazza-", ignore_cleanup_errors=True)
        self._log = Path(self._scratch.name, "log.txt")
        self._log.touch()
        self.job, self.user_code, self._started = job, job.user_code, time.monotonic()
        try:
            self._future = self._process.submit(_do_logged, job, self._log)
        except WorkerDiedError:  # it was killed while idle
            self.close()
            self.start(job)

    def poll(self) -> Outcome | None:
        """The outcome of the job, once it has one."""
        if not self._future.done():
            if time.monotonic() - self._started <= self._timeout:
                return None
            return self._finish(Outcome(error=f"it was stopped at the timeout of {self._timeout:g} s"), close=True)
        if (error := self._future.exception()) is None:
            return self._finish(self._future.result(), close=False)
        status = re.search(r"exit codes of the workers are {(.+)}", str(error))
        cause = f"its process ended with {status[1]}: it crashed, or memory ran out" if status else describe(error)
        return self._finish(Outcome(error=cause), close=True)

    def _finish(self, outcome: Outcome, close: bool) -> Outcome:
        with self._log.open("rb") as log:
            log.seek(max(self._log.stat().st_size - _MAX_LOG_BYTES, 0))
            outcome = replace(outcome, log=log.read())
        if close:
            self.close()
        self._scratch.cleanup()
        self.job = None
        return outcome

    def close(self) -> None:
        if self._process is not None:
            self._process.shutdown(kill_workers=True)
            self._scratch.cleanup()
        self._process, self.user_code = None, set()


def _do_logged(job: Job, log: Path) -> Outcome:
    """Runs in the worker. File descriptors are redirected, so the log also gets the output of C code and children."""
    with log.open("ab") as output, Path(os.devnull).open("rb") as nothing:
        for descriptor, file in enumerate((nothing, output, output)):
            os.dup2(file.fileno(), descriptor)
    sys.stdout.reconfigure(write_through=True, line_buffering=True)  # type: ignore[union-attr]
    for name in _TORCHRUN_VARIABLES:  # a run is one process, and must not take itself for a rank
        os.environ.pop(name, None)
    multiprocessing.set_start_method(None, force=True)  # a plug-in may set its own, as in any other program
    try:
        return do_job(job, log.parent)
    finally:
        sys.stdout.flush()


class Cluster:
    """The workers of all ranks. Without torchrun there is one rank.

    Many times a second, rank 0 scatters jobs to the ranks that have idle workers, and gathers the outcomes. So a slow
    node takes fewer jobs, and each outcome is saved as soon as its job ends.
    """

    def __init__(self, workers: int | None, timeout: float | None) -> None:
        if timeout is not None and not timeout > 0:
            raise OptionError(f"timeout must be a number of seconds above 0, not {timeout!r}")
        count = check_workers(workers) or max(available_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1)
        self._workers = [Worker(timeout) for _ in range(count)]
        self.rank, self._size = 0, 1

    @contextlib.contextmanager
    def running(self) -> Iterator[Self]:
        """Join the other ranks. On leaving, even by an error, rank 0 releases them and each rank ends its workers."""
        with contextlib.ExitStack() as stack:
            if launched_by_torchrun():
                with _distributed() as dist:
                    dist.init_process_group("gloo", timeout=_RANK_TIMEOUT)
                stack.callback(dist.destroy_process_group)
                self.rank, self._size = dist.get_rank(), dist.get_world_size()
                if self.rank == 0:
                    stack.callback(self._release)
            for worker in self._workers:
                stack.callback(worker.close)
            yield self

    def run(self, jobs: Iterable[Job], check_stop: Callable[[], None]) -> Iterator[tuple[Job, Outcome]]:
        """On rank 0: each job with its outcome, as it ends. A job is taken from `jobs` only when it starts."""
        waiting, running = iter(jobs), 0
        shares: list[list[Job]] = [[]] * self._size  # the first exchange only counts the idle workers
        while True:
            reports = self._exchange(shares)
            check_stop()  # first, since a signal to the whole process group may be what ended a job
            yield from (finished := [each for _, ended in reports for each in ended])
            shares = [list(islice(waiting, idle)) for idle, _ in reports]
            running += sum(map(len, shares)) - len(finished)
            if not running:
                return

    def follow(self) -> None:
        """On the other ranks: do the jobs that rank 0 sends, until it releases them."""
        while self._exchange(None):
            pass

    def _exchange(self, shares: list[Any] | None) -> list[Any]:
        """Scatter rank 0's `shares`, and gather each rank's `_step` there. Empty if a share of None ends this rank."""
        if self._size == 1 and shares:
            return [self._step(shares[0])]
        with _distributed() as dist:
            dist.scatter_object_list(received := [None], shares)
        if received[0] is None:
            return []
        report, reports = self._step(received[0]), [None] * self._size
        with _distributed() as dist:
            dist.gather_object(report, None if self.rank else reports)
        return reports

    def _step(self, jobs: list[Job]) -> tuple[int, list[tuple[Job, Outcome]]]:
        """Start these jobs, and wait a moment. Returns the number of idle workers, and the jobs that have ended."""
        for job in jobs:
            idle = [worker for worker in self._workers if worker.job is None]
            next((worker for worker in idle if worker.user_code == job.user_code), idle[0]).start(job)
        busy = [(worker, worker.job) for worker in self._workers if worker.job]
        time.sleep(_POLL_SECONDS if busy else 0)
        finished = [(job, outcome) for worker, job in busy if (outcome := worker.poll())]
        return len(self._workers) - len(busy) + len(finished), finished

    def _release(self) -> None:
        with contextlib.suppress(BenchmarkError):  # a rank is already gone
            self._exchange([None] * self._size)


@contextlib.contextmanager
def _distributed() -> Iterator[Any]:
    import torch.distributed  # slow to import, and a plug-in on one machine may need no torch

    try:
        yield torch.distributed
    except RuntimeError as error:
        raise BenchmarkError("the ranks lost contact. Finished runs are saved: run the same command again") from error
