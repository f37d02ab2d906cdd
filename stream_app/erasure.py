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
from shillwatch.stream_app.redis import Outbox, RedisStore
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.stores import open_state


def erase_now(settings: Settings, user_id: str) -> int:
    """Tells how many reviews were removed."""
    event = decode_event(Schema(), msgspec.json.encode({"type": "erase", "user_id": user_id}))
    with closing(open_state(settings)) as store:
        reviews = store.rows("reviews", reviews_by(store, user_id.strip()))
        # It covers every stored review, even if this machine's clock is behind.
        event.time = now = float(reviews["edited"].max(initial=time.time()))
        frame = event_frame(store.schema, [event], None)
        if not isinstance(store, RedisStore):
            Detector(store).process(frame)
            return len(reviews)
        # The event and the tombstone go to Kafka first, so that no loss of Redis undoes them.
        create_topics(settings, settings.live_topics)
        with Publisher(settings) as publisher, Outbox(store, settings) as outbox:
            publisher.publish([event_message(settings, event, now)])
            Detector(
                store, on_erasure=lambda kept: publisher.publish(tombstone_messages(settings, kept))
            ).process(frame)
            outbox.publish()
    return len(reviews)
