"""Verdicts, alerts and decisions on their way from Redis, where a commit left them, to Kafka."""

import threading
import time
from collections.abc import Iterable, Iterator
from typing import Self

import msgspec

from shillwatch.models.schema.ids import review_key
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.redis.commit import GRACE_MILLISECONDS, OutboxEntry
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings

_ENTRIES_AT_ONCE = 4
_BUSY_LOOK_SECONDS = 1  # how often a process with messages of its own looks for those of others
_decode_entry = msgspec.msgpack.Decoder(OutboxEntry).decode


class Unsent(msgspec.Struct):
    """Whose messages a backup's outbox held. Keys alone, as a message may name an erased user."""

    reviews: set[int] = set()
    alerts: set[str] = set()  # their ids

    @classmethod
    def decode(cls, stored: bytes | None) -> Self:
        return msgspec.msgpack.decode(stored, type=cls) if stored else cls()


def unsent_keys(store: RedisStore, earlier: bytes | None) -> bytes | None:
    """An encoded Unsent of the outbox and of an `earlier` one, unless it is empty."""
    unsent, connection = Unsent.decode(earlier), store.connection
    with connection.errors():
        for _, stored in connection.client.hscan_iter(f"{connection.prefix}outbox", count=8):
            entry = _decode_entry(stored)
            unsent.reviews.update(review_key(key.decode()) for key, _ in entry.verdicts)
            unsent.alerts.update(key.decode() for key, _ in entry.alerts)
    return msgspec.msgpack.encode(unsent) if unsent.reviews or unsent.alerts else None


class Outbox:
    """Threads may share it. The topics must exist."""

    def __init__(self, store: RedisStore, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._publisher: Publisher | None = None
        self._lock = threading.Lock()
        self._look_at = 0.0

    def publish(self) -> int:
        """Send what this store has committed, and what any other has left for a few seconds.

        Tells how many messages that was. After an error they are still in the outbox.
        """
        sent = 0
        with self._lock:
            self._publisher = self._publisher or Publisher(self._settings)
            while entries := self._take():
                messages = list(self._messages(entries.values()))
                self._publisher.publish(messages)
                self._store.connection.control("drop_entries", *entries)
                sent += len(messages)
                if len(entries) < _ENTRIES_AT_ONCE and not self._store.unsent:
                    break
        return sent

    def publish_when_due(self) -> int:
        """Wait for this store's next commit, but no longer than a second, and publish."""
        self._store.has_unsent.wait(1)
        self._store.has_unsent.clear()
        return self.publish()

    def close(self) -> None:
        if self._publisher:
            self._publisher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take(self) -> dict[str, OutboxEntry]:
        """A writer still has its own entries, so only those that others left are read."""
        own = self._store.unsent
        entries = dict(own.popleft() for _ in range(min(len(own), _ENTRIES_AT_ONCE)))
        if not entries or time.monotonic() >= self._look_at:
            self._look_at = time.monotonic() + _BUSY_LOOK_SECONDS
            control = self._store.connection.control
            for name, stored in control("take_overdue", GRACE_MILLISECONDS, _ENTRIES_AT_ONCE):
                entries[name.decode()] = _decode_entry(stored) if stored else OutboxEntry([], [])
        return entries

    def _messages(self, entries: Iterable[OutboxEntry]) -> Iterator[Message]:
        settings = self._settings
        topics = settings.scores_topic, settings.alerts_topic, settings.events_topic
        for entry in entries:
            for topic, messages in zip(topics, entry, strict=True):
                yield from (Message(topic, key, value) for key, value in messages)
