"""Replacing the live state. Until that is complete, every other process refuses the state."""

import re
import secrets
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

import msgspec
import numpy as np

from shillwatch.models.alerts.verdicts import REVISION_FLOOR
from shillwatch.models.arrays import Keys
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.store import Changes
from shillwatch.models.state.transfer import pieces, stored_values, uncounted_changes
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.errors import Restoring
from shillwatch.stream_app.redis.store import WENT_BACK, RedisStore, clock_floor

# Stored values.
JUST_RESTORED = "just_restored"  # no process has compared the state with Kafka yet
SWEPT_ROWS = "swept_rows"  # the rows of a state that needs no sweep until one of them changes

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


def replace_state(connection: Connection, source: MemoryStore) -> None:
    connection.control("begin_restore", secrets.token_hex(8), msgspec.json.encode(source.schema))
    live = RedisStore(connection)
    live.writes_when_full = True  # `check_room` has passed, and half a state is of no use
    floors = [int(store.values([REVISION_FLOOR])[0] or 0) for store in (live, source)]
    for names in state_keys(connection):
        connection.control("wipe", *names)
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
    values[WENT_BACK] = live.epoch.encode()
    if not source.positions():
        values[SWEPT_ROWS] = b"%d" % rows
    live.commit(Changes(values=dict(values), positions=source.positions()))
    connection.control("end_restore")


def _commits(source: MemoryStore, nodes: Keys) -> Iterator[Changes]:
    """Each node is written once with its totals, which spares Redis the adding up."""
    yield from map(uncounted_changes, pieces(source, _ROWS_AT_ONCE))
    for start in range(0, len(nodes), _NODES_AT_ONCE):
        keys = nodes[start : start + _NODES_AT_ONCE]
        yield Changes(counts=(keys, source.counts(keys)))


def state_keys(connection: Connection) -> Iterator[list[bytes]]:
    """The names of the keys that a restore removes, some at a time."""
    with connection.errors():
        names = connection.client.scan_iter(f"{connection.prefix}*", count=_KEYS_AT_ONCE)
        doomed = (name for name in names if not _KEPT.fullmatch(name))
        while some := list(islice(doomed, _KEYS_AT_ONCE)):
            yield some
