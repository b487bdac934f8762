"""Ctrl-C and SIGTERM as a request to stop, which the trainer honours at a safe point."""

import signal
import threading
from types import FrameType
from typing import Any, Self


class Stop(Exception):
    """Unwinds an update or an evaluation."""


class StopRequest:
    """While entered, a first signal only sets `made`. A second Ctrl-C interrupts as usual."""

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
