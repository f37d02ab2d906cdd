"""The live state in Redis: the store, a mirror of it, and the outbox to Kafka."""

from shillwatch.stream_app.redis.errors import RedisUnavailable
from shillwatch.stream_app.redis.mirror import Mirror
from shillwatch.stream_app.redis.outbox import Outbox
from shillwatch.stream_app.redis.status import Status, read_status
from shillwatch.stream_app.redis.store import RedisStore, open_store

__all__ = [
    "Mirror",
    "Outbox",
    "RedisStore",
    "RedisUnavailable",
    "Status",
    "open_store",
    "read_status",
]
