"""The CPU time that learning takes."""

import contextlib
import time
from collections.abc import Iterator

import psutil


class LearningClock:
    """Counts every thread of this process, and any processes that it starts, except while paused."""

    def __init__(self) -> None:
        self._origin = _cpu_seconds()

    @contextlib.contextmanager
    def paused(self) -> Iterator[float]:
        """Gives the seconds so far."""
        seconds = _cpu_seconds() - self._origin
        try:
            yield seconds
        finally:
            self._origin = _cpu_seconds() - seconds


def _cpu_seconds() -> float:
    process = psutil.Process()
    seconds: float = time.process_time() + sum(process.cpu_times()[2:4])  # with the children that have ended
    for child in process.children(recursive=True):
        with contextlib.suppress(psutil.Error):
            seconds += sum(child.cpu_times()[:4])
    return seconds
