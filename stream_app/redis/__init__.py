"""The live state in Redis: the store, and the outbox to Kafka."""

from shillwatch.stream_app.redis.errors import RedisUnavailable
from shillwatch.stream_app.redis.outbox import Outbox
from shillwatch.stream_app.redis.status import read_status
from shillwatch.stream_app.redis.store import RedisStore, open_store

__all__ = ["Outbox", "RedisStore", "RedisUnavailable", "open_store", "read_status"]
