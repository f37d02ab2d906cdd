"""Where the events topic begins and ends, and whether a state's positions lie within it."""

from typing import NamedTuple

from kafka import KafkaAdminClient

from shillwatch.models.errors import UserError
from shillwatch.models.state.store import Position
from shillwatch.models.state.transfer import LOG_ID
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import KafkaUnavailable
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings


class Log(NamedTuple):
    id: bytes
    first: Offsets
    end: Offsets


def read_log(admin: KafkaAdminClient, settings: Settings) -> Log:
    events = settings.events_topic
    first, end = topics.earliest_offsets(admin, events), topics.end_offsets(admin, events)
    (described,) = admin.describe_topics([events])
    if not end or described["error_code"]:
        raise KafkaUnavailable(f"Kafka at {settings.kafka} has no topic {events}")
    return Log(str(described.get("topic_id")).encode(), first, end)


class Place(NamedTuple):
    """A state's place in the log."""

    log: Log
    positions: dict[int, Position]
    is_foreign: bool  # the positions belong to another log

    @classmethod
    def read(cls, store: RedisStore, admin: KafkaAdminClient, settings: Settings) -> "Place":
        # Each side is read before the one that it must not be ahead of: other workers go on.
        log = read_log(admin, settings)
        (log_id,), positions = store.values([LOG_ID]), store.positions()
        log = log._replace(end=topics.end_offsets(admin, settings.events_topic))
        beyond = any(at.offset > log.end.get(p, 0) for p, at in positions.items())
        return cls(log, positions, beyond or log_id not in (None, log.id))

    def losses(self, starts: Offsets) -> dict[int, str]:
        """What cannot be caught up, by partition. One with no position begins at `starts`."""
        if self.is_foreign:
            return dict.fromkeys(self.log.first, "the topic was replaced, or has lost its end")
        offsets = starts | {partition: at.offset for partition, at in self.positions.items()}
        return {
            partition: f"offsets {offset:,} to {first - 1:,} have expired unread"
            for partition, first in self.log.first.items()
            if (offset := offsets.get(partition, 0)) < first
        }


def gap_error(settings: Settings, losses: dict[int, str]) -> UserError:
    gaps = "; ".join(f"partition {p}: {cause}" for p, cause in sorted(losses.items())[:6])
    return UserError(
        f"The state in Redis at {settings.redis_address} does not fit {settings.events_topic} "
        f"({gaps}). Restore a newer backup, or start one worker with --skip-lost-events to go on "
        "with what Kafka has"
    )
