"""Verdicts and alerts on their way from Redis, where a commit left them, to Kafka."""

import threading
from collections.abc import Iterator
from typing import Self

import msgspec

from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.redis.commit import GRACE_MILLISECONDS, OutboxEntry
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings

_PARCELS_AT_ONCE = 4
_decode_parcel = msgspec.msgpack.Decoder(OutboxEntry).decode


class Outbox:
    """Threads may share it. The topics must exist."""

    def __init__(self, store: RedisStore, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._publisher: Publisher | None = None
        self._lock = threading.Lock()

    def publish(self) -> int:
        """Send what this store has committed, and what any other has left for a few seconds.

        Tells how many messages that was. After an error they are still in the outbox.
        """
        sent = 0
        with self._lock:
            self._publisher = self._publisher or Publisher(self._settings)
            while parcels := self._take():
                messages = list(self._messages(parcels))
                self._publisher.publish(messages)
                self._store.connection.control("drop_parcels", *parcels)
                sent += len(messages)
                if len(parcels) < _PARCELS_AT_ONCE and not self._store.parcels:
                    break
        return sent

    def publish_when_due(self) -> int:
        """Wait for this store's next commit, but no longer than a second, and publish."""
        self._store.has_parcels.wait(1)
        self._store.has_parcels.clear()
        return self.publish()

    def close(self) -> None:
        if self._publisher:
            self._publisher.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _take(self) -> dict[bytes, bytes | None]:
        own = self._store.parcels
        names = [own.popleft() for _ in range(min(len(own), _PARCELS_AT_ONCE))]
        control = self._store.connection.control
        return dict(control("take_parcels", GRACE_MILLISECONDS, _PARCELS_AT_ONCE, *names))

    def _messages(self, parcels: dict[bytes, bytes | None]) -> Iterator[Message]:
        topics = self._settings.scores_topic, self._settings.alerts_topic
        for packed in filter(None, parcels.values()):  # another process may have been quicker
            for topic, messages in zip(topics, _decode_parcel(packed), strict=True):
                yield from (Message(topic, key, value) for key, value in messages)
