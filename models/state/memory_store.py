"""The store that replay uses: the same contract as Redis, in arrays."""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.state.keyed_rows import KeyedRows, KeyIndex, with_room
from shillwatch.models.state.rows import blank_rows, content_columns, review_type
from shillwatch.models.state.store import TABLES, Changes, Conflict, Position, TableName, row_type
from shillwatch.models.state.undo import Overwritten

_SCAN_ROWS = 65_536


class MemoryStore:
    def __init__(self, schema: Schema | None = None) -> None:
        self.schema = schema or Schema()
        self.tables = {name: KeyedRows(row_type(self.schema, name)) for name in TABLES}
        # The alerts of each commit that had any, until someone takes them.
        self.outbox: list[Changes] = []
        self.overwritten: Overwritten | None = None  # if set, it is told of each commit
        self._nodes = KeyIndex()
        self._counts = np.zeros((1, len(COUNTERS)), np.int32)  # the last row is always zeros
        self._content = content_columns(self.schema).to_frame().clear(1)
        self._content_at = np.zeros(1, np.int64)  # by review position; row 0 holds nulls
        self._authors = np.zeros(1, np.uint64)  # by review position: far quicker to scan than rows
        self._trail: dict[int, set[bytes]] = {}
        self._values: dict[str, bytes] = {}
        self._positions: dict[int, Position] = {}

    def declare(self, fields: Sequence[Field]) -> None:
        self.schema = self.schema.declaring(fields)
        self.tables["reviews"].widen(review_type(self.schema))
        columns = content_columns(self.schema).to_frame()
        self._content = pl.concat([columns, self._content], how="diagonal")

    def rows(self, table: TableName, keys: Keys) -> Rows:
        return self.tables[table].get(keys)

    def reviews_and_values(
        self, keys: Keys, names: Sequence[str]
    ) -> tuple[Rows, list[bytes | None]]:
        return self.rows("reviews", keys), self.values(names)

    def counts(self, keys: Keys) -> Array:
        return self._counts.take(self._nodes.find(keys), axis=0)

    def nodes(self) -> Keys:
        """Every node that has a count."""
        keys, positions = self._nodes.items()
        return keys[np.count_nonzero(self._counts[: self._nodes.size], axis=1)[positions] > 0]

    def content(self, keys: Keys) -> pl.DataFrame:
        found = self._content[self._content_at[self.tables["reviews"].find(keys)]]
        return found.with_columns(pl.Series("key", keys, pl.UInt64))

    def reviews_of(self, user: int) -> Keys:
        reviews = self.tables["reviews"].all
        return reviews["key"][np.flatnonzero(self._authors[: len(reviews)] == np.uint64(user))]

    def trail(self, keys: Keys) -> list[tuple[int, bytes]]:
        noted = self._trail.keys() & keys.tolist()
        return [(key, entry) for key in noted for entry in self._trail[key]]

    def trail_containing(self, part: bytes) -> list[tuple[int, bytes]]:
        return [(key, each) for key, some in self._trail.items() for each in some if part in each]

    def values(self, names: Sequence[str]) -> list[bytes | None]:
        return [self._values.get(name) for name in names]

    def positions(self) -> dict[int, Position]:
        return dict(self._positions)

    def scan(self, table: TableName) -> Iterator[Rows]:
        rows = self.tables[table].all
        for start in range(0, len(rows), _SCAN_ROWS):
            chunk = rows[start : start + _SCAN_ROWS]
            yield chunk.compress(chunk["version"] > 0)

    def commit(self, changes: Changes) -> None:
        self._check(changes)
        if self.overwritten:
            self.overwritten.note(self, changes)
        for name, rows in changes.rows.items():
            self.tables[name].put(rows)
        if changes.dropped is not None:
            self.tables["reviews"].put(blank_rows(review_type(self.schema), changes.dropped))
        if changes.counts is not None:
            self._add_counts(*changes.counts)
        self._write_content(changes)
        self._write_links(changes)
        for name_, value in changes.values.items():
            if value is None:
                self._values.pop(name_, None)
            else:
                self._values[name_] = value
        for partition, position in changes.positions.items():
            self._positions[partition] = max(position, self._positions.get(partition, position))
        if changes.review_alerts or changes.alerts:
            self.outbox.append(Changes(review_alerts=changes.review_alerts, alerts=changes.alerts))

    def _check(self, changes: Changes) -> None:
        if self.values(list(changes.expected)) != list(changes.expected.values()):
            raise Conflict
        for name, rows in changes.rows.items():
            table = self.tables[name]
            positions = table.find(rows["key"])
            stored = np.zeros(len(rows), np.uint32)
            stored[positions >= 0] = table.all["version"][positions[positions >= 0]]
            if (rows["version"] != stored + 1).any():
                raise Conflict

    def _add_counts(self, keys: Keys, deltas: Array) -> None:
        positions = self._nodes.add(keys)
        self._counts = with_room(self._counts, self._nodes.size + 1)
        self._counts[positions] = self._counts.take(positions, axis=0) + deltas

    def _write_links(self, changes: Changes) -> None:
        reviews = self.tables["reviews"]
        self._authors = with_room(self._authors, len(reviews.all) + 1)
        if changes.unlinked is not None:
            self._authors[reviews.find(changes.unlinked[:, 1])] = 0
        if changes.linked is not None:
            self._authors[reviews.find(changes.linked[:, 1])] = changes.linked[:, 0]

    def _write_content(self, changes: Changes) -> None:
        reviews = self.tables["reviews"]
        self._content_at = with_room(self._content_at, len(reviews.all) + 1)
        if changes.content is not None:
            start = len(self._content)
            self._content.vstack(changes.content, in_place=True)
            positions = reviews.find(changes.content["key"].to_numpy())
            self._content_at[positions] = np.arange(start, len(self._content))
        for key, entry in changes.struck:
            self._trail.get(key, set()).discard(entry)
        if changes.forgotten is not None:
            self._content_at[reviews.find(changes.forgotten)] = 0
            for key in changes.forgotten.tolist():
                self._trail.pop(key, None)
        for key, entry in changes.trail:
            self._trail.setdefault(key, set()).add(entry)
