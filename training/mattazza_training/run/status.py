"""What commands and the benchmark need to know about a run without importing torch: its progress and stop signals."""

import os
import signal
import threading
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType
from typing import Any, Self


@dataclass(frozen=True)
class TrainStatus:
    """What `train` reports after each update, and returns at the end."""

    folder: Path
    decisions: int
    seconds: float
    """Spent learning: compiling, evaluating and saving do not count."""
    done: float
    """The share of the budget that is spent, from 0 to 1."""
    rules: str
    eval_against: str
    win_rate: float | None
    """At the last evaluation."""
    best_win_rate: float | None
    losses: dict[str, float] = field(hash=False)
    """The means over the last update, named as in metrics.jsonl, such as `policy_loss`. Empty before the first."""
    player: str
    """The spec that plays the run's best checkpoint: the folder, after the user's network if it has one."""
    algorithm: str


class StopRequest:
    """Turns Ctrl-C and SIGTERM into the flag `made`, which training polls. A second Ctrl-C interrupts at once."""

    def __init__(self) -> None:
        self.made = False
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._handlers = {number: signal.signal(number, self._note) for number in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)

    def _note(self, number: int, frame: FrameType | None) -> None:
        if self.made and number == signal.SIGINT:
            raise KeyboardInterrupt
        self.made = True


def launched_by_torchrun() -> bool:
    """Whether this process is one of several ranks."""
    return "RANK" in os.environ and "MASTER_ADDR" in os.environ and int(os.environ.get("WORLD_SIZE", 1)) > 1
