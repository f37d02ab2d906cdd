"""Reading what a topic holds between two sets of offsets."""

import time
from collections.abc import Iterator

from kafka import TopicPartition
from kafka.consumer.fetcher import ConsumerRecord

from shillwatch.stream_app.kafka.clients import DELIVERY_SECONDS, KafkaUnavailable, open_consumer
from shillwatch.stream_app.settings import Settings

Spans = dict[TopicPartition, range]
_RECORDS_AT_ONCE = 2_000


def read_spans(settings: Settings, spans: Spans) -> Iterator[ConsumerRecord]:
    """In order within each partition."""
    unread = {at: span for at, span in spans.items() if span}
    if not unread:
        return
    with open_consumer(settings, fetch_max_wait_ms=20) as consumer:
        consumer.assign(list(unread))
        for at, span in unread.items():
            consumer.seek(at, span.start)
        deadline = time.monotonic() + DELIVERY_SECONDS / 2
        while unread:
            if fetched := consumer.poll(100, _RECORDS_AT_ONCE):
                for at, records in fetched.items():
                    yield from (each for each in records if each.offset < spans[at].stop)
                deadline = time.monotonic() + DELIVERY_SECONDS / 2
            elif time.monotonic() > deadline:  # `poll` hides an outage
                raise KafkaUnavailable(f"Kafka at {settings.kafka} sends nothing of what it holds")
            for at in [at for at in unread if (consumer.position(at, 100) or 0) >= spans[at].stop]:
                del unread[at]
                consumer.pause(at)
