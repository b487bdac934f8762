"""Keeping a server's memory bounded."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """The things that were last used, up to a limit. Threads may share it."""

    def __init__(self, limit: int) -> None:
        self._limit, self._lock = limit, threading.Lock()
        self._things: OrderedDict[str, T] = OrderedDict()

    def get(self, key: str, make: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._things:
                self._things[key] = make()
            self._things.move_to_end(key)
            if len(self._things) > self._limit:
                self._things.popitem(last=False)
            return self._things[key]

    def forget(self, key: str) -> None:
        with self._lock:
            self._things.pop(key, None)

    def __len__(self) -> int:
        return len(self._things)
