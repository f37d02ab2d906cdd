"""The contract of a live store, beyond that of any store."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple, Protocol

import numpy as np

from shillwatch.models.arrays import Array, Keys
from shillwatch.models.state.store import Changes, Store, TableName
from shillwatch.stream_app.errors import StateReplaced

SWEPT_ROWS = (
    "swept_rows"  # a stored value: the rows of a state that needs no sweep until one changes
)
_YEAR_2025 = 1_735_689_600


def clock_floor() -> int:
    """A revision above any published so far: no review is revised four times a second for long."""
    return max(int(4 * (time.time() - _YEAR_2025)), 0)


def key_bytes(keys: Array) -> bytes:
    return keys.astype("<u8", copy=False).tobytes()


def keys_from(data: Iterable[bytes]) -> Keys:
    """The distinct keys in some strings of keys, in order of first sight."""
    keys = np.frombuffer(b"".join(data), "<u8")
    return keys[np.sort(np.unique(keys, return_index=True)[1])]


def trail_keys(entries: list[tuple[int, bytes]]) -> Keys:
    return np.array([key for key, _ in entries], np.uint64)


class LogEntry(NamedTuple):
    """Who committed, and the keys that it touched."""

    writer: str
    reviews: bytes
    subjects: bytes
    noted: bytes  # reviews or subjects whose trail or content changed

    @classmethod
    def of(cls, changes: Changes, writer: str) -> "LogEntry":
        written = {name: key_bytes(rows["key"]) for name, rows in changes.rows.items()}
        noted = key_bytes(trail_keys(changes.struck + changes.trail))
        if changes.forgotten is not None:
            noted += key_bytes(changes.forgotten)
        return cls(writer, written.get("reviews", b""), written.get("subjects", b""), noted)


class LogPage(NamedTuple):
    continuity: object  # it differs once the same numbers may stand for other changes
    last: int  # the number of the latest change
    entries: list[bytes] | None  # LogEntry in MessagePack; None if some are no longer kept


class LiveStore(Store, Protocol):
    """A state's epoch changes whenever it is replaced, and with its schema.

    A commit that was worked out on another epoch is a Conflict; or, if the store is *pinned*
    because its user has more to redo than that commit, it raises StateReplaced.
    """

    @property
    def name(self) -> str:
        """The writer in this store's log entries."""

    def changes(self, since: int, count: int) -> LogPage:
        """Up to `count` of the changes after the one numbered `since`."""

    def check(self) -> None:
        """Raise StateReplaced if this is not the state that the last commit or check found."""

    def follow(self) -> None:
        """As `check`, but a store that is not pinned just goes on with what is stored now."""

    def is_empty(self, tables: Iterable[TableName] = ...) -> bool: ...

    def close(self) -> None: ...


class Following(ABC):
    """LiveStore's `follow`, from a store's own `check`."""

    _pinned: bool

    @abstractmethod
    def check(self) -> None: ...

    def follow(self) -> None:
        try:
            self.check()
        except StateReplaced:
            if self._pinned:
                raise
