"""Replacing the live state. Until that is complete, every other process refuses the state."""

import re
import secrets
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.verdicts import REVISION_FLOOR
from shillwatch.models.arrays import Keys
from shillwatch.models.errors import UserError
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.store import Changes
from shillwatch.models.state.transfer import pieces, stored_values, uncounted_changes
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.errors import Restoring
from shillwatch.stream_app.redis.store import RedisStore, clock_floor

# Stored values.
JUST_RESTORED = "just_restored"  # no worker has compared the positions with Kafka yet
STARTS_ANYWHERE = "starts_anywhere"  # a partition with no position starts wherever the log does
SWEPT_ROWS = "swept_rows"  # the rows of a state that needs no sweep until one of them changes

_BYTES_BESIDE_A_ROW = 310  # its ids and counts
_ROWS_AT_ONCE = 500
_NODES_AT_ONCE = 2_000
_KEYS_AT_ONCE = 500
# Messages that were promised stay in the outbox.
_KEPT = re.compile(rb"[^:]*:(meta|outbox|outbox:due|workers)")


def holds_state(connection: Connection) -> bool:
    """Whether a restore would overwrite anything. What a broken-off restore left is no state."""
    try:
        return not RedisStore(connection).is_empty()
    except Restoring:
        return False


def check_room(connection: Connection, source: MemoryStore) -> None:
    """Refuse a state that cannot fit, while the old one is still there."""
    limit, needed = connection.memory().get("maxmemory", 0), 0
    if limit:
        for piece in pieces(source):
            needed += (piece.rows.itemsize + _BYTES_BESIDE_A_ROW) * len(piece.rows)
            if piece.content is not None:
                needed += int(piece.content["text"].str.len_bytes().cast(pl.Int64).sum())
    if needed > limit:
        raise UserError(
            f"The snapshot needs about {needed / 2**20:,.0f} MB, and the maxmemory of Redis at "
            f"{connection.settings.redis_address} is {limit / 2**20:,.0f} MB. Nothing was changed"
        )


def replace_state(connection: Connection, source: MemoryStore) -> None:
    connection.control("begin_restore", secrets.token_hex(8), msgspec.json.encode(source.schema))
    live = RedisStore(connection)
    floors = [int(store.values([REVISION_FLOOR])[0] or 0) for store in (live, source)]
    _wipe(connection)
    nodes, reviews = source.nodes(), source.tables["reviews"].all
    sizes = {
        "counts": len(nodes),
        "reviews:slots": len(reviews),
        "links": int(reviews["newcomer"].sum()),
    }
    connection.control("make_room", *map(str, chain(*sizes.items())))
    with ThreadPoolExecutor(1) as writer:  # Redis writes one commit while the next is prepared
        written: Future[None] | None = None
        for changes in _commits(source, nodes):
            if written:
                written.result()
            written = writer.submit(live.commit, changes)
        if written:
            written.result()
    rows = sum(np.count_nonzero(table.all["version"]) for table in source.tables.values())
    for name, value in stored_values(source).items():
        live.commit(Changes(values={name: value}))
    values = {REVISION_FLOOR: b"%d" % max(clock_floor(), *floors), JUST_RESTORED: b"1"}
    if not source.positions():
        values |= {STARTS_ANYWHERE: b"1", SWEPT_ROWS: b"%d" % rows}
    live.commit(Changes(values=dict(values), positions=source.positions()))
    connection.control("end_restore")


def _commits(source: MemoryStore, nodes: Keys) -> Iterator[Changes]:
    """Each node is written once with its totals, which spares Redis the adding up."""
    yield from map(uncounted_changes, pieces(source, _ROWS_AT_ONCE))
    for start in range(0, len(nodes), _NODES_AT_ONCE):
        keys = nodes[start : start + _NODES_AT_ONCE]
        yield Changes(counts=(keys, source.counts(keys)))


def _wipe(connection: Connection) -> None:
    with connection.errors():
        names = connection.client.scan_iter(f"{connection.prefix}*", count=_KEYS_AT_ONCE)
        doomed = (name for name in names if not _KEPT.fullmatch(name))
        while some := list(islice(doomed, _KEYS_AT_ONCE)):
            connection.control("wipe", *some)
