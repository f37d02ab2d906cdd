"""What Kafka remembers of the service's work, which reveals a Redis that has lost some of it."""

from typing import NamedTuple, Self

from kafka import KafkaAdminClient

from shillwatch.models.alerts.verdicts import revision_floor
from shillwatch.models.state.store import Position
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings


class PastWork(NamedTuple):
    """Read it before Redis, which it must not be ahead of: other workers go on meanwhile."""

    reported: topics.Offsets
    has_verdicts: bool

    @classmethod
    def read(cls, admin: KafkaAdminClient, settings: Settings) -> Self:
        reported = topics.committed_offsets(admin, settings.worker_group, settings.events_topic)
        return cls(reported, any(topics.end_offsets(admin, settings.scores_topic).values()))

    def events_beyond(self, positions: dict[int, Position]) -> int:
        return sum(max(self.reported.get(p, 0) - at.offset, 0) for p, at in positions.items())

    def is_missing_from(self, store: RedisStore, positions: dict[int, Position]) -> bool:
        if self.events_beyond(positions):
            return True
        return self.has_verdicts and not revision_floor(store) and store.is_empty()
