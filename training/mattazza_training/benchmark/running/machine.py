"""What a run was made with."""

import contextlib
import functools
import importlib.metadata
import platform
import re
from pathlib import Path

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
