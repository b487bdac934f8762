"""Rows on how time and memory grow. Each size is measured in a fresh process."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import loops
from mattazza_env import BatchEnv, evaluate
from measuring import Options, Row, in_fresh_process, rate

_TABLES = (1_000, 10_000, 100_000, 1_000_000)
_FEWEST_WEIGHED = 100_000
_MATCHES = (10_000, 100_000)
_STATUS = Path("/proc/self/status")
_MEMORY_NOTE = "Memory is the resident set, which only Linux reports. A table's share includes its int8 buffers."


def _memory(field: str) -> int | None:
    """In bytes. `getrusage` won't do, because a child starts with its parent's peak."""
    if not _STATUS.exists():
        return None
    return 1024 * int(_STATUS.read_text().partition(f"{field}:")[2].split()[0])


def _time_and_bytes_a_table(size: int, seconds: float) -> tuple[float, float | None]:
    small = BatchEnv(1, dtype=np.int8, seed=0)
    loops.batch_steps(small, small.reset())()  # loads the kernels
    before = _memory("VmRSS")
    # One small batch would vanish into memory that the process already has, so weigh several.
    envs = [BatchEnv(size, dtype=np.int8, seed=0) for _ in range(max(1, _FEWEST_WEIGHED // size))]
    buffers = [env.reset() for env in envs]
    after = _memory("VmRSS")
    resident = (after - before) / (size * len(envs)) if after and before else None
    return 1e9 / rate(loops.batch_steps(envs[0], buffers[0]), seconds), resident


def scale(options: Options) -> Iterator[Row]:
    results = {size: in_fresh_process(_time_and_bytes_a_table, size, options.seconds) for size in _TABLES}
    for size, (nanoseconds, _) in results.items():
        yield Row(f"BatchEnv.step, int8, {size:,} fresh tables", nanoseconds, "ns a table")
    for size, (_, resident) in results.items():
        yield Row(f"BatchEnv memory, {size:,} tables", resident, "bytes a table", note=_MEMORY_NOTE)


def _peak_megabytes(matches: int) -> float | None:
    evaluate("random", "random", matches=matches, workers=1)
    return (peak := _memory("VmHWM")) and peak / 1e6


def evaluation(options: Options) -> Iterator[Row]:
    in_fresh_process(_peak_megabytes, 4)  # compiling would set the peak
    few, many = (in_fresh_process(_peak_megabytes, matches) for matches in _MATCHES)
    yield Row(f"Peak memory of evaluate, {_MATCHES[1]:,} matches", many, "MB", f"{_MATCHES[0]:,} matches", few)
