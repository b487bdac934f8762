"""The worker pool, on joblib. Its processes are loky's, so a script that uses them needs no `__main__` guard."""

import contextlib
import math
import os
import signal
import threading
import time
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from mattazza_env.support.checks import check_integer

T = TypeVar("T")

MOST_WORKERS = 1024
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS")

WorkerDiedError = BrokenProcessPool
"""A worker process crashed or was killed, as happens when memory runs out."""


def available_cores() -> int:
    """Those that this process may run on, or fewer if its container has a quota."""
    import joblib  # slow to import

    return int(joblib.cpu_count())


def check_workers(workers: int | None) -> int | None:
    return None if workers is None else check_integer("workers", workers, 1, MOST_WORKERS)


def run_parallel(jobs: Iterable[Callable[[], T]], workers: int, *, threads: bool = False) -> Generator[T]:
    """The jobs' results, in order. Closing the generator ends any process that is still busy.

    Each process has one math thread, and is kept for a few minutes for the next call. With one worker, the jobs run
    in the calling thread.
    """
    import joblib

    options = {} if threads else {"inner_max_num_threads": 1, "initializer": _start_worker, "initargs": (os.getpid(),)}
    with joblib.parallel_config("threading" if threads else "loky", **options), _ignoring_ctrl_c():
        pool = joblib.Parallel(workers, return_as="generator", batch_size=1)
        results = pool((job, (), {}) for job in jobs)
    try:
        for result in results:  # noqa: UP028 - `yield from` would close it outside the filter below
            yield result
    finally:
        with warnings.catch_warnings(action="ignore"):  # joblib warns that some results were not wanted
            results.close()


def isolated_process() -> Any:
    """One worker process as an executor, for jobs whose crashes and side effects must reach no other worker.

    `shutdown(kill_workers=True)` ends it, with any processes that it has started.
    """
    from joblib.externals import loky

    one_thread = dict.fromkeys(_THREAD_VARIABLES, "1")
    process = loky.ProcessPoolExecutor(1, initializer=_start_worker, initargs=(os.getpid(),), env=one_thread)
    with _ignoring_ctrl_c():
        process.submit(int)  # which starts it
    return process


@contextlib.contextmanager
def _ignoring_ctrl_c() -> Iterator[None]:
    """A process that starts in the block inherits this, so a Ctrl-C while it loads prints no traceback."""
    with contextlib.ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            stack.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, signal.SIG_IGN))
        yield


def _start_worker(parent: int) -> None:
    from joblib.externals.loky import process_executor

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C, and ends its workers
    _exit_with(parent)
    # loky would take the memory that importing torch needs for a leak, and replace the worker after its first job.
    process_executor._MAX_MEMORY_LEAK_SIZE = math.inf  # noqa: SLF001


def _exit_with(parent: int) -> None:
    """End this process, and those that it has started, when `parent` ends, even by a kill."""
    import psutil

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            for child in psutil.Process().children(recursive=True):
                child.kill()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
