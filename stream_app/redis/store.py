"""The store contract (models.state.store) on Redis."""

import secrets
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.verdicts import REVISION_FLOOR
from shillwatch.models.arrival.trust import MARKS
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.state.rows import CONTENT_SCHEMA, Array, Keys, Rows
from shillwatch.models.state.store import ROW_TYPES, Changes, Conflict, Position, TableName
from shillwatch.stream_app.redis.commit import Request, key_bytes, keys_from
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.counts import unpack_counts
from shillwatch.stream_app.redis.errors import Paused, StateReplaced, StateRewound
from shillwatch.stream_app.settings import Settings

# Redis serves one call at a time, so each is kept to a few milliseconds.
_KEYS_AT_ONCE = 2_000
_TEXTS_AT_ONCE = 500
_PAGES_AT_ONCE = 8
_SPILLED = b"*"
_NO_CONTENT = [None] * (len(CONTENT_SCHEMA) - 1)
_YEAR_2025 = 1_735_689_600


def clock_floor() -> int:
    """A revision above any published so far: no review is revised four times a second for long."""
    return max(int(4 * (time.time() - _YEAR_2025)), 0)


class RedisStore:
    """A state's `epoch` changes whenever it is restored, emptied or set back.

    A commit that was worked out on another epoch is a Conflict; or, if the store is `pinned`
    because its user has more to redo than that commit, it raises StateReplaced.
    """

    def __init__(self, connection: Connection, *, pinned: bool = False) -> None:
        self.connection = connection
        self.lease: str | None = None  # if set, a commit needs this token to hold the lease
        self.parcels: deque[str] = deque(maxlen=10_000)  # ours, for an Outbox to send
        self.has_parcels = threading.Event()
        self._pinned = pinned
        self._change = 0  # the last one seen
        self._offsets: dict[int, int] = {}  # the highest seen
        self._open("")

    def rows(self, table: TableName, keys: Keys) -> Rows:
        blank = bytes(ROW_TYPES[table].itemsize)
        found = self._read_each(keys, _KEYS_AT_ONCE, "column", table, "rows")
        rows = np.frombuffer(bytearray().join([row or blank for row in found]), ROW_TYPES[table])
        rows["key"] = keys
        return rows

    def counts(self, keys: Keys) -> Array:
        return unpack_counts(self._read_each(keys, _KEYS_AT_ONCE, "map", "counts"), len(COUNTERS))

    def content(self, keys: Keys) -> pl.DataFrame:
        found = self._read_each(keys, _TEXTS_AT_ONCE, "column", "reviews", "content")
        rows = [msgspec.msgpack.decode(row) if row else _NO_CONTENT for row in found]
        columns = [[row[at] for row in rows] for at in range(len(_NO_CONTENT))]
        return pl.DataFrame([np.array(keys, np.uint64), *columns], CONTENT_SCHEMA, orient="col")

    def reviews_of(self, user: int) -> Keys:
        key = user.to_bytes(8, "little")
        (listed,) = self.connection.read("map", "links", key)
        if listed != _SPILLED:
            return keys_from([listed])
        name = f"{self.connection.prefix}links:of:{key.hex()}"
        with self.connection.errors():
            members = self.connection.client.hscan_iter(name, count=_KEYS_AT_ONCE)
            return keys_from(member for member, _ in members)

    def trail(self, keys: Keys) -> list[tuple[int, bytes]]:
        keys = np.unique(keys)
        found = zip(keys.tolist(), self._read_each(keys, _KEYS_AT_ONCE, "trail"), strict=True)
        return [(key, entry) for key, entries in found for entry in entries]

    def values(self, names: Sequence[str]) -> list[bytes | None]:
        return self.connection.read("values", *names) if names else []

    def positions(self) -> dict[int, Position]:
        stored = self.connection.read("positions")
        positions = {
            int(partition): msgspec.json.decode(position, type=Position)
            for partition, position in zip(stored[::2], stored[1::2], strict=True)
        }
        self._note_offsets(positions)
        return positions

    def scan(self, table: TableName) -> Iterator[Rows]:
        for page in count(0, _PAGES_AT_ONCE):
            rows = self.connection.read("pages", table, page, _PAGES_AT_ONCE)
            if rows is None:
                return
            yield np.frombuffer(bytearray(rows), ROW_TYPES[table])

    def commit(self, changes: Changes) -> None:
        request = Request(changes, self.connection.name)
        # An erasure begins with a mark, and must be possible in a full Redis.
        frees_memory = changes.forgotten is not None or MARKS in changes.values
        try:
            change = self._send(request, frees_memory=frees_memory)
        except StateReplaced as error:
            self.reopen(rewound=isinstance(error, StateRewound))
            raise (error if self._pinned else Conflict()) from None
        self._change = max(self._change, change)
        self._note_offsets(changes.positions)
        if request.parcel:
            self.parcels.append(request.parcel)
            self.has_parcels.set()

    def is_empty(self) -> bool:
        return not any(len(rows) for table in ROW_TYPES for rows in self.scan(table))

    def forget_positions(self, partitions: Iterable[int]) -> None:
        """Let these partitions be read again from their start, by every worker."""
        self.connection.control("forget_positions", secrets.token_hex(8), *partitions)
        self.reopen(rewound=False)

    def check(self) -> None:
        """Raise StateReplaced if this is not the state that the last commit or check found."""
        seen = self._change
        epoch, change, _ = self.connection.read("changes", -1, 1)
        if epoch.decode() != self.epoch or change < seen:
            self.reopen(rewound=change < seen)
            address = self.connection.settings.redis_address
            raise StateReplaced(f"The state in Redis at {address} was replaced or set back")
        self._change = max(self._change, change)

    def reopen(self, *, rewound: bool) -> None:
        """Go on with what is stored now. If that is less than there was, start a new epoch,
        whose revisions are above all earlier ones."""
        self._open(self.epoch if rewound else "", REVISION_FLOOR, clock_floor())

    def close(self) -> None:
        self.connection.close()

    def _open(self, ended: str, *floor: str | int) -> None:
        epoch, change = self.connection.control("open", secrets.token_hex(8), ended, *floor)
        self.epoch: str = epoch.decode()
        self._change, self._offsets = change, {}

    def _note_offsets(self, positions: dict[int, Position]) -> None:
        for partition, position in positions.items():
            self._offsets[partition] = max(position.offset, self._offsets.get(partition, 0))

    def _send(self, request: Request, *, frees_memory: bool) -> int:
        known = {"epoch": self.epoch, "change": self._change, "known_offsets": self._offsets}
        arguments = request.arguments(**known, lease=self.lease or False)
        while True:
            try:
                return self.connection.commit(arguments, frees_memory=frees_memory)
            except Paused:
                time.sleep(0.005)

    def _read_each(self, keys: Keys, at_once: int, *read: str) -> list[Any]:
        found: list[Any] = []
        for start in range(0, len(keys), at_once):
            found += self.connection.read(*read, key_bytes(keys[start : start + at_once]))
        return found


def open_store(settings: Settings, *, pinned: bool = False) -> RedisStore:
    """The namespace's state, which is empty at first. Threads may share it."""
    return RedisStore(Connection(settings), pinned=pinned)
