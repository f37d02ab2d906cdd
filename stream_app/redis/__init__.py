"""The live state in Redis: the store, a mirror of it, and the outbox to Kafka."""

from stream_app.redis.errors import RedisUnavailable
from stream_app.redis.mirror import Mirror
from stream_app.redis.outbox import Outbox
from stream_app.redis.status import Status, read_status
from stream_app.redis.store import RedisStore, open_store

__all__ = [
    "Mirror",
    "Outbox",
    "RedisStore",
    "RedisUnavailable",
    "Status",
    "open_store",
    "read_status",
]
