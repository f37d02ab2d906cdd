"""The service at a glance, from Redis and Kafka."""

from contextlib import closing

from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.live.status import Status, status_of
from shillwatch.stream_app.redis.presence import Board
from shillwatch.stream_app.redis.store import RedisStore, open_store
from shillwatch.stream_app.settings import Settings

_UNCHECKED = "Redis's user may not run INFO, so nothing checks that Redis evicts no keys."


def read_status(settings: Settings) -> Status:
    with closing(open_store(settings)) as store:
        (lag, dead_letters), memory = _kafka_figures(settings, store), store.connection.memory()
        status = status_of(
            store,
            Board(store.connection),
            namespace=settings.namespace,
            lag=lag,
            dead_letters=dead_letters,
            unpublished_commits=unpublished_commits(store),
            memory_bytes=memory.get("used_memory"),
            memory_limit_bytes=memory.get("maxmemory") or None,
        )
    status.cautions += [] if memory else [_UNCHECKED]
    return status


def unpublished_commits(store: RedisStore) -> int:
    with store.connection.errors():
        return store.connection.client.hlen(f"{store.connection.prefix}outbox")


def _kafka_figures(settings: Settings, store: RedisStore) -> tuple[int, int]:
    applied = {partition: position.offset for partition, position in store.positions().items()}
    with open_admin(settings) as admin:
        lag = topics.unread_messages(admin, settings.events_topic, applied)
        return lag, topics.unread_messages(admin, settings.dead_letters_topic, {})
