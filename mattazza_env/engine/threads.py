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

_Work = Callable[[int, int], None]
_Job = tuple[_Work, int, int, SimpleQueue[BaseException | None]]

_FEWEST_ROWS_A_THREAD = 1024
"""Below this, waking a thread takes longer than the work."""
_HEAD_START_ROWS = 1024
"""What the caller gets through while the others wake. If it finishes last, it need not sleep and be woken in turn."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _serve(jobs: SimpleQueue[_Job]) -> None:
    while True:
        _run(*jobs.get())


def _run(work: _Work, start: int, stop: int, done: SimpleQueue[BaseException | None]) -> None:
    try:
        work(start, stop)
    except BaseException as error:
        done.put(error)
    else:
        done.put(None)


@functools.cache
def _helper(process: int, number: int) -> SimpleQueue[_Job]:
    """Each slice always goes to the same thread, whose cache may still hold its tables."""
    jobs: SimpleQueue[_Job] = SimpleQueue()
    threading.Thread(target=_serve, args=(jobs,), name=f"mattazza-{number}", daemon=True).start()
    return jobs


def run_sliced(work: _Work, rows: int, threads: int) -> None:
    """Call `work(start, stop)` on slices that together cover `range(rows)`."""
    shared = rows - _HEAD_START_ROWS
    slices = min(threads, shared // _FEWEST_ROWS_A_THREAD)
    if slices <= 1:
        work(0, rows)
        return
    edges = [_HEAD_START_ROWS + shared * part // slices for part in range(1, slices + 1)]
    done: SimpleQueue[BaseException | None] = SimpleQueue()
    for number in range(1, slices):
        _helper(os.getpid(), number).put((work, edges[number - 1], edges[number], done))
    _run(work, 0, edges[0], done)
    for error in [done.get() for _ in range(slices)]:
        if error is not None:
            raise error
