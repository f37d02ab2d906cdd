"""A batch of Kafka records, from bytes to one commit. The order of the steps is the guarantee."""

import time
from operator import itemgetter

import polars as pl
from aiokafka import ConsumerRecord

from shillwatch.models.detector import Detector
from shillwatch.models.schema.events import LATEST_TIME, BadEvent, Event, Review, decode_event
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.state.store import Changes
from shillwatch.stream_app import logs
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka.clients import KafkaUnavailable
from shillwatch.stream_app.kafka.dead_letters import dead_letter
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.worker.metrics import Metrics
from shillwatch.stream_app.worker.offsets import resume_positions
from shillwatch.stream_app.worker.progress import Progress

PUBLISHING = "publishing"
_MOST_UNSENT_BATCHES = 8


class _MeteredStore(RedisStore):
    def __init__(self, settings: Settings, metrics: Metrics) -> None:
        super().__init__(Connection(settings), pinned=True)
        self._metrics = metrics

    def commit(self, changes: Changes) -> None:
        super().commit(changes)
        self._metrics.count_commit(changes)


class Scoring:
    """Its methods block, and are called one at a time."""

    def __init__(
        self, settings: Settings, health: Health, metrics: Metrics, *, skip_lost: bool
    ) -> None:
        self.store = _MeteredStore(settings, metrics)
        self.partitions: list[int] | None = None
        self.offsets: Offsets = {}
        self.checked_at = time.monotonic()
        self._settings, self._health, self._metrics = settings, health, metrics
        self._skip_lost = skip_lost
        self._dead_letters: Publisher | None = None

    def resume(self, partitions: list[int]) -> Offsets:
        """Start afresh from what Redis holds, and tell where that is in each partition."""
        self.check()
        positions = resume_positions(
            self.store, self._settings, partitions, skip_lost=self._skip_lost
        )
        self._skip_lost = False  # it allows for what was lost before the start, and no more
        self._detector, self._progress = Detector(self.store), Progress(positions)
        self.partitions = partitions
        self.offsets = {partition: position.offset for partition, position in positions.items()}
        return self.offsets

    def check(self) -> None:
        self.store.connection.refuse_eviction()
        self.store.check()
        self.checked_at = time.monotonic()

    def apply(self, records: list[ConsumerRecord]) -> None:
        self._let_outbox_catch_up()
        timed, dead = self._decode(records)
        if dead:  # before the commit, which moves the offsets past them
            self._set_aside(dead)
        offsets = {record.partition: record.offset + 1 for record in records}
        reviews = ((partition, at) for at, partition, event, _ in timed if type(event) is Review)
        events = event_frame([event for _, _, event, _ in timed], None)
        events.insert_column(0, pl.Series("arrived", [each[-1] for each in timed], pl.Float64))
        self._detector.process(events, self._progress.after(offsets, reviews))
        self.offsets = self.offsets | offsets
        self._metrics.count_batch(events, time.time() - min(map(_arrival, records[:16])))

    def pass_over(self, reached: Offsets) -> None:
        """Offsets that hold no event would count as lag, and as lost once they expire."""
        if ahead := {p: offset for p, offset in reached.items() if offset > self.offsets[p]}:
            self.store.commit(Changes(positions=self._progress.after(ahead, [])))
            self.offsets = self.offsets | ahead

    def _decode(
        self, records: list[ConsumerRecord]
    ) -> tuple[list[tuple[float, int, Event, float]], list[Message]]:
        """The events in order of time, as (time, partition, event, arrival); and dead letters."""
        timed, dead = [], []
        for record in records:
            try:
                event = decode_event(record.value)
            except BadEvent as error:
                origin = f"{record.topic}:{record.partition}:{record.offset}"
                letter = {"cause": str(error), "origin": origin}
                dead.append(
                    dead_letter(self._settings, record.value, **letter, time=_arrival(record))
                )
            else:
                arrival = _arrival(record)
                if event.time is None:
                    event.time = arrival
                timed.append((float(event.time), record.partition, event, arrival))
        return sorted(timed, key=itemgetter(0)), dead

    def _set_aside(self, dead: list[Message]) -> None:
        self._dead_letters = self._dead_letters or Publisher(self._settings)
        self._dead_letters.publish(dead)
        self._metrics.dead_letters.inc(len(dead))
        logs.warning("Set aside", messages=len(dead), topic=self._settings.dead_letters_topic)

    def _let_outbox_catch_up(self) -> None:
        """Or Redis would fill with verdicts that Kafka does not take."""
        while not self._health.is_waiting(PUBLISHING):
            if len(self.store.parcels) < _MOST_UNSENT_BATCHES or self._health.stopping.wait(0.002):
                return
        raise KafkaUnavailable(f"Verdicts cannot be published to Kafka at {self._settings.kafka}")


def _arrival(record: ConsumerRecord) -> float:
    """A producer may put any number here, and a redelivery must get the same time."""
    return min(max(record.timestamp or 0, 0) / 1000, LATEST_TIME - 1)
