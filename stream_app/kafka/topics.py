"""The namespace's topics: creating them, and where their partitions begin and end."""

import time
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import OffsetSpec

from shillwatch.stream_app.kafka.clients import CONNECT_SECONDS, MAX_MESSAGE_BYTES, open_admin
from shillwatch.stream_app.settings import Settings

# Well above the largest valid event, so that an oversized one becomes a dead letter
# instead of an error that its producer may never look at.
EVENTS_TOPIC_BYTES = 4 * 2**20
# Retention goes by a message's timestamp, and by default its producer may choose any.
BY_ARRIVAL = {"message.timestamp.type": "LogAppendTime"}
_DAY_MS = 86_400_000
_COORDINATOR_NOT_READY = (
    errors.CoordinatorNotAvailableError,
    errors.CoordinatorLoadInProgressError,
    errors.NotCoordinatorError,
)

Offsets = dict[int, int]  # by partition


class _Shape(NamedTuple):
    partitions: int
    configs: dict[str, str]


def _shapes(settings: Settings) -> dict[str, _Shape]:
    expiring = {
        "cleanup.policy": "delete",
        "retention.ms": str(settings.topic_retention_days * _DAY_MS),
        "retention.bytes": "-1",
        "segment.ms": str(_DAY_MS),  # only whole segments expire
        "max.message.bytes": str(EVENTS_TOPIC_BYTES),
    }
    roomy = expiring | {"max.message.bytes": str(MAX_MESSAGE_BYTES)}
    return {
        settings.events_topic: _Shape(settings.topic_partitions, expiring | BY_ARRIVAL),
        settings.scores_topic: _Shape(settings.topic_partitions, expiring),
        # Few messages, which are read in order.
        settings.alerts_topic: _Shape(1, expiring),
        settings.dead_letters_topic: _Shape(1, roomy),
        settings.journal_topic: _Shape(1, {"cleanup.policy": "compact"}),
    }


def create_topics(
    settings: Settings, needed: Collection[str] = (), *, others_too: bool = True
) -> None:
    """Create the namespace's missing topics, and wait until the `needed` ones, by default all, can
    be used. Kafka hides a topic from those who may not use it, so the others may fail."""
    shapes = _shapes(settings)
    needed = needed or shapes.keys()
    with open_admin(settings) as admin:
        if missing := set(shapes if others_too else needed) - set(admin.list_topics()):
            replicas = settings.topic_replicas or min(3, len(admin.describe_cluster()["brokers"]))
            _create(admin, {name: _spec(shapes[name], replicas) for name in missing}, needed)
        admin.wait_for_topics(list(needed), timeout_ms=30_000)


def _spec(shape: _Shape, replicas: int) -> dict:
    return {
        "num_partitions": shape.partitions,
        "replication_factor": replicas,
        "configs": shape.configs | {"min.insync.replicas": str(replicas // 2 + 1)},
    }


def _create(admin: KafkaAdminClient, specs: dict[str, dict], needed: Collection[str]) -> None:
    for topic in admin.create_topics(specs, raise_errors=False)["topics"]:
        name, error = topic["name"], errors.for_code(topic["error_code"])
        # Workers may race.
        if name not in needed or error in (errors.NoError, errors.TopicAlreadyExistsError):
            continue
        if error is errors.TopicAuthorizationFailedError:
            raise error(f"{name} is missing, or this user may not use it")
        raise error(f"cannot create {name}: {topic['error_message']}")


def earliest_offsets(admin: KafkaAdminClient, topic: str) -> Offsets:
    """The oldest retained offset of each partition. A missing topic has no partitions."""
    return _offsets(admin, topic, OffsetSpec.EARLIEST)


def end_offsets(admin: KafkaAdminClient, topic: str) -> Offsets:
    """The offset that each partition's next message will get."""
    return _offsets(admin, topic, OffsetSpec.LATEST)


def committed_offsets(admin: KafkaAdminClient, group: str, topic: str) -> Offsets:
    """The next offset that a group will read, for the partitions where it has committed."""
    return {
        at.partition: found.offset
        for at, found in _group_offsets(admin, group).items()
        if at.topic == topic and found.offset >= 0
    }


def _group_offsets(admin: KafkaAdminClient, group: str) -> dict:
    """A new or restarted cluster needs a moment to load its groups."""
    for _ in range(CONNECT_SECONDS * 10):
        with suppress(*_COORDINATOR_NOT_READY):
            return admin.list_group_offsets(group)[group]
        time.sleep(0.2)
    return admin.list_group_offsets(group)[group]


def _offsets(admin: KafkaAdminClient, topic: str, spec: OffsetSpec) -> Offsets:
    (described,) = admin.describe_topics([topic])
    error = errors.for_code(described["error_code"])
    if error is errors.UnknownTopicOrPartitionError:
        return {}
    if error is not errors.NoError:
        raise error(topic)
    wanted = {TopicPartition(topic, p["partition_index"]): spec for p in described["partitions"]}
    return {at.partition: got.offset for at, got in admin.list_partition_offsets(wanted).items()}


def unread_messages(admin: KafkaAdminClient, topic: str, done: Offsets) -> int:
    """How many messages the topic still holds beyond the offsets `done`."""
    first, ends = earliest_offsets(admin, topic), end_offsets(admin, topic)
    return sum(max(end - max(first[p], done.get(p, 0)), 0) for p, end in ends.items())
