"""The store contract (models/state/store.py) on SQLite."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.state.store import TABLES, Changes, Conflict, Position, TableName, row_type
from shillwatch.stream_app.errors import StateReplaced
from shillwatch.stream_app.folder.database import Database
from shillwatch.stream_app.folder.writes import key_list, signed, write_changes
from shillwatch.stream_app.live.blobs import content_from, rows_from
from shillwatch.stream_app.live.counts import unpack_counts
from shillwatch.stream_app.live.store import Following, LogPage

_SCAN_ROWS = 8_192
_STATE_TABLES = (*TABLES, "content", "trail", "counts", "links", "named_values", "positions")
_UNSIGNED = 2**64 - 1


class FolderStore(Following):
    """A LiveStore."""

    def __init__(self, folder: Path, *, create: bool = False, pinned: bool = False) -> None:
        self.database, self.name = Database(folder, create=create), secrets.token_hex(4)
        self._pinned = pinned
        self.epoch, self.schema = self._stored_epoch()

    def declare(self, fields: Sequence[Field]) -> None:
        with self.database.writing():
            self.epoch, self.schema = self._stored_epoch()
            if (schema := self.schema.declaring(fields)) != self.schema:
                self._begin_epoch(schema)

    def rows(self, table: TableName, keys: Keys) -> Rows:
        found = self._each("row", f"LEFT JOIN {table} ON {table}.key = wanted.value", keys)
        return rows_from(row_type(self.schema, table), found, keys)

    def reviews_and_values(
        self, keys: Keys, names: Sequence[str]
    ) -> tuple[Rows, list[bytes | None]]:
        return self.rows("reviews", keys), self.values(names)

    def counts(self, keys: Keys) -> Array:
        found = self._each("counters", "LEFT JOIN counts ON counts.key = wanted.value", keys)
        return unpack_counts(found, len(COUNTERS))

    def content(self, keys: Keys) -> pl.DataFrame:
        joins = """LEFT JOIN reviews ON reviews.key = wanted.value
            LEFT JOIN content ON content.id = reviews.content"""
        return content_from(self.schema, self._each("data", joins, keys), keys)

    def reviews_of(self, user: int) -> Keys:
        (key,) = signed(np.array([user], np.uint64))
        found = self.database.column("SELECT review FROM links WHERE user = ?", key)
        return np.array(found, np.int64).view(np.uint64)

    def members(self, campaigns: Keys) -> Rows:
        sql = """SELECT row FROM reviews
            WHERE campaign != 0 AND campaign IN (SELECT value FROM json_each(?))"""
        found = self.database.column(sql, key_list(campaigns))
        return rows_from(row_type(self.schema, "reviews"), found)

    def trail(self, keys: Keys) -> list[tuple[int, bytes]]:
        return self._entries("key IN (SELECT value FROM json_each(?))", key_list(keys))

    def trail_containing(self, part: bytes) -> list[tuple[int, bytes]]:
        return self._entries("instr(entry, ?)", part)

    def values(self, names: Sequence[str]) -> list[bytes | None]:
        sql = """SELECT named.value FROM json_each(?) AS wanted
            LEFT JOIN named_values AS named ON named.name = wanted.value"""
        return self.database.column(sql, msgspec.json.encode(names).decode())

    def positions(self) -> dict[int, Position]:
        return {p: Position(*at) for p, *at in self.database.query("SELECT * FROM positions")}

    def scan(self, table: TableName) -> Iterator[Rows]:
        sql, last = f"SELECT slot, row FROM {table} WHERE slot > ? ORDER BY slot LIMIT ?", 0
        while found := self.database.query(sql, last, _SCAN_ROWS):
            last = found[-1][0]
            yield rows_from(row_type(self.schema, table), [row for _, row in found])

    def commit(self, changes: Changes) -> None:
        with self.database.writing():
            try:
                self.check()
            except StateReplaced as error:
                raise (error if self._pinned else Conflict()) from None
            self._refuse_conflicts(changes)
            totals = changes.counts and self.counts(changes.counts[0]) + changes.counts[1]
            write_changes(self.database, changes, totals, self.name)
            if has_erased := bool(changes.struck) or changes.forgotten is not None:
                self._set_meta("unscrubbed", secrets.token_hex(8))
        if has_erased and not self.database.is_in_transaction:
            self.scrub()

    def scrub(self) -> None:
        """Take what was erased out of the write-ahead log too. If a reader prevents that, or the
        process dies first, a later call does it."""
        pending = self.database.column("SELECT value FROM meta WHERE name = 'unscrubbed'")
        if pending and self.database.empty_the_log():
            with self.database.writing():
                sql = "DELETE FROM meta WHERE name = 'unscrubbed' AND value = ?"
                self.database.query(sql, *pending)

    def clear(self, schema: Schema) -> None:
        """Begin an empty state. The feed stays."""
        with self.database.writing():
            for table in _STATE_TABLES:
                self.database.query(f"DELETE FROM {table}")
            self._begin_epoch(schema)
            self._set_meta("unscrubbed", secrets.token_hex(8))

    def changes(self, since: int, count: int) -> LogPage:
        with self.database.reading():
            epoch = self.database.column("SELECT value FROM meta WHERE name = 'epoch'")
            (last,) = self.database.column("SELECT coalesce(max(number), 0) FROM changes")
            sql = "SELECT entry FROM changes WHERE number > ? AND number <= ? ORDER BY number"
            entries = self.database.column(sql, since, since + count)
        is_whole = len(entries) == min(count, last - since)
        return LogPage(epoch, last, entries if is_whole else None)

    def check(self) -> None:
        if (self.database.column("SELECT value FROM meta WHERE name = 'epoch'") or [""]) != [
            self.epoch
        ]:
            self.epoch, self.schema = self._stored_epoch()
            raise StateReplaced(
                f"The state in {self.database.folder} was replaced or declared anew"
            )

    def is_empty(self, tables: Iterable[TableName] = TABLES) -> bool:
        return not any(self.database.query(f"SELECT 1 FROM {table} LIMIT 1") for table in tables)

    def close(self) -> None:
        self.database.close()

    def _refuse_conflicts(self, changes: Changes) -> None:
        if self.values(list(changes.expected)) != list(changes.expected.values()):
            raise Conflict
        for table, rows in changes.rows.items():
            if (self.rows(table, rows["key"])["version"] + 1 != rows["version"]).any():
                raise Conflict

    def _each(self, column: str, joins: str, keys: Keys) -> list[bytes]:
        """In the order of the keys, which a left join keeps."""
        sql = f"SELECT coalesce({column}, x'') FROM json_each(?) AS wanted {joins}"
        return self.database.column(sql, key_list(keys))

    def _entries(self, condition: str, parameter: object) -> list[tuple[int, bytes]]:
        sql = f"SELECT key, entry FROM trail WHERE entry IS NOT NULL AND {condition}"
        return [(key & _UNSIGNED, entry) for key, entry in self.database.query(sql, parameter)]

    def _stored_epoch(self) -> tuple[str, Schema]:
        meta = dict(self.database.query("SELECT name, value FROM meta"))
        return meta.get("epoch", ""), msgspec.json.decode(meta.get("schema", "{}"), type=Schema)

    def _begin_epoch(self, schema: Schema) -> None:
        self.epoch, self.schema = secrets.token_hex(8), schema
        self._set_meta("epoch", self.epoch)
        self._set_meta("schema", msgspec.json.encode(schema))

    def _set_meta(self, name: str, value: object) -> None:
        self.database.query("REPLACE INTO meta VALUES (?, ?)", name, value)
