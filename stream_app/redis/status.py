"""The service at a glance, from Redis and Kafka."""

from contextlib import closing

import msgspec
import numpy as np

from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.learning.diagnosis import blind_spot_lines, data_cautions
from shillwatch.models.learning.model import Registry
from shillwatch.models.state.rows import FAKE, State, labels_of
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.redis.presence import Board, WorkerNote
from shillwatch.stream_app.redis.store import RedisStore, open_store
from shillwatch.stream_app.settings import Settings

_UNCHECKED = "Redis's user may not run INFO, so nothing checks that Redis evicts no keys."


class Status(msgspec.Struct, kw_only=True):
    schema: int = 1
    namespace: str
    reviews: int
    reported: int
    declared: dict[str, str]  # the site's own fields, with the role or type of each
    lag: int  # events in Kafka that no worker has applied yet
    workers: list[WorkerNote]
    model_version: int
    model_frozen: bool
    blind_spots: list[str]  # of the site's filter, as the last sweep estimated them
    cautions: list[str]  # what is left out of the evidence or the learning
    sweep_age_seconds: float | None
    sweep_seconds: float | None
    dead_letters: int  # that Kafka still keeps
    unpublished_commits: int
    memory_bytes: int | None  # of the whole Redis server, if it may be asked
    memory_limit_bytes: int | None


def read_status(settings: Settings) -> Status:
    """This reads every stored row, so it is no call for each request."""
    with closing(open_store(settings)) as store:
        lag, dead_letters = _kafka_figures(settings, store)
        reviews, reported = count_reviews(store)
        board, registry = Board(store.connection), Registry(store)
        model = registry.current(catalogue := registry.catalogue())
        sweep, memory = board.last_sweep(), store.connection.memory()
        return Status(
            namespace=settings.namespace,
            reviews=reviews,
            reported=reported,
            declared={field.name: field.kind for field in store.schema.declared},
            lag=lag,
            workers=board.workers(),
            model_version=catalogue.current,
            model_frozen=catalogue.frozen,
            blind_spots=blind_spot_lines(store.schema, model),
            cautions=data_cautions(store.schema, model) + ([] if memory else [_UNCHECKED]),
            sweep_age_seconds=round(board.now() - sweep.time, 1) if sweep else None,
            sweep_seconds=round(sweep.seconds, 2) if sweep else None,
            dead_letters=dead_letters,
            unpublished_commits=unpublished_commits(store),
            memory_bytes=memory.get("used_memory"),
            memory_limit_bytes=memory.get("maxmemory") or None,
        )


def unpublished_commits(store: RedisStore) -> int:
    with store.connection.errors():
        return store.connection.client.hlen(f"{store.connection.prefix}outbox")


def count_reviews(store: RedisStore) -> tuple[int, int]:
    """All reviews and the reported ones: the users' counters, and reviews that are in none."""
    users, reviews, reported = [np.zeros(0, np.uint64)], 0, 0
    for rows in store.scan("reviews"):
        posted = rows["state"] == State.POSTED
        uncounted = posted & ((rows["user"] == 0) | rows["ignored"])
        users.append(rows["user"][posted & ~uncounted])
        reviews += int(uncounted.sum())
        reported += int((uncounted & (labels_of(rows) == FAKE)).sum())
    sums = store.counts(np.unique(np.concatenate(users))).sum(axis=0, dtype=np.int64)
    totals = dict(zip(COUNTERS, sums.tolist(), strict=True))
    return reviews + totals["reviews"], reported + totals["reported"]


def _kafka_figures(settings: Settings, store: RedisStore) -> tuple[int, int]:
    applied = {partition: position.offset for partition, position in store.positions().items()}
    with open_admin(settings) as admin:
        lag = topics.unread_messages(admin, settings.events_topic, applied)
        return lag, topics.unread_messages(admin, settings.dead_letters_topic, {})
