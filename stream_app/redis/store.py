"""The store contract (models/state/store.py) on Redis."""

import secrets
import threading
import time
from binascii import unhexlify
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Any

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.verdicts import REVISION_FLOOR
from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.state.store import TABLES, Changes, Conflict, Position, TableName, row_type
from shillwatch.stream_app.errors import StateReplaced
from shillwatch.stream_app.live.blobs import content_from, rows_from
from shillwatch.stream_app.live.counts import unpack_counts
from shillwatch.stream_app.live.store import Following, LogPage, clock_floor, key_bytes, keys_from
from shillwatch.stream_app.redis.commit import OutboxEntry, Request
from shillwatch.stream_app.redis.connection import Argument, Connection
from shillwatch.stream_app.redis.errors import Paused, StateRewound
from shillwatch.stream_app.settings import Settings

# Redis serves one call at a time, so each is kept to a few milliseconds.
_KEYS_AT_ONCE = 2_000
_TEXTS_AT_ONCE = 500
_PAGES_AT_ONCE = 8
_SPILLED = b"*"
_MOST_UNSENT = 1_000  # any beyond these are sent from Redis, a few seconds later
WENT_BACK = "went_back"  # a stored value: the epoch that began with the latest loss or restore

Reconcile = Callable[["RedisStore"], None]


class RedisStore(Following):
    """A LiveStore. Its epoch also changes when Redis is emptied or set back.

    `reconcile` is given a plain store at the start, in each new epoch and after each interruption.
    Until it has returned, nothing is committed, and a store that is not pinned reads nothing.
    """

    def __init__(
        self, connection: Connection, *, pinned: bool = False, reconcile: Reconcile | None = None
    ) -> None:
        self.connection, self.name = connection, connection.name
        self.lease: str | None = None  # if set, a commit needs this token to hold the lease
        self.writes_when_full = False
        # What our commits left in the outbox, by name, for an Outbox to send.
        self.unsent: deque[tuple[str, OutboxEntry]] = deque(maxlen=_MOST_UNSENT)
        self.has_unsent = threading.Event()
        self.epoch, self.schema = "", Schema()
        self._pinned, self._reconcile = pinned, reconcile
        self._change = 0  # the last one seen
        self._offsets: dict[int, int] = {}  # the highest seen
        self._opening = threading.RLock()
        self._open("")

    def declare(self, fields: Sequence[Field]) -> None:
        while (schema := self.schema.declaring(fields)) != self.schema:
            encoded = msgspec.json.encode(schema)
            self.connection.control("declare", encoded, self.epoch, secrets.token_hex(8))
            self.reopen(rewound=False)

    def rows(self, table: TableName, keys: Keys) -> Rows:
        found = self._read_each(keys, _KEYS_AT_ONCE, "column", table, "rows")
        return rows_from(row_type(self.schema, table), found, keys)

    def reviews_and_values(
        self, keys: Keys, names: Sequence[str]
    ) -> tuple[Rows, list[bytes | None]]:
        first, rest = keys[:_KEYS_AT_ONCE], keys[_KEYS_AT_ONCE:]
        found, values = self._read("reviews_and_values", key_bytes(first), *names)
        found += self._read_each(rest, _KEYS_AT_ONCE, "column", "reviews", "rows")
        return rows_from(row_type(self.schema, "reviews"), found, keys), values

    def counts(self, keys: Keys) -> Array:
        return unpack_counts(self._read_each(keys, _KEYS_AT_ONCE, "map", "counts"), len(COUNTERS))

    def content(self, keys: Keys) -> pl.DataFrame:
        found = self._read_each(keys, _TEXTS_AT_ONCE, "column", "reviews", "content")
        return content_from(self.schema, found, keys)

    def reviews_of(self, user: int) -> Keys:
        key = user.to_bytes(8, "little")
        (listed,) = self._read("map", "links", key)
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

    def trail_containing(self, part: bytes) -> list[tuple[int, bytes]]:
        found, cursor = set(), b"0"
        while True:
            cursor, entries = self._read("trail_containing", part, cursor)
            found |= {(int.from_bytes(unhexlify(key), "little"), entry) for key, entry in entries}
            if cursor == b"0":
                return list(found)

    def values(self, names: Sequence[str]) -> list[bytes | None]:
        return self._read("values", *names) if names else []

    def positions(self) -> dict[int, Position]:
        stored = self._read("positions")
        positions = {
            int(partition): msgspec.json.decode(position, type=Position)
            for partition, position in zip(stored[::2], stored[1::2], strict=True)
        }
        self._note_offsets(positions)
        return positions

    def scan(self, table: TableName) -> Iterator[Rows]:
        dtype = row_type(self.schema, table)
        for page in count(0, _PAGES_AT_ONCE):
            rows = self._read("pages", table, page, _PAGES_AT_ONCE, dtype.itemsize)
            if rows is None:
                return
            yield np.frombuffer(bytearray(rows), dtype)

    def commit(self, changes: Changes) -> None:
        request = Request(changes, self.connection.name)
        try:
            if self._is_in_doubt():
                self.check()
            change = self._send(request, even_if_full=changes.erasing or self.writes_when_full)
        except StateReplaced as error:
            raise (error if self._pinned else Conflict()) from None
        self._change = max(self._change, change)
        self._note_offsets(changes.positions)
        if request.outbox_entry:
            self.unsent.append(request.outbox_entry)
            self.has_unsent.set()

    def changes(self, since: int, count: int) -> LogPage:
        epoch, last, entries = self.connection.read("changes", since, count)
        # Another server may have another past under the same numbers.
        return LogPage((epoch, self.connection.interruptions), last, entries)

    def is_empty(self, tables: Iterable[TableName] = TABLES) -> bool:
        return not any(len(rows) for table in tables for rows in self.scan(table))

    def forget_positions(self, partitions: Iterable[int]) -> None:
        """Let these partitions be read again from their start, by every worker."""
        self.connection.control("forget_positions", secrets.token_hex(8), *partitions)
        self.reopen(rewound=False)

    def check(self) -> None:
        with self._opening:
            known, seen = self.epoch, self._change
            epoch, change, _ = self.connection.read("changes", -1, 1)
            if epoch.decode() != known or change < seen or self._is_in_doubt():
                self.reopen(rewound=change < seen)
            if self.epoch != known:
                address = self.connection.settings.redis_address
                raise StateReplaced(
                    f"The state in Redis at {address} was replaced, set back or declared anew"
                )
            self._change = max(self._change, change)

    def reopen(self, *, rewound: bool, floor: int = 0) -> None:
        """Go on with what is stored now. If that is less than there was, start a new epoch,
        whose revisions are above all earlier ones and above `floor`."""
        ended = self.epoch if rewound else ""
        self._open(ended, max(clock_floor(), floor), REVISION_FLOOR, WENT_BACK)

    def close(self) -> None:
        self.connection.close()

    def _open(self, ended: str, *loss: str | int) -> None:
        with self._opening:
            interruptions = self.connection.interruptions
            epoch, change, schema = self.connection.control(
                "open", secrets.token_hex(8), ended, *loss
            )
            epoch, schema = epoch.decode(), msgspec.json.decode(schema, type=Schema)
            if self._reconcile:
                plain = RedisStore(self.connection, pinned=True)
                self._reconcile(plain)
                epoch, change, schema = plain.epoch, plain._change, plain.schema
            if epoch != self.epoch:
                self._change, self._offsets = 0, {}
            self.schema, self.epoch, self._change = schema, epoch, max(change, self._change)
            self._interruptions = interruptions

    def _is_in_doubt(self) -> bool:
        return bool(self._reconcile) and self._interruptions != self.connection.interruptions

    def _read(self, name: str, *arguments: Argument) -> Any:
        if self._pinned or not self._reconcile:
            return self.connection.read(name, *arguments)
        while True:
            interruptions = self._interruptions
            with suppress(StateReplaced):
                seen = self.epoch, self._change
                found = self.connection.read("if_continuous", *seen, name, *arguments)
                if self.connection.interruptions == interruptions:
                    return found
            self.follow()

    def _note_offsets(self, positions: dict[int, Position]) -> None:
        for partition, position in positions.items():
            self._offsets[partition] = max(position.offset, self._offsets.get(partition, 0))

    def _send(self, request: Request, *, even_if_full: bool) -> int:
        known = {"epoch": self.epoch, "change": self._change, "known_offsets": self._offsets}
        arguments = request.arguments(**known, lease=self.lease or False)
        while True:
            try:
                return self.connection.commit(arguments, even_if_full=even_if_full)
            except Paused:
                time.sleep(0.005)
            except StateReplaced as error:
                self.reopen(rewound=isinstance(error, StateRewound))
                raise

    def _read_each(self, keys: Keys, at_once: int, *read: str) -> list[Any]:
        found: list[Any] = []
        for start in range(0, len(keys), at_once):
            found += self._read(*read, key_bytes(keys[start : start + at_once]))
        return found


def open_store(settings: Settings, *, pinned: bool = False) -> RedisStore:
    """The namespace's state, which is empty at first. Threads may share it."""
    return RedisStore(Connection(settings), pinned=pinned)
