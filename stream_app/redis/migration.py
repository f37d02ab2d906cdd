"""Bringing a live state of an earlier format up to date, in place.

The first step changes the stored format version to one that every other process refuses. Each
later step rewrites a part and notes that it has done so in the same transaction. So the work can
be interrupted anywhere, and goes on from there when it is started again.
"""

import time
from functools import partial
from itertools import islice
from typing import Any

import msgspec
import numpy as np
from redis import WatchError

from shillwatch.models.arrival.timing import hold_back
from shillwatch.models.migrations import MIGRATIONS, Migration
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.rows import FORMAT_VERSION
from shillwatch.models.state.store import TABLES, TableName
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.errors import UNDER_WAY, format_error

_PAGE = 256  # rows in one list, as in lua/layout.lua
_PAGES_AT_ONCE = 8
_KEYS_AT_ONCE = 1_000


def migrate_state(connection: Connection) -> int | None:
    """Tells the format version that the state had, or None if it needed nothing."""
    first = None
    while version := migration_step(connection):
        first = first or version
    return first


def migration_step(connection: Connection) -> int | None:
    """Do the next part. Tells which version it was migrating from, or None if all is done.

    If another process migrates too, the transaction is tried again on what that one left.
    """
    with connection.errors():
        step = partial(_step, connection)
        return connection.client.transaction(
            step, f"{connection.prefix}meta", value_from_callable=True
        )


def _step(connection: Connection, pipe: Any) -> int | None:
    prefix = connection.prefix
    meta = _read_meta(pipe, prefix)
    stored = meta.get("format", str(FORMAT_VERSION))
    if stored == str(FORMAT_VERSION):
        return None
    version = {str(each): each for each in MIGRATIONS}.get(stored.removesuffix(UNDER_WAY))
    if version is None:
        raise format_error(connection.settings, stored)

    migration = MIGRATIONS[version]
    if not stored.endswith(UNDER_WAY):
        pipe.multi()
        pipe.hset(f"{prefix}meta", "format", f"{version}{UNDER_WAY}")
        return version
    for table in TABLES:
        done, used = int(meta.get(f"migrated:{table}", 0)), int(meta.get(f"{table}:used", 0))
        if pages := range(done, -(-used // _PAGE))[:_PAGES_AT_ONCE]:
            names = [f"{prefix}{table}:rows:{page}" for page in pages]
            old_pages = {name: pipe.lrange(name, 0, -1) for name in names}
            _begin_writing(pipe, prefix, meta)
            schema = msgspec.json.decode(meta.get("schema", "{}"), type=Schema)
            _rewrite_pages(pipe, migration, schema, table, old_pages)
            pipe.hset(f"{prefix}meta", f"migrated:{table}", pages.stop)
            return version
    _list_trails(connection)
    values = pipe.hgetall(f"{prefix}values")
    _begin_writing(pipe, prefix, meta)
    for name, value in values.items():
        pipe.hset(f"{prefix}values", name, migration.upgrade_value(name.decode(), value))
    pipe.hdel(f"{prefix}meta", *(f"migrated:{table}" for table in TABLES))
    pipe.hset(f"{prefix}meta", "format", version + 1)
    return version


def _list_trails(connection: Connection) -> None:
    """Up to format 3, nothing told which keys have a trail. Doing this twice does no harm."""
    names = connection.client.scan_iter(f"{connection.prefix}trail:*", count=_KEYS_AT_ONCE)
    while some := list(islice(names, _KEYS_AT_ONCE)):
        keys = (name.rpartition(b":")[2] for name in some)
        connection.client.sadd(f"{connection.prefix}trails", *keys)


def _read_meta(pipe: Any, prefix: str) -> dict[str, str]:
    return {name.decode(): value.decode() for name, value in pipe.hgetall(f"{prefix}meta").items()}


def _begin_writing(pipe: Any, prefix: str, meta: dict[str, str]) -> None:
    """If another process got ahead, what was read may be in the new format and cannot be parsed."""
    if _read_meta(pipe, prefix) != meta:
        raise WatchError
    pipe.multi()


def _rewrite_pages(
    pipe: Any, migration: Migration, schema: Schema, table: TableName, pages: dict[str, list[bytes]]
) -> None:
    row_type = migration.row_type(schema, table)
    for name, slots in pages.items():
        # A stored row lacks the zeros at its end.
        whole = b"".join(row.ljust(row_type.itemsize, b"\0") for row in slots if row)
        rows = migration.upgrade_rows(schema, table, np.frombuffer(whole, row_type))
        hold_back(rows, time.time())
        new = iter(rows)
        pipe.delete(name)
        # A slot that retention has freed is empty, and stays so.
        pipe.rpush(name, *[next(new).tobytes() if row else b"" for row in slots])
