"""Refusing sizes that cannot fit in memory, before anything is built.

Callers give the least that they will need, and it is judged against all that there is, not against what is free now.
So nothing that could work is refused.
"""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

from mattazza_env.errors import MattazzaError, OptionError

_ALWAYS_FITS = 1 << 25
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_FAILED_ALLOCATIONS = ("can't allocate memory", "not enough memory", "out of memory", "bad_alloc", "Allocation failed")
"""In the RuntimeErrors of torch and Numba."""


def check_fits(what: str, needed: int, in_all: int = 0) -> None:
    """`what` names the options. It needs `needed` more bytes in this process, and `in_all` with any that it starts."""
    if max(needed, in_all) < _ALWAYS_FITS:
        return
    import psutil

    swap = psutil.swap_memory().total
    limits = [
        (max(needed, in_all), psutil.virtual_memory().total + swap, "this machine has"),
        (max(needed, in_all), _container_limit() + swap, "this container or job may use"),
    ]
    if hasattr(psutil, "RLIMIT_AS") and (most := psutil.Process().rlimit(psutil.RLIMIT_AS)[0]) >= 0:
        limits.append((needed, max(most - psutil.Process().memory_info().vms, 0), "this process's ulimit leaves"))
    for wanted, room, whose in sorted(limits, key=lambda limit: limit[1]):
        if wanted > room:
            raise OptionError(
                f"{what} needs at least {_size(wanted)} of memory, and {whose} {_size(room)}: ask for less"
            )


@contextlib.contextmanager
def fitting(what: str, needed: int = 0, in_all: int = 0) -> Iterator[None]:
    """`check_fits`, and an error of the same kind if the block runs out of memory all the same."""
    check_fits(what, needed, in_all)
    try:
        yield
    except MattazzaError:
        raise
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not any(words in str(error) for words in _FAILED_ALLOCATIONS):
            raise
        raise OptionError(f"{what} ran out of memory: ask for less, or free some") from error


def _container_limit() -> float:
    """The lowest limit of this process's control group and those above it, in either version of cgroups."""
    limit = math.inf
    with contextlib.suppress(OSError, ValueError):
        for _, controllers, group in (line.split(":", 2) for line in _OWN_CGROUPS.read_text().splitlines()):
            if name := {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controllers):
                own = Path(group.lstrip("/"))
                for folder in (own, *own.parents):
                    with contextlib.suppress(OSError, ValueError):  # it is "max", or not mounted in a container
                        limit = min(limit, int((_CGROUPS / controllers / folder / name).read_text()))
    return limit


def _size(count: float) -> str:
    return f"{min(count, 10**30) / 1e9:,.1f} GB"
