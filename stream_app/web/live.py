"""The connections and background chores of a server on the live state."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from shillwatch.models.schema.fields import Field
from shillwatch.stream_app.declarations import Declarations
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.recovery.reconcile import open_reconciled
from shillwatch.stream_app.redis import Mirror, Outbox, RedisStore, open_store
from shillwatch.stream_app.redis.presence import Board
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.intake.batches import Intake
from shillwatch.stream_app.web.reader import Reader

_OUTBOX_SECONDS = 0.1
_MIRROR_SECONDS = 1.0
_LAG_SECONDS = 10.0


class Live:
    def __init__(
        self, settings: Settings, store: RedisStore, declarations: Declarations, intake: Intake
    ) -> None:
        self.declarations, self.intake = declarations, intake
        self.reader = Reader(store, Mirror(store))
        self.board = Board(store.connection)
        self.health = Health()
        self.lag: int | None = None  # events in Kafka that no worker has applied
        self._settings, self._store = settings, store

    def follow_state(self) -> None:
        """Catch up now, so that the next page need not."""
        self._store.follow()
        self.declarations.check()
        self.reader.refresh()

    def measure_lag(self) -> None:
        applied = {partition: at.offset for partition, at in self._store.positions().items()}
        with open_admin(self._settings) as admin:
            self.lag = topics.unread_messages(admin, self._settings.events_topic, applied)


@contextmanager
def open_live(settings: Settings, declared: Sequence[Field] | None) -> Iterator[Live]:
    with ExitStack() as stack:
        with closing(open_store(settings)) as unchecked:
            unchecked.connection.refuse_eviction()
        topics.create_topics(settings, settings.live_topics)
        store = stack.enter_context(closing(open_reconciled(settings)))
        declarations = Declarations(store, declared)
        outbox = stack.enter_context(Outbox(store, settings))
        intake = stack.enter_context(closing(Intake(settings, store.unsent.extend)))
        # This reads every row, while the scoring process starts.
        live = Live(settings, store, declarations, intake)
        intake.wait_until_ready()
        stack.callback(live.health.stopping.set)
        live.health.keep_doing("outbox", outbox.publish, _OUTBOX_SECONDS)
        live.health.keep_doing("mirror", live.follow_state, _MIRROR_SECONDS)
        live.health.keep_doing("eviction", store.connection.refuse_eviction, _MIRROR_SECONDS)
        live.health.keep_doing("scoring", intake.check, _MIRROR_SECONDS)
        live.health.keep_doing("lag", live.measure_lag, _LAG_SECONDS)
        yield live
        if not live.health.problem:  # or it stays in Redis, for whichever process comes next
            outbox.publish()
