"""The four topics: creating them, and where their partitions begin and end."""

import time
from contextlib import suppress

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import OffsetSpec

from shillwatch.stream_app.kafka.clients import CONNECT_SECONDS, MAX_MESSAGE_BYTES, open_admin
from shillwatch.stream_app.settings import Settings

# Well above the largest valid event, so that an oversized one becomes a dead letter
# instead of an error that its producer may never look at.
EVENTS_TOPIC_BYTES = 4 * 2**20
_DAY_MS = 86_400_000
_COORDINATOR_NOT_READY = (
    errors.CoordinatorNotAvailableError,
    errors.CoordinatorLoadInProgressError,
    errors.NotCoordinatorError,
)

Offsets = dict[int, int]  # by partition


def create_topics(settings: Settings) -> None:
    """Create the namespace's missing topics, and wait until all can be used."""
    shapes = {
        settings.events_topic: (settings.topic_partitions, EVENTS_TOPIC_BYTES),
        settings.scores_topic: (settings.topic_partitions, EVENTS_TOPIC_BYTES),
        # Few messages, which people read in order.
        settings.alerts_topic: (1, EVENTS_TOPIC_BYTES),
        settings.dead_letters_topic: (1, MAX_MESSAGE_BYTES),
    }
    with open_admin(settings) as admin:
        missing = shapes.keys() - set(admin.list_topics())
        if missing:
            replicas = settings.topic_replicas or min(3, len(admin.describe_cluster()["brokers"]))
            _create(admin, {name: _spec(settings, *shapes[name], replicas) for name in missing})
        admin.wait_for_topics(list(shapes), timeout_ms=30_000)


def _spec(settings: Settings, partitions: int, message_bytes: int, replicas: int) -> dict:
    return {
        "num_partitions": partitions,
        "replication_factor": replicas,
        "configs": {
            "cleanup.policy": "delete",
            "retention.ms": str(settings.topic_retention_days * _DAY_MS),
            "retention.bytes": "-1",
            "segment.ms": str(_DAY_MS),  # only whole segments expire
            "max.message.bytes": str(message_bytes),
            "min.insync.replicas": str(replicas // 2 + 1),
        },
    }


def _create(admin: KafkaAdminClient, specs: dict[str, dict]) -> None:
    for topic in admin.create_topics(specs, raise_errors=False)["topics"]:
        error = errors.for_code(topic["error_code"])
        if error not in (errors.NoError, errors.TopicAlreadyExistsError):  # workers may race
            raise error(f"cannot create {topic['name']}: {topic['error_message']}")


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
