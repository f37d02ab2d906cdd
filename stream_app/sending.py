"""Files as messages for the live service."""

import time
from collections.abc import Iterator
from contextlib import closing

import msgspec

from shillwatch.models.errors import UserError
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.replay.reading import Reading
from shillwatch.stream_app.kafka.dead_letters import dead_letter
from shillwatch.stream_app.kafka.event_messages import frame_messages
from shillwatch.stream_app.kafka.publisher import Message
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.settings import Settings


def state_declarations(settings: Settings) -> tuple[Field, ...] | None:
    """The fields that the workers use, or None where Redis cannot say. Sending needs only Kafka."""
    try:
        with closing(Connection(settings)) as connection, connection.errors():
            stored = connection.client.hget(f"{connection.prefix}meta", "schema")
    except UserError:
        return None
    return msgspec.json.decode(stored or "{}", type=Schema).declared


def messages_of(settings: Settings, reading: Reading) -> Iterator[Message]:
    """A dead letter for each rejected row, then the events."""
    now = time.time()
    for row in reading.rejected:
        origin = f"{row.file}:{row.line}".encode(errors="backslashreplace").decode()
        yield dead_letter(settings, row.content.encode(), cause=row.cause, origin=origin, time=now)
    yield from frame_messages(settings, reading.events)
