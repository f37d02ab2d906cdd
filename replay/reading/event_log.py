"""Event logs: JSON Lines of the events that the live service takes."""

import codecs
from collections.abc import Iterable, Iterator, Sequence

import msgspec
import polars as pl

from models.events import MAX_EVENT_BYTES, BadEvent, decode_event
from models.frames import EVENT_SCHEMA, EVENT_TYPES, event_frame
from replay.reading.column_names import field_named
from replay.reading.result import Account

_PROBED_LINES = 50
_EVENT_KEYS = {*EVENT_SCHEMA}
_SUBJECTS = {"review_id", "user_id", "id"}

Batch = tuple[Sequence[int], list[bytes]]  # messages, and the line on which each starts


def holds_events(messages: Iterable[bytes]) -> bool:
    """Whether these opening records are events, and not the rows of a dump.

    Some dumps say `"type": "review"` too, but call their fields by other names.
    """
    for _, message in zip(range(_PROBED_LINES), messages, strict=False):
        try:
            record = msgspec.json.decode(message.decode(errors="replace"), type=dict)
        except (msgspec.DecodeError, RecursionError):
            continue
        if record.get("type") in EVENT_TYPES and _SUBJECTS & record.keys():
            foreign = {field_named(key) for key in record.keys() - _EVENT_KEYS}
            if record["type"] != "review" or foreign <= {None, "user_id", "label", *record}:
                return record["type"] != "review" or "review_id" in record
    return False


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


def read_event_log(batches: Iterable[Batch], account: Account) -> pl.DataFrame:
    """The valid events in file order. `time` is null only if no event of the log has one."""
    frames, usable = [], 0
    for numbers, messages in batches:
        frames.append(_decode_batch(numbers, messages, account))
        usable += frames[-1].height
        account.stop_early_if_hopeless(usable)
    account.stop_if_mostly_unusable(usable)
    return pl.concat(frames).with_columns(pl.col("time").forward_fill().backward_fill())


def _decode_batch(numbers: Sequence[int], messages: list[bytes], account: Account) -> pl.DataFrame:
    events = []
    for number, message in zip(numbers, messages, strict=True):
        try:
            events.append(decode_event(message))
        except BadEvent as error:
            if message.strip():
                account.reject(number, str(error), message)
    return event_frame(events, None)
