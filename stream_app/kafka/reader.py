"""Reading a whole topic in one process: up to its present end, or for ever."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain

from kafka import KafkaConsumer, TopicPartition
from kafka.consumer.fetcher import ConsumerRecord
from kafka.structs import OffsetAndMetadata

from shillwatch.models.errors import UserError
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import (
    CONNECT_SECONDS,
    KafkaUnavailable,
    kafka_errors,
    open_admin,
    open_consumer,
)
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.settings import Settings

_TIMEOUT_MS = CONNECT_SECONDS * 1000
_CHECK_SECONDS = 2


@dataclass
class TopicReader:
    """With a `group`, reading resumes where it stopped. It never joins the group, so a slow
    caller causes no rebalance, and two readers of one group both get every record."""

    settings: Settings
    topic: str
    warn: Callable[[str], None]
    follow: bool = False
    only_new: bool = False
    group: str | None = None

    def __post_init__(self) -> None:
        self._next: Offsets = {}  # everything before these has been handled
        self._kafka_is_down = False
        self._check_at = 0.0

    def read(self, handle: Callable[[ConsumerRecord], None]) -> None:
        """Pass each record to `handle`. Its offset is committed only after that has returned."""
        ends = self._find_positions()
        with open_consumer(self.settings, self.group) as consumer:
            self._assign(consumer)
            try:
                while self.follow or any(self._next[p] < end for p, end in ends.items()):
                    self._check_in(consumer)
                    for record in chain.from_iterable(consumer.poll(500).values()):
                        if self.follow or record.offset < ends[record.partition]:
                            handle(record)
                            self._next[record.partition] = record.offset + 1
                            self._check_in(consumer)
                    self._skip_gaps(consumer, ends)
            finally:
                with suppress(KafkaUnavailable):  # the next run repeats a few records
                    self._commit(consumer)

    def _find_positions(self) -> Offsets:
        """Decide where each partition starts, and return where each ends."""
        with open_admin(self.settings) as admin:
            existed = self.topic in admin.list_topics()
            if not existed:
                missing = f"Kafka at {self.settings.kafka} has no topic {self.topic}"
                if not self.follow:
                    raise UserError(f"{missing}. Start a worker, or check the namespace")
                self.warn(f"{missing}. Waiting for a worker to create it")
                while self.topic not in admin.list_topics():
                    time.sleep(0.5)
            admin.wait_for_topics([self.topic])
            earliest = topics.earliest_offsets(admin, self.topic)
            ends = topics.end_offsets(admin, self.topic)
            done = topics.committed_offsets(admin, self.group, self.topic) if self.group else {}
        for partition, first in earliest.items():
            start = done.get(partition, ends[partition] if self.only_new and existed else first)
            if start < first:
                self.warn(f"{first - start:,} unread messages of {self.topic} have expired")
            self._next[partition] = start if first <= start <= ends[partition] else first
        return ends

    def _assign(self, consumer: KafkaConsumer) -> None:
        known = consumer.assignment()
        consumer.assign([TopicPartition(self.topic, partition) for partition in self._next])
        for at in consumer.assignment() - known:
            consumer.seek(at, self._next[at.partition])

    def _skip_gaps(self, consumer: KafkaConsumer, ends: Offsets) -> None:
        """Some offsets hold no record: those that expired, and transaction markers."""
        if not self.follow:
            for at in consumer.assignment():
                if (position := consumer.position(at, _TIMEOUT_MS)) is not None:
                    self._next[at.partition] = min(position, ends[at.partition])

    def _check_in(self, consumer: KafkaConsumer) -> None:
        """Now and then: commit, find new partitions, and notice an outage, which `poll` hides."""
        if time.monotonic() < self._check_at:
            return
        try:
            with kafka_errors(self.settings):
                consumer.end_offsets(list(consumer.assignment()), _TIMEOUT_MS)
                added = consumer.partitions_for_topic(self.topic) - self._next.keys()
            self._commit(consumer)
        except KafkaUnavailable as error:
            if not self.follow:
                raise
            if not self._kafka_is_down:
                self.warn(f"{error}. Waiting")
            self._kafka_is_down = True
        else:
            self._kafka_is_down = False
            if added and self.follow:
                self._next |= dict.fromkeys(added, 0)
                self._assign(consumer)
        self._check_at = time.monotonic() + _CHECK_SECONDS

    def _commit(self, consumer: KafkaConsumer) -> None:
        # Also when nothing has moved, since Kafka forgets a group that stays silent for a week.
        if self.group:
            offsets = {
                TopicPartition(self.topic, partition): OffsetAndMetadata(offset, "", -1)
                for partition, offset in self._next.items()
            }
            with kafka_errors(self.settings):
                consumer.commit(offsets, _TIMEOUT_MS)


def origin_of(record: ConsumerRecord) -> str:
    return f"{record.topic}:{record.partition}:{record.offset}"
