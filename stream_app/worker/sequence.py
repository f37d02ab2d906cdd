"""Taking each partition's messages in an unbroken run from the offset in Redis.

Around a rebalance Faust drops messages, and may for a moment read from the group's offsets. One
message from further on would move the stored offset past events that nobody has applied.
"""

import time

from faust.types import Message

from shillwatch.stream_app import logs
from shillwatch.stream_app.kafka.clients import KafkaUnavailable
from shillwatch.stream_app.kafka.topics import Offsets

_PATIENCE_SECONDS = 5  # the rebalance that caused a break normally ends with a new start


class MessageSequence:
    def __init__(self, offsets: Offsets) -> None:
        self._next = dict(offsets)
        self._gaps: dict[tuple[int, int], int] = {}
        self._broken_at: float | None = None

    def note_gap(self, partition: int, gap: range) -> None:
        """Kafka itself has no event at these offsets, as after a transaction."""
        self._gaps[partition, gap.stop] = gap.start

    def admits(self, message: Message) -> bool:
        """Whether it is the next to apply."""
        expected = self._next.get(message.partition)
        start = self._gaps.pop((message.partition, message.offset), message.offset)
        if expected is None or start > expected:
            if not self._broken_at and expected is not None:
                logs.info("Held back", partition=message.partition, at=start, expected=expected)
            self._broken_at = self._broken_at or time.monotonic()
            return False
        self._next[message.partition] = max(expected, message.offset + 1)
        return message.offset >= expected

    def check(self) -> None:
        if self._broken_at and time.monotonic() - self._broken_at > _PATIENCE_SECONDS:
            raise KafkaUnavailable("This worker has lost its place in the events topic")
