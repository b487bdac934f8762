"""What the groups of rows in run.py share: a row, its target, and ways to time work."""

import importlib
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")

Loop: TypeAlias = Callable[[], tuple[int, float]]
"""Does a little more of some work, and returns how many units it did and the seconds that count."""

INSTALL_PEERS = 'pip install ".[peers]"'


@dataclass(frozen=True)
class Options:
    seconds: float
    """For one measurement of one loop."""
    repeats: int
    tables: int
    """The size of a batch."""
    against: str
    """The opponent that the strength of a short run is measured against."""


@dataclass(frozen=True)
class Row:
    """One line of the report. A target is for the ratio if the row has a baseline, and else for the value."""

    work: str
    value: float | None
    """None if it could not be measured; the note says why."""
    unit: str
    baseline: str | None = None
    baseline_value: float | None = None
    at_least: float | None = None
    at_most: float | None = None
    note: str | None = None

    @property
    def ratio(self) -> float | None:
        return self.value / self.baseline_value if self.value is not None and self.baseline_value else None

    @property
    def met(self) -> bool | None:
        """None if there is no target, or nothing to hold against it."""
        figure = self.ratio if self.baseline else self.value
        if figure is None or (self.at_least is None and self.at_most is None):
            return None
        return (self.at_least is None or figure >= self.at_least) and (self.at_most is None or figure <= self.at_most)


class MissingPeerError(Exception):
    pass


def import_peer(module: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingPeerError(f"{module} is missing ({error}): run {INSTALL_PEERS}") from None


def rate(loop: Loop, seconds: float) -> float:
    """Units a second, over about that much wall-clock time."""
    units, counted, end = 0, 0.0, time.perf_counter() + seconds
    while not units or time.perf_counter() < end:
        more, took = loop()
        units, counted = units + more, counted + took
    return units / counted


def side_by_side(loops: list[Loop]) -> Loop:
    """The loops at once, on a thread each. Their rates add up."""

    def loop() -> tuple[int, float]:
        with ThreadPoolExecutor(len(loops)) as pool:
            return round(sum(pool.map(rate, loops, [0.5] * len(loops)))), 1.0

    return loop


def median_rates(loops: dict[str, Loop], options: Options) -> dict[str, float]:
    """The loops take turns, so that a busy moment on the machine does not fall on one of them alone."""
    for loop in loops.values():
        loop()  # compiles, and warms the caches
    laps = [{name: rate(loop, options.seconds) for name, loop in loops.items()} for _ in range(options.repeats)]
    return {name: statistics.median(lap[name] for lap in laps) for name in loops}


def in_fresh_process(function: Callable[..., T], *arguments: Any) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
