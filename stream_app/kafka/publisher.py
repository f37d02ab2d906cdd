"""Publishing in batches, with the broker's confirmation."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple, Self

from stream_app.kafka.clients import DELIVERY_SECONDS, connect_producer, kafka_errors
from stream_app.settings import Settings

_UNCONFIRMED_MESSAGES = 5_000  # kafka-python's own buffer has no bound


class Message(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes


class Publisher:
    """One connection, which threads may share."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer = connect_producer(settings)

    def publish(self, messages: Iterable[Message]) -> None:
        """Return once Kafka has every message. After an error, any of them may have arrived."""
        pending = iter(messages)
        send = self._producer.send
        with kafka_errors(self._settings):
            while batch := list(islice(pending, _UNCONFIRMED_MESSAGES)):
                receipts = [send(topic, value, key) for topic, key, value in batch]
                self._producer.flush(DELIVERY_SECONDS)
                for receipt in receipts:
                    if not receipt.succeeded():
                        receipt.get(DELIVERY_SECONDS)  # raises the cause

    def close(self) -> None:
        self._producer.close(timeout=1)  # whatever was promised has been confirmed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
