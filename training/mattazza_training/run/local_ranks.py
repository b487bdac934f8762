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

import psutil
from torch.distributed import FileStore  # type: ignore[attr-defined]

from mattazza_env.errors import MattazzaError
from mattazza_training.errors import RunError, TrainingInterrupted
from mattazza_training.learning.ranks import Ranks
from mattazza_training.run.loop import follow

_INTERFACE_VARIABLES = ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME")


@contextlib.contextmanager
def _on_loopback() -> Iterator[None]:
    """Local ranks meet through a file and talk on the loopback interface, so no port is open to the network."""
    before = {variable: os.environ[variable] for variable in _INTERFACE_VARIABLES if variable in os.environ}
    for _, name in socket.if_nameindex():
        if name in ("lo", "lo0"):
            os.environ.update(dict.fromkeys(_INTERFACE_VARIABLES, name))
    try:
        yield
    finally:
        for variable in _INTERFACE_VARIABLES:
            os.environ.pop(variable, None)
        os.environ.update(before)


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
        with Ranks.joined(0, size, 0, size, store) as ranks:
            try:
                yield ranks
            finally:  # before the line closes, or each follower would report that it lost its leader
                for process in followers.values():
                    process.kill()


@contextlib.contextmanager
def _follower(rank: int, size: int, meeting: str) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-P", "-m", __name__, str(rank), str(size), str(os.getpid()), meeting]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    # In a session of its own, or on Windows a group, Ctrl-C does not reach it: the leader passes the stop on.
    group = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, env=environment, start_new_session=True, creationflags=group
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def _exit_with(leader: int) -> None:
    """It polls, because on Windows a thread that waits on standard input keeps libraries from loading."""
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(leader)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _run_follower(rank: int, size: int, leader: int, meeting: str) -> None:
    threading.Thread(target=_exit_with, args=(leader,), daemon=True).start()
    store = FileStore(meeting, size)
    store.set(f"started/{rank}", "yes")
    with Ranks.joined(rank, size, rank, size, store) as ranks:
        try:
            follow(ranks)
        except TrainingInterrupted:
            pass
        except MattazzaError as error:  # said while the line is open: once it closes, the leader ends this process
            print(f"error in rank {rank}: {error}", file=sys.stderr, flush=True)
            sys.exit(1)


if __name__ == "__main__":
    _run_follower(int(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), sys.argv[4])
