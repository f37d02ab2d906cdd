"""What a worker does with its messages, from bytes to one commit, and how it finds its place."""

import asyncio
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import polars as pl
from faust.types import Message as FaustMessage

from shillwatch.models.arrival.timing import effective_time
from shillwatch.models.detector import Detector
from shillwatch.models.schema.events import BadEvent, Event, decode_event
from shillwatch.models.schema.fields import Field
from shillwatch.models.schema.frames import ARRIVED, event_frame
from shillwatch.models.state.store import Changes
from shillwatch.stream_app import logs
from shillwatch.stream_app.declarations import Declarations
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka.clients import KafkaUnavailable
from shillwatch.stream_app.kafka.dead_letters import dead_letter
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.live.pacing import BACKLOG_EVENTS, Pacing
from shillwatch.stream_app.recovery.journal import tombstone_messages
from shillwatch.stream_app.recovery.reconcile import open_reconciled
from shillwatch.stream_app.redis.presence import Board
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.worker.arrivals import Arrivals
from shillwatch.stream_app.worker.metrics import Metrics
from shillwatch.stream_app.worker.offsets import resume_positions
from shillwatch.stream_app.worker.sequence import MessageSequence

# The parts of a worker, as its health names them.
SCORING, PUBLISHING = "scoring", "publishing"
_MOST_UNSENT_BATCHES = 8

Result = TypeVar("Result")


class _Decoded(NamedTuple):
    effective_time: float
    arrived: float
    event: Event


def _leaving_on_error(method: Callable[..., Result]) -> Callable[..., Result]:
    """Faust goes on delivering while it is being stopped. By then the store may have moved on to a
    state that went back, in which a commit at our offsets would skip events."""

    @wraps(method)
    def guarded(handler: "EventHandler", *arguments: Any) -> Result:
        try:
            return method(handler, *arguments)
        except BaseException:
            handler.leave()
            raise

    return guarded


class EventHandler:
    """Its methods block. `in_thread` runs them one at a time, so that Faust can go on reading."""

    def __init__(
        self, settings: Settings, declared: Sequence[Field] | None, health: Health, metrics: Metrics
    ) -> None:
        self.store = open_reconciled(settings, pinned=True)
        self.declarations = Declarations(self.store, declared)
        self.partitions: list[int] | None = None  # None while it is not in the group
        self.offsets: Offsets = {}  # the next to apply. The monitor's thread reads it
        self.sequence = MessageSequence({})
        self.eventless: dict[int, range] = {}  # offsets that were found to hold no event
        self.checked_at = time.monotonic()
        self._settings, self._health, self._metrics = settings, health, metrics
        self._publisher: Publisher | None = None
        self._thread = ThreadPoolExecutor(1, "scoring")

    async def in_thread(self, method: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, method, *arguments)

    @_leaving_on_error
    def apply(self, messages: list[FaustMessage]) -> None:
        is_backlog = len(messages) >= BACKLOG_EVENTS
        messages = list(filter(self.sequence.admits, messages))
        while messages:
            count = int(min(self._pacing.room(), len(messages))) if is_backlog else len(messages)
            self._apply_at_once(messages[:count])
            messages = messages[count:]

    def _apply_at_once(self, messages: list[FaustMessage]) -> None:
        self._wait_for_outbox()
        decoded, dead_letters = self._decode(messages)
        if dead_letters:  # before the commit, which moves the offsets past them
            self._set_aside(dead_letters)
        events = event_frame(self.store.schema, [each.event for each in decoded], None)
        arrived = pl.Series(ARRIVED, [each.arrived for each in decoded], pl.Float64)
        self._commit(events.insert_column(0, arrived), {message.partition for message in messages})
        waited = time.time() - min(message.timestamp or 0 for message in messages[:16])
        self._metrics.count_batch(events, waited)

    def _commit(self, events: pl.DataFrame, partitions: Iterable[int]) -> None:
        positions = {partition: self._arrivals.positions[partition] for partition in partitions}
        self._detector.process(events, positions)
        self.offsets = self.offsets | {p: position.offset for p, position in positions.items()}

    def prepare(self) -> None:
        """Raise unless events can be taken. Joining the group in vain would stall the others."""
        self.leave()
        self.check()
        self.declarations.check()
        self._wait_for_outbox()
        self.store.commit(Changes())

    @_leaving_on_error
    def resume(self, partitions: list[int]) -> Offsets:
        """Start afresh from what Redis holds, and tell where to read each partition from."""
        self.leave()
        self.check()
        positions, starts = resume_positions(self.store, self._settings, partitions)
        self._detector = Detector(
            self.store,
            on_commit=lambda _, changes: self._metrics.count_commit(changes),
            on_erasure=lambda kept: self._publish(tombstone_messages(self._settings, kept)),
        )
        self._pacing = Pacing(Board(self.store.connection), self._health.stopping)
        self._arrivals, self.partitions = Arrivals(positions), partitions
        self.offsets = {partition: position.offset for partition, position in positions.items()}
        self.sequence = MessageSequence(self.offsets)
        self._health.recover(SCORING)
        return starts

    @_leaving_on_error
    def check(self) -> None:
        """Raise if Redis is not as the last batch left it, and pass over offsets with no event."""
        self.checked_at = time.monotonic()
        self.store.connection.refuse_eviction()
        self.store.check()
        self.sequence.check()
        eventless, self.eventless = self.eventless, {}
        if stuck := [p for p, gap in eventless.items() if self.offsets.get(p) == gap.start]:
            for partition in stuck:
                self._arrivals.skip_to(partition, eventless[partition].stop)
            self._commit(event_frame(self.store.schema, [], None), stuck)

    def leave(self) -> None:
        self.partitions, self.offsets, self.sequence = None, {}, MessageSequence({})

    def _decode(self, messages: list[FaustMessage]) -> tuple[list[_Decoded], list[Message]]:
        """The events in the order in which they take effect, and the dead letters."""
        schema, now, decoded, dead_letters = self.store.schema, time.time(), [], []
        for message in messages:
            arrived, stamp = self._arrivals.take(message, now)
            try:
                event = decode_event(schema, message.value)
            except BadEvent as error:
                origin = f"{message.topic}:{message.partition}:{message.offset}"
                dead_letters.append(
                    dead_letter(
                        self._settings, message.value, cause=str(error), origin=origin, time=stamp
                    )
                )
            else:
                if event.time is None:
                    event.time = stamp
                decoded.append(_Decoded(effective_time(float(event.time), arrived), arrived, event))
        return sorted(decoded, key=attrgetter("effective_time")), dead_letters

    def _set_aside(self, dead_letters: list[Message]) -> None:
        self._publish(dead_letters)
        self._metrics.dead_letters.inc(len(dead_letters))
        topic = self._settings.dead_letters_topic
        logs.warning("Set aside", messages=len(dead_letters), topic=topic)

    def _publish(self, messages: Iterable[Message]) -> None:
        self._publisher = self._publisher or Publisher(self._settings)
        self._publisher.publish(messages)

    def _wait_for_outbox(self) -> None:
        """Otherwise Redis would fill with verdicts that Kafka does not take."""
        while not self._health.is_waiting(PUBLISHING):
            if len(self.store.unsent) < _MOST_UNSENT_BATCHES or self._health.stopping.wait(0.002):
                return
        raise KafkaUnavailable(f"Verdicts cannot be published to Kafka at {self._settings.kafka}")
