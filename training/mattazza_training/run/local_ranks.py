"""Starting more ranks on this machine. The caller leads; each follower runs this module as its program."""

import contextlib
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from torch.distributed import FileStore  # type: ignore[attr-defined]

from mattazza_env.errors import MattazzaError
from mattazza_training.errors import RunError, TrainingInterrupted
from mattazza_training.learning.ranks import Ranks
from mattazza_training.run.loop import follow


@contextlib.contextmanager
def _on_loopback() -> Iterator[None]:
    """Local ranks meet through a file and talk on the loopback interface, so no port is open to the network."""
    variable = "GLOO_SOCKET_IFNAME"
    before = os.environ.get(variable)
    for _, name in socket.if_nameindex():
        if name in ("lo", "lo0"):
            os.environ[variable] = name
    try:
        yield
    finally:
        os.environ.pop(variable, None)
        if before is not None:
            os.environ[variable] = before


@contextlib.contextmanager
def local_ranks(size: int) -> Iterator[Ranks]:
    """Lead `size` ranks. Followers are plain subprocesses, so the caller's script needs no `__main__` guard."""
    if size == 1:
        yield Ranks()
        return
    with tempfile.TemporaryDirectory(prefix="mattazza-") as folder, _on_loopback(), contextlib.ExitStack() as stack:
        meeting = str(Path(folder) / "store")
        store = FileStore(meeting, size)
        followers = {rank: stack.enter_context(_follower(rank, size, meeting)) for rank in range(1, size)}
        while not store.check([f"started/{rank}" for rank in followers]):
            for rank, process in followers.items():
                if process.poll() is not None:
                    raise RunError(f"rank {rank} ended while starting, with exit status {process.returncode}")
            time.sleep(0.02)
        with Ranks.joined(0, size, 0, store) as ranks:
            try:
                yield ranks
            finally:  # before the line closes, or each follower would report that it lost its leader
                for process in followers.values():
                    process.kill()


@contextlib.contextmanager
def _follower(rank: int, size: int, meeting: str) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-P", "-m", __name__, str(rank), str(size), meeting]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # In a session of its own, Ctrl-C does not reach it: the leader passes the stop on.
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=environment, start_new_session=True) as process:
        try:
            yield process
        finally:
            process.kill()


def _exit_with_the_leader() -> None:
    os.read(0, 1)  # returns when the leader's end of the pipe closes
    os._exit(1)


def _run_follower(rank: int, size: int, meeting: str) -> None:
    threading.Thread(target=_exit_with_the_leader, daemon=True).start()
    store = FileStore(meeting, size)
    store.set(f"started/{rank}", "yes")
    with Ranks.joined(rank, size, rank, store) as ranks:
        try:
            follow(ranks)
        except TrainingInterrupted:
            pass
        except MattazzaError as error:  # said while the line is open: once it closes, the leader ends this process
            print(f"error in rank {rank}: {error}", file=sys.stderr, flush=True)
            sys.exit(1)


if __name__ == "__main__":
    _run_follower(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
