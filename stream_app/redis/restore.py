"""Replacing the live state. Until that is complete, every other process refuses the state."""

import re
import secrets
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

import msgspec

from shillwatch.models.alerts.verdicts import revision_floor
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.store import Changes
from shillwatch.stream_app.live.restoring import restoring_changes
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.errors import Restoring
from shillwatch.stream_app.redis.store import WENT_BACK, RedisStore

JUST_RESTORED = "just_restored"  # a stored value: no process has compared the state with Kafka yet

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
    floor = revision_floor(live)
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
        for changes in restoring_changes(source, nodes, floor):
            if written:
                written.result()
            written = writer.submit(live.commit, changes)
        if written:
            written.result()
    live.commit(Changes(values={JUST_RESTORED: b"1", WENT_BACK: live.epoch.encode()}))
    connection.control("end_restore")


def state_keys(connection: Connection) -> Iterator[list[bytes]]:
    """The names of the keys that a restore removes, some at a time."""
    with connection.errors():
        names = connection.client.scan_iter(f"{connection.prefix}*", count=_KEYS_AT_ONCE)
        doomed = (name for name in names if not _KEPT.fullmatch(name))
        while some := list(islice(doomed, _KEYS_AT_ONCE)):
            yield some
