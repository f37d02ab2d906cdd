"""Erasing a user at once, whether or not a worker runs."""

import time
from contextlib import closing

import msgspec

from models.detector import Detector
from models.errors import UserError
from models.events import decode_event
from models.frames import event_frame
from models.identity import entity_key
from stream_app.kafka.event_messages import event_message
from stream_app.kafka.publisher import Publisher
from stream_app.kafka.topics import create_topics
from stream_app.redis import Outbox, open_store
from stream_app.settings import Settings


def erase_now(settings: Settings, user_id: str) -> int:
    """Tells how many reviews were removed.

    The event goes into the log first, so that catching up after a restore erases the user again.
    """
    if not (user := entity_key("user", user_id)):
        raise UserError(f"{user_id!r} is no user's id")
    with closing(open_store(settings)) as store, Outbox(store, settings) as outbox:
        reviews = store.reviews_of(user)
        erasure = {"type": "erase", "user_id": user_id, "time": time.time()}
        event = decode_event(msgspec.json.encode(erasure))
        create_topics(settings)
        with Publisher(settings) as publisher:
            publisher.publish([event_message(settings, event)])
        Detector(store).process(event_frame([event], None))
        outbox.publish()
    return len(reviews)
