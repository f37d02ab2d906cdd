"""One commit as SQL. The caller holds the transaction."""

from collections.abc import Iterable
from itertools import count
from typing import Any

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.outgoing import announced_alerts
from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.state.store import Changes, TableName
from shillwatch.stream_app.folder.database import Database
from shillwatch.stream_app.live.blobs import content_blobs
from shillwatch.stream_app.live.counts import pack_counts
from shillwatch.stream_app.live.store import LogEntry, trail_keys

_CHANGES_KEPT = 10_000
_AMONG = "IN (SELECT value FROM json_each(?))"


def signed(keys: Array) -> list[Any]:
    """SQLite's integers are."""
    return np.ascontiguousarray(keys, np.uint64).view(np.int64).tolist()


def key_list(keys: Keys) -> str:
    """For `json_each`, which takes any number of keys in one parameter."""
    return msgspec.json.encode(signed(keys)).decode()


def write_changes(database: Database, changes: Changes, totals: Array | None, writer: str) -> None:
    """`totals` are the counters that the nodes of `changes.counts` are to have."""
    for table, rows in changes.rows.items():
        _write_rows(database, table, rows)
    if changes.content is not None:
        _write_content(database, changes.content)
    if changes.counts is not None and totals is not None:
        _write_counts(database, changes.counts[0], totals)
    if changes.unlinked is not None:
        database.for_each(
            "DELETE FROM links WHERE user = ? AND review = ?", signed(changes.unlinked)
        )
    if changes.linked is not None:
        database.for_each("INSERT OR IGNORE INTO links VALUES (?, ?)", signed(changes.linked))
    _remove(database, changes)
    _write_trail(database, changes)
    _write_values(database, changes)
    database.for_each(
        "REPLACE INTO feed (alert_id, revision, status, time) VALUES (?, ?, ?, ?)",
        [(a.alert_id, a.revision, a.status, a.time) for a in announced_alerts(changes)],
    )
    entry = msgspec.msgpack.encode(LogEntry.of(changes, writer))
    (number,) = database.column("INSERT INTO changes (entry) VALUES (?) RETURNING number", entry)
    database.query("DELETE FROM changes WHERE number <= ?", number - _CHANGES_KEPT)


def _write_rows(database: Database, table: TableName, rows: Rows) -> None:
    blobs = [blob.rstrip(b"\0") for blob in rows.view(f"V{rows.itemsize}").tolist()]
    columns: dict[str, Iterable[object]] = {"key": signed(rows["key"]), "row": blobs}
    if table == "reviews":
        columns["campaign"] = signed(rows["campaign"])
    updates = ", ".join(f"{name} = excluded.{name}" for name in columns if name != "key")
    database.for_each(
        f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))}) "
        f"ON CONFLICT (key) DO UPDATE SET {updates}",
        zip(*columns.values(), strict=True),
    )


def _write_content(database: Database, content: pl.DataFrame) -> None:
    keys = content["key"].to_numpy()
    _clear_content(database, keys)
    (first,) = database.column("SELECT coalesce(max(id), 0) + 1 FROM content")
    database.for_each("INSERT INTO content VALUES (?, ?)", enumerate(content_blobs(content), first))
    database.for_each(
        "UPDATE reviews SET content = ? WHERE key = ?", zip(count(first), signed(keys))
    )


def _clear_content(database: Database, keys: Keys) -> None:
    theirs = f"SELECT content FROM reviews WHERE key {_AMONG}"
    database.query(f"UPDATE content SET data = NULL WHERE id IN ({theirs})", key_list(keys))


def _write_counts(database: Database, keys: Keys, totals: Array) -> None:
    kept = totals.any(axis=1)
    pairs = zip(signed(keys[kept]), pack_counts(totals[kept]).tolist(), strict=True)
    database.for_each("REPLACE INTO counts VALUES (?, ?)", pairs)
    if not kept.all():
        database.query(f"DELETE FROM counts WHERE key {_AMONG}", key_list(keys[~kept]))


def _write_trail(database: Database, changes: Changes) -> None:
    strike = "UPDATE trail SET entry = NULL WHERE key = ? AND entry = ?"
    add = """INSERT INTO trail (key, entry) SELECT ?1, ?2
        WHERE NOT EXISTS (SELECT 1 FROM trail WHERE key = ?1 AND entry = ?2)"""
    for sql, entries in ((strike, changes.struck), (add, changes.trail)):
        if entries:
            blobs = (entry for _, entry in entries)
            database.for_each(sql, zip(signed(trail_keys(entries)), blobs, strict=True))


def _remove(database: Database, changes: Changes) -> None:
    if changes.forgotten is not None:
        _clear_content(database, changes.forgotten)
        forgotten = key_list(changes.forgotten)
        database.query(f"UPDATE trail SET entry = NULL WHERE key {_AMONG}", forgotten)
    if changes.dropped is not None:  # the oldest records, so that their room is used again
        dropped = key_list(changes.dropped)
        theirs = f"SELECT content FROM reviews WHERE key {_AMONG}"
        database.query(f"DELETE FROM content WHERE id IN ({theirs})", dropped)
        database.query(f"DELETE FROM reviews WHERE key {_AMONG}", dropped)


def _write_values(database: Database, changes: Changes) -> None:
    for name, value in changes.values.items():
        if value is None:
            database.query("DELETE FROM named_values WHERE name = ?", name)
        else:
            database.query("REPLACE INTO named_values VALUES (?, ?)", name, value)
    for partition, (offset, time) in changes.positions.items():
        database.query(
            """INSERT INTO positions VALUES (?1, ?2, ?3) ON CONFLICT (partition)
            DO UPDATE SET offset = ?2, time = ?3 WHERE (?2, ?3) > (offset, time)""",
            partition,
            offset,
            time,
        )
