"""Events as messages of the events topic. Those on one subject share a key, and so a partition."""

import struct
from collections.abc import Iterator

import polars as pl
from xxhash import xxh3_64_hexdigest

from shillwatch.models.schema.events import Event, encode_event
from shillwatch.models.schema.frames import event_objects
from shillwatch.stream_app.kafka.publisher import Headers, Message
from shillwatch.stream_app.settings import Settings

# When an event reached Shillwatch, if that was before it reached Kafka. So `serve` and the workers
# give it the same effective time.
_ARRIVED = "shillwatch-arrived"
_SECONDS = struct.Struct("<d")
_SUBJECTS = ("review_id", "user_id", "id")


def message_key(event: Event) -> bytes:
    return _key(*(getattr(event, name, None) for name in _SUBJECTS))


def event_message(settings: Settings, event: Event, arrived: float | None = None) -> Message:
    headers = [] if arrived is None else [(_ARRIVED, _SECONDS.pack(arrived))]
    return Message(settings.events_topic, message_key(event), encode_event(event), headers=headers)


def frame_messages(settings: Settings, events: pl.DataFrame) -> Iterator[Message]:
    topic = settings.events_topic
    for event in event_objects(events):
        yield Message(topic, _key(*map(event.get, _SUBJECTS)), encode_event(event))


def stated_arrival(headers: Headers) -> float | None:
    for name, value in headers:
        if name == _ARRIVED and len(value or b"") == _SECONDS.size:
            return _SECONDS.unpack(value)[0]
    return None


def _key(review_id: object, user_id: object, link_id: object) -> bytes:
    if review_id is not None:
        return str(review_id).encode()
    return xxh3_64_hexdigest(str(link_id if user_id is None else user_id).encode()).encode()
