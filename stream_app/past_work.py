"""What Kafka remembers of the service's work, which reveals a Redis that has lost some of it."""

from typing import NamedTuple, Self

import msgspec
from kafka import KafkaAdminClient

from shillwatch.models.alerts.verdicts import revision_floor
from shillwatch.models.state.store import Changes, Position
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings

# A stored value: the group's offsets when a loss was last noticed. They stay ahead of Redis until
# workers commit new ones, and must not be taken for a second loss meanwhile.
_NOTICED = "noticed_offsets"


class PastWork(NamedTuple):
    """Read it before Redis, which it must not be ahead of: other workers go on meanwhile."""

    reported: topics.Offsets
    has_verdicts: bool

    @classmethod
    def read(cls, admin: KafkaAdminClient, settings: Settings) -> Self:
        reported = topics.committed_offsets(admin, settings.worker_group, settings.events_topic)
        return cls(reported, any(topics.end_offsets(admin, settings.scores_topic).values()))

    def events_beyond(self, store: RedisStore, positions: dict[int, Position]) -> int:
        """How many events were applied once that the state is not yet known to lack."""
        noticed = msgspec.json.decode(store.values([_NOTICED])[0] or b"{}", type=topics.Offsets)
        ahead = {p: offset for p, offset in self.reported.items() if noticed.get(p) != offset}
        return sum(max(ahead.get(p, 0) - at.offset, 0) for p, at in positions.items())

    def is_missing_from(self, store: RedisStore, positions: dict[int, Position]) -> bool:
        if self.events_beyond(store, positions):
            return True
        return self.has_verdicts and not revision_floor(store) and store.is_empty()

    def note_loss(self, store: RedisStore) -> None:
        """Start a new epoch, whose revisions are above all that were published."""
        store.reopen(rewound=True)
        store.commit(Changes(values={_NOTICED: msgspec.json.encode(self.reported)}))
