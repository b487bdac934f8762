"""Sharing jobs among the ranks of torchrun, through its key-value store. Only rank 0 uses the folder.

Each rank has workers of its own. Rank 0 gives a job to whichever is free, and the other ranks pass it on.
"""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from mattazza_env.errors import MattazzaError
from mattazza_env.support.processes import Worker
from mattazza_training.benchmark.protocol.fingerprint import check_fingerprint
from mattazza_training.benchmark.results.files import from_plain
from mattazza_training.benchmark.running.jobs import Answer, Job
from mattazza_training.benchmark.running.planning import Configs
from mattazza_training.benchmark.running.plugins import load_algorithm
from mattazza_training.benchmark.running.suite import Entry
from mattazza_training.errors import BenchmarkError

SILENCE_SECONDS = 60.0
"""A rank that has shown no sign of life for this long is given up."""
_START_SECONDS, _POLL_SECONDS = 1800, 0.1
_PART_BYTES = 4 << 20
"""The store takes no more than 8 MB at a time."""


@contextlib.contextmanager
def joined() -> Iterator[tuple[Any, int, int]]:
    """The store, this rank, and the number of ranks. However rank 0 ends, the others are told."""
    from torch.distributed import DistError, PrefixStore, rendezvous  # type: ignore[attr-defined]

    try:
        store, rank, size = next(rendezvous("env://", timeout=timedelta(seconds=_START_SECONDS)))
        store.set_timeout(timedelta(seconds=SILENCE_SECONDS))
        store = PrefixStore(f"mattazza/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}", store)
        try:
            yield store, rank, size
        finally:
            with contextlib.suppress(RuntimeError):
                store.set(f"left/{rank}", "")
                deadline = time.monotonic() + (rank == 0)  # the store may be rank 0's own, and close with it
                while time.monotonic() < deadline and not store.check([f"left/{each}" for each in range(size)]):
                    time.sleep(_POLL_SECONDS)
    except DistError as error:
        raise BenchmarkError(
            "the ranks lost contact. Finished runs are saved: run the same command again to go on"
        ) from error


def send(store: Any, key: str, message: object) -> None:
    data = json.dumps(message, default=asdict).encode()
    for start in range(0, len(data), _PART_BYTES):
        store.append(f"{key}/data", data[start : start + _PART_BYTES])
    store.set(key, "")


def receive(store: Any, key: str) -> Any:
    """A message is read once. None if there is none."""
    if not store.delete_key(key):
        return None
    data = store.get(f"{key}/data")
    store.delete_key(f"{key}/data")
    return json.loads(data)


class RemoteWorker:
    """Rank 0's handle on a worker of another rank."""

    def __init__(self, store: Any, rank: int, number: int) -> None:
        self._store, self._rank, self._name = store, rank, f"{rank}/{number}"
        self._beats, self._heard = 0, time.monotonic()
        self.lost = False

    def start(self, job: Job) -> None:
        send(self._store, f"job/{self._name}", job)

    def poll(self) -> Answer | None:
        if answer := receive(self._store, f"answer/{self._name}"):
            return from_plain(Answer, answer)
        if (beats := self._store.add(f"alive/{self._rank}", 0)) != self._beats:
            self._beats, self._heard = beats, time.monotonic()
        self.lost = time.monotonic() - self._heard > SILENCE_SECONDS
        return Answer(error=f"rank {self._rank} was killed, hangs or is cut off") if self.lost else None


def recruit(store: Any, size: int, entries: Sequence[Entry], configs: Configs) -> list[RemoteWorker]:
    """The other ranks' workers, once each rank has found the same algorithms as this one."""
    for rank in range(1, size):
        send(store, f"entries/{rank}", [(entry, configs[entry.name]) for entry in entries])
    workers, deadline = list[RemoteWorker](), time.monotonic() + _START_SECONDS
    for rank in range(1, size):
        while (reply := receive(store, f"ready/{rank}")) is None:
            if time.monotonic() > deadline:
                raise BenchmarkError(f"rank {rank} has not started in {_START_SECONDS // 60} minutes")
            time.sleep(_POLL_SECONDS)
        if isinstance(reply, str):
            raise BenchmarkError(f"on rank {rank}: {reply}")
        workers += [RemoteWorker(store, rank, number) for number in range(reply)]
    return workers


def follow(store: Any, rank: int, workers: Sequence[Worker], check_in: Callable[[], None]) -> None:
    """Be any rank but 0, until that has left. `check_in` may raise, to stop."""
    busy: set[int] = set()
    while not store.check(["left/0"]):
        check_in()
        store.add(f"alive/{rank}", 1)
        if entries := receive(store, f"entries/{rank}"):
            send(store, f"ready/{rank}", _objection(entries) or len(workers))
        for number, worker in enumerate(workers):
            if number in busy and (answer := worker.poll()):
                busy.remove(number)
                send(store, f"answer/{rank}/{number}", answer)
            elif number not in busy and (job := receive(store, f"job/{rank}/{number}")):
                busy.add(number)
                worker.start(from_plain(Job, job))
        time.sleep(_POLL_SECONDS)


def _objection(entries: list[Any]) -> str | None:
    try:
        check_fingerprint()
        for entry, configs in entries:
            if json.loads(json.dumps(load_algorithm(Entry(**entry)).configs)) != configs:
                return f"it has another version of {entry['spec']}: give every machine the same"
    except MattazzaError as error:
        return str(error)
    return None
