"""Listing dead letters and sending them again."""

import sys
from collections import Counter
from collections.abc import Callable
from typing import Any

import msgspec
from kafka.consumer.fetcher import ConsumerRecord

from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import BadEvent, decode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.stream_app.consumers.output import (
    RunningTable,
    decode_record,
    print_json_line,
    warn,
)
from shillwatch.stream_app.kafka.dead_letters import DEAD_LETTER_SCHEMA, DeadLetter
from shillwatch.stream_app.kafka.event_messages import event_message
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.kafka.reader import TopicReader
from shillwatch.stream_app.settings import Settings

_RESEND_BATCH = 500


def read_letters(settings: Settings, handle: Callable[[DeadLetter], None]) -> None:
    """Each retained letter once, although a worker that crashed may have published it twice."""
    seen: set[bytes] = set()

    def handle_record(record: ConsumerRecord) -> None:
        if record.key in seen:
            return
        if letter := decode_record(record, DeadLetter, DEAD_LETTER_SCHEMA):
            seen.add(record.key)
            handle(letter)

    TopicReader(settings, settings.dead_letters_topic, warn).read(handle_record)


def print_letters(settings: Settings) -> None:
    if not sys.stdout.isatty():
        read_letters(settings, _print_with_text)
        return
    table = RunningTable({"TIME": 16, "ORIGIN": 26, "BYTES": 7}, "CAUSE", wrap=True)

    def add_row(letter: DeadLetter) -> None:
        table.add([f"{letter.time:%Y-%m-%d %H:%M}", letter.origin, str(letter.size), letter.cause])

    read_letters(settings, add_row)
    if not table.rows:
        print("No dead letters.")


def _print_with_text(letter: DeadLetter) -> None:
    readable = {"text": letter.original.decode(errors="replace")}
    print_json_line(msgspec.json.encode(msgspec.structs.asdict(letter) | readable))


def resend_letters(settings: Settings, schema: Schema, origins: set[str]) -> tuple[int, int]:
    """Publish the letters from `origins`, or all. Returns how many were sent and not valid."""
    counts: Counter[str] = Counter()
    unseen = set(origins)
    batch: list[Message] = []

    def resend(letter: DeadLetter) -> None:
        if origins and letter.origin not in origins:
            return
        unseen.discard(letter.origin)
        try:
            event = decode_event(schema, letter.original)
        except BadEvent:
            counts["invalid"] += 1
            return
        # As it was written, since it may have fields that only the workers know to be declared.
        fields: dict[str, Any] = msgspec.json.decode(letter.original, type=dict[str, msgspec.Raw])
        if event.time is None:  # otherwise it would outrank what has happened since
            fields["time"] = letter.time.timestamp()
        message = event_message(settings, event, letter.time.timestamp())
        batch.append(message._replace(value=msgspec.json.encode(fields)))
        counts["sent"] += 1
        if len(batch) == _RESEND_BATCH:
            publisher.publish(batch)
            batch.clear()

    with Publisher(settings) as publisher:
        read_letters(settings, resend)
        publisher.publish(batch)
    if unseen:
        names = ", ".join(sorted(unseen))
        raise UserError(f"No dead letter comes from {names}. Others sent: {counts['sent']:,}")
    return counts["sent"], counts["invalid"]
