"""Keeping a server's memory bounded."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """The things that were last used, up to a limit on their number, or on the sum of their `weight`s.

    Threads may share it.
    """

    def __init__(self, limit: int, weight: Callable[[T], int] = lambda thing: 1) -> None:
        self._limit, self._weight, self._lock = limit, weight, threading.Lock()
        self._things: OrderedDict[Hashable, T] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        with self._lock:
            if key not in self._things:
                self._things[key] = make()
            self._things.move_to_end(key)
            while sum(map(self._weight, self._things.values())) > self._limit:
                self._things.popitem(last=False)
            return self._things[key]

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._things.pop(key, None)

    def __len__(self) -> int:
        return len(self._things)
