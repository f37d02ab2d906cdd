"""Events as messages of the events topic, keyed by review id where they have one."""

from collections.abc import Iterator

import polars as pl

from shillwatch.models.schema.events import Event, encode_event
from shillwatch.models.schema.frames import event_objects
from shillwatch.stream_app.kafka.publisher import Message
from shillwatch.stream_app.settings import Settings


def event_message(settings: Settings, event: Event) -> Message:
    return _message(settings.events_topic, getattr(event, "review_id", None), event)


def frame_messages(settings: Settings, events: pl.DataFrame) -> Iterator[Message]:
    topic = settings.events_topic
    for event in event_objects(events):
        yield _message(topic, event.get("review_id"), event)


def _message(topic: str, review_id: str | int | None, event: object) -> Message:
    key = None if review_id is None else str(review_id).encode()
    return Message(topic, key, encode_event(event))
