"""Erasing a user at once, whether or not a worker runs."""

import time
from contextlib import closing

import msgspec

from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import decode_event
from shillwatch.models.schema.fields import USER
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.schema.ids import field_key
from shillwatch.stream_app.kafka.event_messages import event_message
from shillwatch.stream_app.kafka.publisher import Publisher
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.redis import Outbox, open_store
from shillwatch.stream_app.settings import Settings


def erase_now(settings: Settings, user_id: str) -> int:
    """Tells how many reviews were removed.

    The event goes into the log first, so that catching up after a restore erases the user again.
    """
    if not (user := field_key(USER, user_id)):
        raise UserError(f"{user_id!r} is no user's id")
    with closing(open_store(settings)) as store, Outbox(store, settings) as outbox:
        reviews = store.reviews_of(user)
        erasure = {"type": "erase", "user_id": user_id, "time": time.time()}
        event = decode_event(store.schema, msgspec.json.encode(erasure))
        create_topics(settings)
        with Publisher(settings) as publisher:
            publisher.publish([event_message(settings, event)])
        Detector(store).process(event_frame(store.schema, [event], None))
        outbox.publish()
    return len(reviews)
