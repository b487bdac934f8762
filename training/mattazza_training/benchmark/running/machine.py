"""What a run was made with, and the CPU time that its learning took."""

import contextlib
import functools
import importlib.metadata
import platform
import re
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

_PACKAGES = ("mattazza", "numpy", "numba", "torch", "gymnasium")


@functools.cache
def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in _PACKAGES:
        with contextlib.suppress(importlib.metadata.PackageNotFoundError):
            found[package] = importlib.metadata.version(package)
    return found


@functools.cache
def processor(cpuinfo: Path = Path("/proc/cpuinfo")) -> str:
    """With its family and model, because virtual machines give several generations one name."""
    found: dict[str, str] = {}
    with contextlib.suppress(OSError):
        found = dict(re.findall(r"^(.+?)\t*: (.+)", cpuinfo.read_text("utf-8", "replace"), re.MULTILINE))
    name = found.get("model name") or platform.processor() or platform.machine()
    if "cpu family" in found and "model" in found:
        return f"{name} (family {found['cpu family']}, model {found['model']})"
    return name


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
