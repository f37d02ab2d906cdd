"""What the dead-letter topic holds: a message that could not be used, and why."""

from datetime import UTC, datetime

import msgspec
import xxhash

from shillwatch.models.schema.events import LATEST_TIME
from shillwatch.stream_app.kafka.publisher import Message
from shillwatch.stream_app.settings import Settings

DEAD_LETTER_SCHEMA = 1
# In base64 this still fits the topic. Only a compressed message or a file's row can be longer.
MAX_ORIGINAL_BYTES = 5 * 2**20
_SHORT_ORIGINAL_BYTES = 10_000  # for a topic that someone else created with less room
_MAX_CAUSE_LENGTH = 1_000


class DeadLetter(msgspec.Struct, kw_only=True):
    schema: int = DEAD_LETTER_SCHEMA
    cause: str
    origin: str  # "TOPIC:PARTITION:OFFSET", or "FILE:LINE"
    time: datetime  # when the original arrived
    size: int  # of the original, which was cut short if this is more than its length
    original: bytes  # base64 in JSON


def dead_letter(
    settings: Settings, original: bytes | None, *, cause: str, origin: str, time: float
) -> Message:
    """The message that sets `original` aside. A repeat of it has the same key."""
    original = original or b""
    letter = DeadLetter(
        cause=cause[:_MAX_CAUSE_LENGTH],
        origin=origin,
        time=datetime.fromtimestamp(min(max(time, 0), LATEST_TIME), UTC),
        size=len(original),
        original=original[:MAX_ORIGINAL_BYTES],
    )
    key = xxhash.xxh3_128_hexdigest(origin.encode() + b"\0" + original)
    short = msgspec.structs.replace(letter, original=original[:_SHORT_ORIGINAL_BYTES])
    encode = msgspec.json.encode
    return Message(settings.dead_letters_topic, key.encode(), encode(letter), encode(short))
