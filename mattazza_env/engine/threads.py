"""Running a kernel over slices of a batch, on threads.

Numba's `parallel=True` kills forked children, and a pool inherited through a fork hangs them. So kernels release the
GIL instead, and each process makes its own pool.
"""

import functools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

_FEWEST_ROWS_A_THREAD = 512
"""Below this, waking a thread takes longer than the work."""


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(threads, thread_name_prefix="mattazza")


def run_sliced(work: Callable[[int, int], None], rows: int, threads: int) -> None:
    """Call `work(start, stop)` on slices that together cover `range(rows)`."""
    slices = min(threads, rows // _FEWEST_ROWS_A_THREAD)
    if slices <= 1:
        work(0, rows)
        return
    edges = [rows * part // slices for part in range(slices + 1)]
    pool = _pool(os.getpid(), threads - 1)
    others = [pool.submit(work, edges[part], edges[part + 1]) for part in range(1, slices)]
    try:
        work(0, edges[1])
    finally:
        wait(others)
    for other in others:
        other.result()
