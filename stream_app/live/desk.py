"""Small values that last for a while: sessions, places in the queue, and who has which case."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from cachetools import TLRUCache

_MEMORY_BYTES = 200_000_000
_BYTES_AN_ENTRY = 300


class Desk(ABC):
    """An absent value reads as empty."""

    @abstractmethod
    def get(self, name: str, seconds: float = 0) -> bytes:
        """The value then lasts for at least so many more seconds."""

    @abstractmethod
    def put(self, name: str, value: bytes, seconds: float, expected: bytes | None = None) -> bool:
        """False, with nothing changed, if a value is `expected` and another is there."""

    def drop(self, name: str) -> None:
        self.put(name, b"", 0)

    def update(self, name: str, change: Callable[[bytes], bytes], seconds: float) -> bytes:
        while True:
            before = self.get(name)
            if self.put(name, after := change(before), seconds, before):
                return after


class MemoryDesk(Desk):
    """For a folder or a snapshot, which one process serves."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._values: TLRUCache[str, tuple[bytes, float]] = TLRUCache(
            _MEMORY_BYTES,
            ttu=lambda name, kept, now: kept[1],
            getsizeof=lambda kept: len(kept[0]) + _BYTES_AN_ENTRY,
        )

    def get(self, name: str, seconds: float = 0) -> bytes:
        with self._lock:
            value, deadline = self._values.get(name, (b"", 0))
            if value and (later := time.monotonic() + seconds) > deadline:
                self._values[name] = value, later
        return value

    def put(self, name: str, value: bytes, seconds: float, expected: bytes | None = None) -> bool:
        with self._lock:
            if expected not in (None, self._values.get(name, (b"", 0))[0]):
                return False
            self._values.pop(name, None)
            self._values[name] = value, time.monotonic() + seconds
        return True
