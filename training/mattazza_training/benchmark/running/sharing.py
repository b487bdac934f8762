"""Sharing jobs among the ranks of torchrun, through its key-value store. Only rank 0 uses the folder.

Each rank has workers of its own. Rank 0 gives a job to whichever is free, and the other ranks pass messages on.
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
from mattazza_training.benchmark.protocol.fingerprint import check_fingerprint
from mattazza_training.benchmark.results.files import from_plain
from mattazza_training.benchmark.running.jobs import Answer, Job
from mattazza_training.benchmark.running.plugins import load_algorithm
from mattazza_training.benchmark.running.suite import Entry
from mattazza_training.benchmark.running.workers import LocalWorker
from mattazza_training.errors import BenchmarkError

POLL_SECONDS = 0.02
SILENCE_SECONDS = 60.0
"""A rank that has shown no sign of life for this long is given up."""
_START_SECONDS = 1800
_PART_BYTES = 4 << 20
"""The store takes no value over 8 MB."""


class Post:
    """Messages by name, each of which is read once."""

    def __init__(self, store: Any, rank: int, size: int) -> None:
        self.store, self.rank, self.size = store, rank, size

    @classmethod
    def from_torchrun(cls) -> "Post":
        from torch.distributed import PrefixStore, rendezvous  # type: ignore[attr-defined]

        with talking():
            store, rank, size = next(rendezvous("env://", timeout=timedelta(seconds=_START_SECONDS)))
            store.set_timeout(timedelta(seconds=SILENCE_SECONDS))
        prefix = f"mattazza/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}"
        return cls(PrefixStore(prefix, store), rank, size)

    def send(self, name: str, data: bytes) -> None:
        starts = range(0, len(data), _PART_BYTES)
        with talking():
            for part, start in enumerate(starts):
                self.store.set(f"{name}/{part}", data[start : start + _PART_BYTES])
            self.store.set(name, str(len(starts)))

    def receive(self, name: str) -> bytes | None:
        with talking():
            if not self.store.check([name]):
                return None
            keys = [f"{name}/{part}" for part in range(int(self.store.get(name)))]
            data = b"".join(self.store.get(key) for key in keys)
            for key in (name, *keys):
                self.store.delete_key(key)
        return data

    def count(self, name: str, more: int = 0) -> int:
        with talking():
            return int(self.store.add(name, more))


@contextlib.contextmanager
def talking() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise BenchmarkError(
            "the ranks lost contact. Finished runs are saved: run the same command again to go on"
        ) from error


class RemoteWorker:
    """Rank 0's handle on a worker of another rank."""

    def __init__(self, post: Post, rank: int, number: int) -> None:
        self._post, self._rank, self._name = post, rank, f"{rank}/{number}"
        self._beats, self._heard = 0, time.monotonic()
        self.lost = False

    def start(self, job: Job) -> None:
        self._post.send(f"job/{self._name}", job.to_bytes())

    def poll(self) -> Answer | None:
        if data := self._post.receive(f"answer/{self._name}"):
            return Answer.from_bytes(data)
        if (beats := self._post.count(f"alive/{self._rank}")) != self._beats:
            self._beats, self._heard = beats, time.monotonic()
        self.lost = time.monotonic() - self._heard > SILENCE_SECONDS
        return Answer(error=f"rank {self._rank} was killed, hangs or is cut off") if self.lost else None


@contextlib.contextmanager
def leading(post: Post) -> Iterator[None]:
    """However rank 0 ends, the others are told."""
    try:
        yield
    finally:
        with contextlib.suppress(BenchmarkError):
            post.count("over", 1)
            deadline = time.monotonic() + 1  # the store may be this process's own, and close with it
            while post.count("left") < post.size - 1 and time.monotonic() < deadline:
                time.sleep(POLL_SECONDS)


def recruit(post: Post, entries: Sequence[Entry], configs: Sequence[object]) -> list[RemoteWorker]:
    """The other ranks' workers, once each rank has found the same algorithms as this one."""
    ranks, workers = range(1, post.size), list[RemoteWorker]()
    for rank in ranks:
        post.send(f"entries/{rank}", json.dumps([asdict(entry) for entry in entries]).encode())
    deadline = time.monotonic() + _START_SECONDS
    for rank in ranks:
        while (data := post.receive(f"ready/{rank}")) is None:
            if time.monotonic() > deadline:
                raise BenchmarkError(f"rank {rank} has not started in {_START_SECONDS // 60} minutes")
            time.sleep(POLL_SECONDS)
        reply = json.loads(data)
        if "error" in reply:
            raise BenchmarkError(f"on rank {rank}: {reply['error']}")
        for entry, ours, theirs in zip(entries, configs, reply["configs"], strict=True):
            if ours != theirs:
                raise BenchmarkError(f"rank {rank} has another version of {entry.spec}: give every machine the same")
        workers += [RemoteWorker(post, rank, number) for number in range(reply["workers"])]
    return workers


def follow(post: Post, workers: Sequence[LocalWorker], check_in: Callable[[], None]) -> None:
    """Be any rank but 0, until that says that it is over. `check_in` may raise, to stop."""
    busy: set[int] = set()
    while not post.count("over"):
        check_in()
        post.count(f"alive/{post.rank}", 1)
        if data := post.receive(f"entries/{post.rank}"):
            post.send(f"ready/{post.rank}", json.dumps(_readiness(json.loads(data), len(workers))).encode())
        for number, worker in enumerate(workers):
            if number in busy and (answer := worker.poll()):
                busy.remove(number)
                post.send(f"answer/{post.rank}/{number}", answer.to_bytes())
            elif number not in busy and (data := post.receive(f"job/{post.rank}/{number}")):
                busy.add(number)
                worker.start(Job.from_bytes(data))
        time.sleep(5 * POLL_SECONDS)
    post.count("left", 1)


def _readiness(entries: list[object], workers: int) -> dict[str, object]:
    try:
        check_fingerprint()
        return {"workers": workers, "configs": [load_algorithm(from_plain(Entry, each)).configs for each in entries]}
    except MattazzaError as error:
        return {"error": str(error)}
