"""What a worker does with its messages, from bytes to one commit, and how it finds its place."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

import polars as pl
from faust.types import Message as FaustMessage

from shillwatch.models.detector import Detector
from shillwatch.models.schema.events import LATEST_TIME, BadEvent, Event, Review, decode_event
from shillwatch.models.schema.fields import Field
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.state.store import Changes
from shillwatch.stream_app import logs
from shillwatch.stream_app.declarations import Declarations
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka.clients import KafkaUnavailable
from shillwatch.stream_app.kafka.dead_letters import dead_letter
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.redis.store import open_store
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.worker.metrics import Metrics
from shillwatch.stream_app.worker.offsets import resume_positions
from shillwatch.stream_app.worker.progress import Progress

# The parts of a worker, as its health names them.
SCORING, PUBLISHING = "scoring", "publishing"
_MOST_UNSENT_BATCHES = 8

Result = TypeVar("Result")


class _Decoded(NamedTuple):
    time: float
    arrived: float
    partition: int
    event: Event


class EventHandler:
    """Its methods block. `in_thread` runs them one at a time, so that Faust can go on reading."""

    def __init__(
        self,
        settings: Settings,
        declared: Sequence[Field] | None,
        health: Health,
        metrics: Metrics,
        *,
        skip_lost: bool,
    ) -> None:
        self.store = open_store(settings, pinned=True)
        self.store.connection.refuse_eviction()
        self.declarations = Declarations(self.store, declared)
        self.partitions: list[int] | None = None  # None while it is not in the group
        self.offsets: Offsets = {}  # the next to apply
        self.eventless: dict[int, range] = {}  # offsets that were found to hold no event
        self.checked_at = time.monotonic()
        self._settings, self._health, self._metrics = settings, health, metrics
        self._skip_lost = skip_lost
        self._dead_letters: Publisher | None = None
        self._thread = ThreadPoolExecutor(1, "scoring")

    async def in_thread(self, method: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._thread, method, *arguments)

    def apply(self, messages: list[FaustMessage]) -> None:
        self._wait_for_outbox()
        decoded, dead_letters = self._decode(messages)
        if dead_letters:  # before the commit, which moves the offsets past them
            self._set_aside(dead_letters)
        events = event_frame(self.store.schema, [each.event for each in decoded], None)
        arrived = pl.Series("arrived", [each.arrived for each in decoded], pl.Float64)
        offsets = {message.partition: message.offset + 1 for message in messages}
        times = ((each.partition, each.time) for each in decoded if isinstance(each.event, Review))
        self._detector.process(
            events.insert_column(0, arrived), self._progress.after(offsets, times)
        )
        self._advance(offsets)
        self._metrics.count_batch(events, time.time() - min(map(_arrival, messages[:16])))

    def prepare(self) -> None:
        """Raise unless events can be taken. Joining the group in vain would stall the others."""
        self.check()
        self.declarations.check()
        self._wait_for_outbox()
        self.store.commit(Changes())

    def resume(self, partitions: list[int]) -> Offsets:
        """Start afresh from what Redis holds, and tell where to read each partition from."""
        self.check()
        positions, starts = resume_positions(
            self.store, self._settings, partitions, skip_lost=self._skip_lost
        )
        self._skip_lost = False  # it allows for what was lost before the start, and no more
        self._detector = Detector(
            self.store, lambda _, changes: self._metrics.count_commit(changes)
        )
        self._progress, self.partitions = Progress(positions), partitions
        self.offsets = {partition: position.offset for partition, position in positions.items()}
        self._health.recover(SCORING)
        return starts

    def check(self) -> None:
        """Raise if Redis is not as the last batch left it, and pass over offsets with no event."""
        self.checked_at = time.monotonic()
        self.store.connection.refuse_eviction()
        self.store.check()
        eventless, self.eventless = self.eventless, {}
        if ahead := {
            p: gap.stop for p, gap in eventless.items() if self.offsets.get(p) == gap.start
        }:
            self.store.commit(Changes(positions=self._progress.after(ahead, [])))
            self._advance(ahead)

    def leave(self) -> None:
        self.partitions, self.offsets = None, {}

    def _advance(self, offsets: Offsets) -> None:
        before = self.offsets  # which the monitor's thread reads, so it is replaced whole
        self.offsets = before | {p: max(at, before.get(p, 0)) for p, at in offsets.items()}

    def _decode(self, messages: list[FaustMessage]) -> tuple[list[_Decoded], list[Message]]:
        """The events in order of time, and the dead letters."""
        schema, decoded, dead_letters = self.store.schema, [], []
        for message in messages:
            arrived = _arrival(message)
            try:
                event = decode_event(schema, message.value)
            except BadEvent as error:
                origin = f"{message.topic}:{message.partition}:{message.offset}"
                dead_letters.append(
                    dead_letter(
                        self._settings, message.value, cause=str(error), origin=origin, time=arrived
                    )
                )
            else:
                if event.time is None:
                    event.time = arrived
                decoded.append(_Decoded(float(event.time), arrived, message.partition, event))
        return sorted(decoded, key=attrgetter("time")), dead_letters

    def _set_aside(self, dead_letters: list[Message]) -> None:
        self._dead_letters = self._dead_letters or Publisher(self._settings)
        self._dead_letters.publish(dead_letters)
        self._metrics.dead_letters.inc(len(dead_letters))
        topic = self._settings.dead_letters_topic
        logs.warning("Set aside", messages=len(dead_letters), topic=topic)

    def _wait_for_outbox(self) -> None:
        """Otherwise Redis would fill with verdicts that Kafka does not take."""
        while not self._health.is_waiting(PUBLISHING):
            if len(self.store.unsent) < _MOST_UNSENT_BATCHES or self._health.stopping.wait(0.002):
                return
        raise KafkaUnavailable(f"Verdicts cannot be published to Kafka at {self._settings.kafka}")


def _arrival(message: FaustMessage) -> float:
    """A producer may put any number here, and a redelivery must get the same time."""
    return min(max(message.timestamp or 0, 0), LATEST_TIME - 1)
