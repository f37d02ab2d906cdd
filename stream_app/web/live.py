"""The connections and background chores of a server on the live state."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from shillwatch.models.schema.fields import Field
from shillwatch.stream_app.declarations import Declarations
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.live.board import SweepBoard
from shillwatch.stream_app.live.desk import Desk
from shillwatch.stream_app.live.mirror import Mirror
from shillwatch.stream_app.live.store import LiveStore
from shillwatch.stream_app.recovery.reconcile import open_reconciled
from shillwatch.stream_app.redis import Outbox, open_store
from shillwatch.stream_app.redis.desk import RedisDesk
from shillwatch.stream_app.redis.presence import Board
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.intake.batches import Intake
from shillwatch.stream_app.web.reader import Reader

_OUTBOX_SECONDS = 0.1
_MIRROR_SECONDS = 1.0
_LAG_SECONDS = 10.0


class Live:
    def __init__(
        self,
        store: LiveStore,
        board: SweepBoard,
        desk: Desk,
        declarations: Declarations,
        intake: Intake,
    ) -> None:
        self.board, self.desk, self.declarations, self.intake = board, desk, declarations, intake
        self.reader = Reader(store, Mirror(store))  # this reads every row, while the intake starts
        self.health = Health()
        self.has_workers = False
        self.publish: Callable[[], object] = lambda: None  # sends what is waiting for Kafka
        self.lag: int | None = None  # events in Kafka that no worker has applied
        self._store = store

    def start(self, stack: ExitStack) -> None:
        self.intake.wait_until_ready()
        stack.callback(self.health.stopping.set)
        self.health.keep_doing("mirror", self._follow_state, _MIRROR_SECONDS)
        self.health.keep_doing("scoring", self.intake.check, _MIRROR_SECONDS)

    def _follow_state(self) -> None:
        """Catch up now, so that the next page need not."""
        self._store.follow()
        self.declarations.check()
        self.reader.refresh()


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
        live = Live(
            store, Board(store.connection), RedisDesk(store.connection), declarations, intake
        )
        live.has_workers, live.publish = True, outbox.publish

        def measure_lag() -> None:
            applied = {partition: at.offset for partition, at in store.positions().items()}
            with open_admin(settings) as admin:
                live.lag = topics.unread_messages(admin, settings.events_topic, applied)

        live.start(stack)
        live.health.keep_doing("outbox", outbox.publish, _OUTBOX_SECONDS)
        live.health.keep_doing("eviction", store.connection.refuse_eviction, _MIRROR_SECONDS)
        live.health.keep_doing("lag", measure_lag, _LAG_SECONDS)
        yield live
        if not live.health.problem:  # or it stays in Redis, for whichever process comes next
            outbox.publish()
