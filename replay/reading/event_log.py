"""Event logs: JSON Lines of the events that the live service takes."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import msgspec
import polars as pl

from shillwatch.models.schema.events import MAX_EVENT_BYTES, BadEvent, Review, decode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import EVENT_TYPES, event_frame
from shillwatch.replay.reading.column_names import field_named
from shillwatch.replay.reading.result import Account, quoted

_PROBED_LINES = 50
_SHOWN_KEYS = 20
_SUBJECTS = {"trust": "id", "erase": "user_id"}  # the other events name a review

Batch = tuple[Sequence[int], list[bytes]]  # the line on which each message starts; the messages


def event_share(messages: list[bytes]) -> float:
    """How many of the opening records are events, and not the rows of a dump."""
    records = [_record(message) for message in messages[:_PROBED_LINES] if message.strip()]
    return sum(map(_is_event, records)) / max(len(records), 1)


def _record(message: bytes) -> dict[str, Any]:
    try:
        return msgspec.json.decode(message.decode(errors="replace"), type=dict)
    except (msgspec.DecodeError, RecursionError):
        return {}


def _is_event(record: dict[str, Any]) -> bool:
    kind = record.get("type")
    return kind in EVENT_TYPES and _SUBJECTS.get(kind, "review_id") in record


def opening_lines(head: bytes) -> list[bytes]:
    return head.removeprefix(codecs.BOM_UTF8).split(b"\n", _PROBED_LINES)[:_PROBED_LINES]


def line_batches(blocks: Iterable[bytes]) -> Iterator[Batch]:
    """Whole lines, a block at a time. Of an oversized line, only enough is kept to refuse it."""
    unfinished, number = b"", 1
    for block in blocks:
        lines = block.split(b"\n")
        lines[0] = (unfinished + lines[0]).removeprefix(codecs.BOM_UTF8)
        unfinished = lines.pop()[: MAX_EVENT_BYTES + 1]
        yield range(number, number + len(lines)), lines
        number += len(lines)
    yield [number], [unfinished]


def read_event_log(batches: Iterable[Batch], schema: Schema, account: Account) -> pl.DataFrame:
    """The valid events in file order. `time` is null where an event has none."""
    frames, usable = [], 0
    for numbers, messages in batches:
        if not usable:
            _note_foreign_keys(messages, schema, account)
        frames.append(_decode_batch(numbers, messages, schema, account))
        usable += frames[-1].height
        account.stop_early_if_hopeless(usable)
    account.stop_if_mostly_unusable(usable)
    return pl.concat(frames)


def _note_foreign_keys(messages: list[bytes], schema: Schema, account: Account) -> None:
    """An event takes no other spellings, so that a replay shows what the service would do."""
    reviews = [r for r in map(_record, messages[:_PROBED_LINES]) if r.get("type") == "review"]
    keys = dict.fromkeys(key for review in reviews for key in review)
    known = {"type", *Review.__struct_fields__, *(field.key for field in schema.declared)}
    unknown = [key for key in keys if key not in known]
    foreign = [key for key in unknown if field_named(key) not in (None, *known & keys.keys())]
    if undeclared := [key for key in unknown if key not in foreign][:_SHOWN_KEYS]:
        account.note(
            f"not used unless declared with --config: {', '.join(map(quoted, undeclared))}"
        )
    if foreign:
        account.note(
            f"review events have no field {', '.join(map(quoted, foreign))}, so it was ignored; "
            "without their `type`, the lines would be read as a dump"
        )


def _decode_batch(
    numbers: Sequence[int], messages: list[bytes], schema: Schema, account: Account
) -> pl.DataFrame:
    events = []
    for number, message in zip(numbers, messages, strict=True):
        try:
            events.append(decode_event(schema, message))
        except BadEvent as error:
            if message.strip():
                account.reject(number, str(error), message)
    return event_frame(schema, events, None)
