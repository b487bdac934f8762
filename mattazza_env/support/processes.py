"""Worker processes, and sharing jobs among them. It serves the arena and the benchmark.

loky starts them, so a script needs no `__main__` guard. Each has a process group and a pipe to itself, which loky's own
pool does not give: so one can die, or be ended with all that it has started, at no cost to the others' jobs.
"""

import atexit
import contextlib
import multiprocessing.connection
import os
import pickle
import queue
import shutil
import signal
import tempfile
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

MOST_WORKERS = 1024
_LIBRARIES = ("OMP", "MKL", "OPENBLAS", "BLIS", "NUMBA", "NUMEXPR")
_ONE_THREAD = {"VECLIB_MAXIMUM_THREADS": "1"} | {f"{library}_NUM_THREADS": "1" for library in _LIBRARIES}
_POLL_SECONDS, _IDLE_SECONDS = 0.02, 300.0
_QUOTA_FILES = ("/sys/fs/cgroup/cpu.max", "/sys/fs/cgroup/cpu/cpu.cfs_quota_us")


def available_cores() -> int:
    """Those that this process may run on, or fewer if its container has a quota."""
    for path in _QUOTA_FILES:
        with contextlib.suppress(OSError):
            if Path(path).read_bytes()[:1].isdigit():  # no quota is "max" or "-1"
                from joblib import cpu_count  # slow to load, and seldom needed

                return int(cpu_count())
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker(Protocol):
    @property
    def lost(self) -> bool:
        """Whether it can take no more jobs."""

    def start(self, job: Any) -> None: ...

    def poll(self) -> Any:
        """The answer to the job; None until there is one."""


def share(
    jobs: Iterable[Any], team: Sequence[Worker], check_in: Callable[[], None] = lambda: None
) -> Iterator[tuple[int, Any]]:
    """Give each job to whichever worker is free, and yield its place and its answer as it ends.

    A job is drawn from `jobs` only as it starts. `check_in` is called often, and may raise to stop.
    """
    waiting, busy = enumerate(jobs), dict[Worker, int]()
    while True:
        check_in()
        for worker in team:
            if worker in busy and (answer := worker.poll()) is not None:
                yield busy.pop(worker), answer
            if worker not in busy and not worker.lost and (entry := next(waiting, None)):
                busy[worker], job = entry
                worker.start(job)
        if not busy:
            return
        if pipes := [worker.pipe for worker in busy if isinstance(worker, WorkerProcess)]:
            multiprocessing.connection.wait(pipes, _POLL_SECONDS)
        else:
            time.sleep(_POLL_SECONDS)


class ProcessDiedError(Exception):
    """It says how."""


class WorkerProcess:
    """Does one job at a time, with one math thread. A job is a function that pickles, and does not return None.

    The process starts with the first job, and again after `close`. It ends with this one, even if that is killed.
    """

    lost = False

    def __init__(self, environment: Mapping[str, str] = {}) -> None:
        self._environment = {**environment, **_ONE_THREAD, "PYTHONSAFEPATH": "1"}
        self._process: Any = None

    def open(self) -> Path:
        """Make sure that the process runs. Its temporary files go to the folder that this returns, and end with it."""
        if self._process is None or self._process.exitcode is not None:
            from joblib.externals.loky.backend.process import LokyProcess  # slow to load, and seldom needed

            self.close()
            self._folder = Path(tempfile.mkdtemp(prefix="mattazza-"))
            self.pipe, theirs = multiprocessing.Pipe()
            environment = self._environment | {"TMPDIR": str(self._folder)}
            process = LokyProcess(target=_serve, args=(theirs, self._folder), env=environment, daemon=True)
            with theirs, _ignoring_ctrl_c():
                process.start()
                self._process = process
        return self._folder

    def start(self, job: Callable[[], object]) -> None:
        self.open()
        with contextlib.suppress(ConnectionError):  # `poll` reports it
            self.pipe.send_bytes(pickle.dumps(job))

    def poll(self) -> Any:
        """What the job returned; None until then. It raises what the job raised, or `ProcessDiedError`."""
        try:
            if self._process.exitcode is None and not self.pipe.poll():
                return None
            if not self.pipe.poll():  # a process that it forked holds the pipe open
                raise EOFError
            answer, trace = self.pipe.recv()
        except (EOFError, OSError):
            if (status := self._process.exitcode) is None:
                return None
            raise ProcessDiedError(_cause_of_death(status)) from None
        if trace:
            raise answer from RuntimeError(f"in a worker process:\n{trace}")
        return answer

    def dismiss(self) -> None:
        if self._process is not None:
            with contextlib.suppress(ConnectionError):
                self.pipe.send_bytes(b"")

    def close(self, patience: float = 0) -> None:
        """End the process with all that it has started, after waiting up to `patience` seconds."""
        if (process := self._process) is not None:
            self._process = None
            process.join(patience)
            if process.exitcode is None:
                os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
            _kill_group(process.pid)
            process.join()
            self.pipe.close()
            shutil.rmtree(self._folder, ignore_errors=True)


_spare: dict[WorkerProcess, threading.Timer] = {}


@contextlib.contextmanager
def borrowed(count: int) -> Iterator[list[WorkerProcess]]:
    """Processes that stay for a while afterwards, so that the next caller need not wait. Any exception ends them."""
    team = [worker for worker in list(_spare)[:count] if _claim(worker)]
    team += [WorkerProcess() for _ in range(count - len(team))]
    with contextlib.ExitStack() as stack:
        for worker in team:
            stack.callback(worker.close)
        yield team
        stack.pop_all()
    for worker in team:
        timer = _spare[worker] = threading.Timer(_IDLE_SECONDS, _retire, [[worker]])
        timer.daemon = True
        timer.start()


def _claim(worker: WorkerProcess) -> bool:
    """Only one thread can succeed."""
    if timer := _spare.pop(worker, None):
        timer.cancel()
    return timer is not None


def _retire(workers: Iterable[WorkerProcess]) -> None:
    """They get a moment to end by themselves, which flushes the files that their jobs left open."""
    leaving = list(filter(_claim, list(workers)))
    for worker in leaving:
        worker.dismiss()
    for worker in leaving:
        worker.close(patience=2)


atexit.register(_retire, _spare)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_spare.clear)


@contextlib.contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A process that starts in here inherits it, so a Ctrl-C while it loads brings no traceback."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread() and signal.getsignal(signal.SIGINT) is not None:
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def _cause_of_death(status: int) -> str:
    if status >= 0:
        return f"its process ended with exit status {status}"
    hint = ", as happens when memory runs out" if -status == signal.SIGKILL else ""
    return f"its process died of signal {-status} ({signal.strsignal(-status)}){hint}"


def _kill_group(leader: int) -> None:
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _serve(pipe: multiprocessing.connection.Connection, folder: Path) -> None:
    if hasattr(os, "setsid"):
        os.setsid()  # out of Ctrl-C's reach, at the head of a group that can be ended whole
        os.set_inheritable(pipe.fileno(), False)
        signal.signal(signal.SIGINT, signal.default_int_handler)
    # A job may start processes of its own, as in any other program, and must not wait for ever if it reads its input.
    multiprocessing.current_process().daemon = False
    multiprocessing.set_start_method(None, force=True)
    del os.environ["PYTHONSAFEPATH"]
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    jobs = queue.SimpleQueue[bytes]()
    threading.Thread(target=_listen, args=(pipe, folder, jobs), daemon=True).start()
    while job := jobs.get():
        try:
            pipe.send((pickle.loads(job)(), ""))
        except Exception as error:
            pipe.send((error, traceback.format_exc()))


def _listen(pipe: multiprocessing.connection.Connection, folder: Path, jobs: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes when the parent ends, however that comes about."""
    with contextlib.suppress(EOFError, OSError):
        while True:
            jobs.put(pipe.recv_bytes())
    shutil.rmtree(folder, ignore_errors=True)
    _kill_group(os.getpid())
    os._exit(1)
