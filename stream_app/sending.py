"""Files as messages for the live service."""

import time
from collections.abc import Iterator

from shillwatch.replay.reading import Reading
from shillwatch.stream_app.kafka.dead_letters import dead_letter
from shillwatch.stream_app.kafka.event_messages import frame_messages
from shillwatch.stream_app.kafka.publisher import Message
from shillwatch.stream_app.settings import Settings


def messages_of(settings: Settings, reading: Reading) -> Iterator[Message]:
    """A dead letter for each rejected row, then the events."""
    now = time.time()
    for row in reading.rejected:
        origin = f"{row.file}:{row.line}".encode(errors="backslashreplace").decode()
        yield dead_letter(settings, row.content.encode(), cause=row.cause, origin=origin, time=now)
    yield from frame_messages(settings, reading.events)
