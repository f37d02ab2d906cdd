"""A process's own copy of all rows, kept up to date through the store's change log."""

from collections.abc import Callable

import msgspec

from shillwatch.models.arrays import Keys, Rows
from shillwatch.models.state.keyed_rows import KeyedRows
from shillwatch.models.state.rows import SUBJECT, review_type
from shillwatch.models.state.store import TABLES, TableName
from shillwatch.stream_app.live.store import LiveStore, LogEntry, keys_from

_ENTRIES_AT_ONCE = 500
_decode_entry = msgspec.msgpack.Decoder(LogEntry).decode


class LogLost(Exception):
    """The log no longer reaches back to the reader's place, or belongs to another state."""


class ChangeLog:
    """A reader's place in the log, which starts at the present end."""

    def __init__(self, store: LiveStore) -> None:
        self._store = store
        self._continuity, self._change, _ = store.changes(-1, 1)

    def read(self) -> list[LogEntry]:
        """The entries since the last call."""
        entries: list[LogEntry] = []
        while True:
            since = self._change + len(entries)
            continuity, last, more = self._store.changes(since, _ENTRIES_AT_ONCE)
            if continuity != self._continuity or more is None:
                raise LogLost
            entries += map(_decode_entry, more)
            if self._change + len(entries) == last:
                self._change = last
                return entries


class Mirror:
    """`reviews` and `subjects` are empty until the first refresh, and may be other objects after
    each. A row that has left the store has version 0. For one thread at a time."""

    def __init__(self, store: LiveStore, on_reviews: Callable[[Rows], None] | None = None) -> None:
        """`on_reviews` is told of every review row that is read."""
        self._store, self._on_reviews = store, on_reviews
        self.on_trail: Callable[[Keys], None] | None = None  # is told whose trail has changed
        self._start_empty()
        self._log: ChangeLog | None = None
        self._removed = 0  # such rows take room until the next rebuild
        self._unread: list[LogEntry] = []  # kept, in case the store goes away during a refresh

    def refresh(self) -> int:
        """Catch up. Tells how many rows were changed by others than this mirror's own store."""
        try:
            if self._log and self._removed <= len(self.reviews.all) // 2:
                return self._follow(self._log)
        except LogLost:
            pass
        self._log = None
        return self._rebuild()

    def _follow(self, log: ChangeLog) -> int:
        self._unread += log.read()
        for name in TABLES:
            keys = keys_from(getattr(entry, name) for entry in self._unread)
            if len(keys):
                self._put(name, rows := self._store.rows(name, keys))
                self._removed += int((rows["version"] == 0).sum())
        if self.on_trail and len(noted := keys_from(entry.noted for entry in self._unread)):
            self.on_trail(noted)
        entries, self._unread = self._unread, []
        foreign = (entry for entry in entries if entry.writer != self._store.name)
        return sum(len(entry.reviews) + len(entry.subjects) for entry in foreign) // 8

    def _rebuild(self) -> int:
        log = ChangeLog(self._store)  # first, so that whatever the scan misses is in the log
        self._store.follow()
        self._start_empty()
        self._unread = []
        for name in TABLES:
            for rows in self._store.scan(name):
                self._put(name, rows)
        self._log, self._removed = log, 0
        return len(self.reviews.all) + len(self.subjects.all)

    def _start_empty(self) -> None:
        self.schema = self._store.schema
        self.reviews, self.subjects = KeyedRows(review_type(self.schema)), KeyedRows(SUBJECT)

    def _put(self, table: TableName, rows: Rows) -> None:
        (self.reviews if table == "reviews" else self.subjects).put(rows)
        if table == "reviews" and self._on_reviews:
            self._on_reviews(rows)
