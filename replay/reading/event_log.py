"""Event logs: JSON Lines of the events that the live service takes."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import msgspec
import polars as pl

from shillwatch.models.schema.events import MAX_EVENT_BYTES, BadEvent, Review, decode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import EVENT_TYPES, event_frame
from shillwatch.replay.reading.column_names import field_named
from shillwatch.replay.reading.result import Account, listed

PROBED_LINES = 50
_BATCH_LINES = 2_000
_SUBJECTS = {"trust": "id", "erase": "user_id"}  # the other events name a review


def are_events(messages: Iterable[bytes]) -> bool:
    """Whether the opening records are events, and not the rows of a dump."""
    return any(
        record.get("type") in EVENT_TYPES and _SUBJECTS.get(record["type"], "review_id") in record
        for record in _opening_records(messages)
    )


def _opening_records(messages: Iterable[bytes]) -> Iterator[dict[str, Any]]:
    for message in islice(messages, PROBED_LINES):
        with suppress(ValueError, RecursionError):
            yield msgspec.json.decode(message[:MAX_EVENT_BYTES], type=dict)


def read_event_log(messages: Iterable[bytes], schema: Schema, account: Account) -> pl.DataFrame:
    """The valid events, in file order. `time` is null where an event has none."""
    frames: list[pl.DataFrame] = []
    lines, usable = enumerate(messages, 1), 0
    while batch := list(islice(lines, _BATCH_LINES)):
        if not frames:
            _note_foreign_keys((message for _, message in batch), schema, account)
        events = []
        for number, message in batch:
            try:
                events.append(decode_event(schema, message))
            except BadEvent as error:
                if message.strip():
                    account.reject(number, str(error), message, usable + len(events))
        frames.append(event_frame(schema, events, None))
        usable += len(events)
    account.stop_if_mostly_unusable(usable)
    return pl.concat(frames)


def _note_foreign_keys(messages: Iterable[bytes], schema: Schema, account: Account) -> None:
    """An event takes no other spellings, so that a replay shows what the service would do."""
    reviews = [record for record in _opening_records(messages) if record.get("type") == "review"]
    keys = dict.fromkeys(key for review in reviews for key in review)
    known = {"type", *Review.__struct_fields__, *(field.key for field in schema.given)}
    unknown = [key for key in keys if key not in known]
    foreign = [key for key in unknown if field_named(key) not in (None, *known & keys.keys())]
    if undeclared := [key for key in unknown if key not in foreign]:
        account.note(f"not used unless declared with --config: {listed(undeclared)}")
    if foreign:
        account.note(
            f"review events have no field {listed(foreign)}, so it was ignored; "
            "without their `type`, the lines would be read as a dump"
        )
