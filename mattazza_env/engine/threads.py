"""Running a kernel over slices of a batch, on threads.

Numba's `parallel=True` kills forked children, and a pool inherited through a fork hangs them. So kernels release the
GIL instead, and each process starts its own threads. A step takes under a millisecond, of which the futures of a
`ThreadPoolExecutor` would cost a fifth.
"""

import functools
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue

import numpy as np

from mattazza_env.engine.intrinsics import fetch_and_add
from mattazza_env.engine.jit import inline
from mattazza_env.engine.layout import Array

_Work = Callable[[Array, int], None]
_Job = tuple[_Work, Array, int, SimpleQueue[BaseException | None]]

_FEWEST_ROWS_A_THREAD = 1024
"""Below this, waking a thread takes longer than the work."""
_ROWS_AT_A_TIME = 128
_NEXT, _STOP, _CACHE_LINE = 0, 1, 16
"""A slice's two int64 fields, and the room that keeps them off the cache line of another's."""


def _serve(jobs: SimpleQueue[_Job]) -> None:
    while True:
        _run(*jobs.get())


def _run(work: _Work, slices: Array, thread: int, done: SimpleQueue[BaseException | None]) -> None:
    try:
        work(slices, thread)
    except BaseException as error:
        done.put(error)
    else:
        done.put(None)


@functools.cache
def _helper(process: int, number: int) -> SimpleQueue[_Job]:
    """Each slice goes first to the same thread, whose cache may still hold its tables."""
    jobs: SimpleQueue[_Job] = SimpleQueue()
    threading.Thread(target=_serve, args=(jobs,), name=f"mattazza-{number}", daemon=True).start()
    return jobs


def run_shared(work: _Work, rows: int, threads: int) -> None:
    """Call `work(slices, thread)` on each thread. Its kernel gets all of `range(rows)` done through `take_rows`."""
    threads = max(min(threads, rows // _FEWEST_ROWS_A_THREAD), 1)
    slices = np.empty((threads, _CACHE_LINE), np.int64)
    for thread in range(threads):
        slices[thread, _NEXT], slices[thread, _STOP] = rows * thread // threads, rows * (thread + 1) // threads
    if threads == 1:
        work(slices, 0)
        return
    done: SimpleQueue[BaseException | None] = SimpleQueue()
    for thread in range(1, threads):
        _helper(os.getpid(), thread).put((work, slices, thread, done))
    _run(work, slices, 0, done)
    for error in [done.get() for _ in range(threads)]:
        if error is not None:
            raise error


@inline
def take_rows(slices: Array, thread: int) -> tuple[int, int]:
    """The start and stop of a few rows that no other thread will get; equal when none are left.

    A thread finishes its own slice and then helps with the others, so one that wakes late or runs slowly delays nobody.
    """
    for offset in range(len(slices)):
        part = slices[(thread + offset) % len(slices)]
        start = fetch_and_add(part, _ROWS_AT_A_TIME)
        if start < part[_STOP]:
            return start, min(start + _ROWS_AT_A_TIME, part[_STOP])
    return 0, 0
