"""Publishing in batches, with the broker's confirmation."""

import threading
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple, Self

from kafka import KafkaProducer
from kafka.errors import KafkaError, MessageSizeTooLargeError

from shillwatch.models.errors import UserError
from shillwatch.stream_app.kafka.clients import DELIVERY_SECONDS, connect_producer, kafka_errors
from shillwatch.stream_app.settings import Settings

_UNCONFIRMED_MESSAGES = 5_000  # kafka-python's own buffer has no bound

Headers = Sequence[tuple[str, bytes]]


class Message(NamedTuple):
    topic: str
    key: bytes | None
    value: bytes
    shorter: bytes | None = None  # sent instead if the topic refuses the size of `value`
    headers: Headers = ()


class Publisher:
    """One connection, which threads may share.

    It is made anew after a failure: a producer that has lost one message refuses later ones.
    """

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._producer: KafkaProducer | None = connect_producer(settings)
        self._lock = threading.Lock()

    def publish(self, messages: Iterable[Message]) -> None:
        """Return once Kafka has every message. After an error, any of them may have arrived."""
        pending = iter(messages)
        with self._lock, kafka_errors(self._settings):
            while batch := list(islice(pending, _UNCONFIRMED_MESSAGES)):
                for message in self._send(batch):
                    self._send_alone(message)

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer:
            producer.close(timeout=1)  # whatever was promised has been confirmed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _send(self, batch: list[Message]) -> list[Message]:
        """Returns those refused as too large, which includes all that waited behind such a one."""
        producer = self._producer = self._producer or connect_producer(self._settings)
        refused = []
        try:
            receipts = [producer.send(m.topic, m.value, m.key, list(m.headers)) for m in batch]
            producer.flush(DELIVERY_SECONDS)
            for message, receipt in zip(batch, receipts, strict=True):
                if isinstance(receipt.exception, MessageSizeTooLargeError):
                    refused.append(message)
                elif not receipt.succeeded():
                    receipt.get(DELIVERY_SECONDS)  # raises the cause
        except KafkaError:
            self.close()
            raise
        if refused:
            self.close()
        return refused

    def _send_alone(self, message: Message) -> None:
        if not self._send([message]):
            return
        if message.shorter is None:
            raise UserError(
                f"Kafka at {self._settings.kafka} refused a message of {len(message.value):,} "
                f"bytes as too large. Raise max.message.bytes of the topic {message.topic}"
            )
        self._send_alone(Message(message.topic, message.key, message.shorter))
