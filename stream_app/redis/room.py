"""Whether a state fits into Redis, found out while the one that it replaces is still there."""

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.transfer import pieces
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.errors import RedisFull
from shillwatch.stream_app.redis.restore import state_keys

_BYTES_BESIDE_A_ROW = 200  # its place in the index, its counts and its links
_BALLAST_BYTES = 2**20


def check_room(connection: Connection, source: MemoryStore) -> None:
    """Other keys share the limit, and not every user may ask for it. So the room is tried out."""
    if connection.memory().get("maxmemory") == 0:
        return
    needed = _size_of(source)
    more = needed - _size_in_redis(connection)
    names = [f"{connection.prefix}ballast:{n}" for n in range(max(more // _BALLAST_BYTES + 2, 0))]
    try:
        with connection.errors():
            for name in names:
                connection.client.setrange(name, _BALLAST_BYTES - 64, b"\0")
    except RedisFull:
        raise UserError(
            f"The snapshot needs about {needed / 2**20:,.0f} MB, which the maxmemory of Redis at "
            f"{connection.settings.redis_address} has no room for. Nothing was changed"
        ) from None
    finally:
        if names:
            with connection.errors():
                connection.client.delete(*names)


def _size_of(source: MemoryStore) -> int:
    size = 0
    for piece in pieces(source):
        size += (piece.rows.itemsize + _BYTES_BESIDE_A_ROW) * len(piece.rows)
        size += sum(_BYTES_BESIDE_A_ROW + len(entry) for _, entry in piece.trail)
        if piece.content is not None:
            lengths = pl.exclude("key").str.len_bytes().cast(pl.Int64).sum()
            size += sum(piece.content.select(lengths).row(0))
    return size


def _size_in_redis(connection: Connection) -> int:
    size = 0
    for names in state_keys(connection):
        with connection.errors(), connection.client.pipeline(transaction=False) as pipe:
            for name in names:
                pipe.memory_usage(name)
            size += sum(filter(None, pipe.execute()))
    return size
