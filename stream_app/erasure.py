"""Erasing a user at once, whether or not a worker runs."""

import time
from contextlib import closing

import msgspec

from shillwatch.models.arrival.erasure import reviews_by
from shillwatch.models.detector import Detector
from shillwatch.models.schema.events import decode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import event_frame
from shillwatch.stream_app.kafka.event_messages import event_message
from shillwatch.stream_app.kafka.publisher import Publisher
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.recovery.journal import tombstone_messages
from shillwatch.stream_app.redis import Outbox, open_store
from shillwatch.stream_app.settings import Settings


def erase_now(settings: Settings, user_id: str) -> int:
    """Tells how many reviews were removed.

    The event and the tombstone go to Kafka first, so that no loss of Redis undoes the erasure.
    """
    event = decode_event(Schema(), msgspec.json.encode({"type": "erase", "user_id": user_id}))
    with closing(open_store(settings)) as store, Outbox(store, settings) as outbox:
        create_topics(settings, settings.live_topics)
        reviews = store.rows("reviews", reviews_by(store, user_id.strip()))
        # It covers every stored review, even if this machine's clock is behind.
        event.time = now = float(reviews["edited"].max(initial=time.time()))
        with Publisher(settings) as publisher:
            publisher.publish([event_message(settings, event, now)])
            detector = Detector(
                store, on_erasure=lambda kept: publisher.publish(tombstone_messages(settings, kept))
            )
            detector.process(event_frame(store.schema, [event], None))
        outbox.publish()
    return len(reviews)
