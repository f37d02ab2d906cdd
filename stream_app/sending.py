"""Files as messages for the live service."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from models.errors import UserError
from replay.reading import Reading, ReadOptions, read_inputs
from replay.reading.timeline import MADE_UP_START, YEAR
from stream_app.kafka.dead_letters import dead_letter
from stream_app.kafka.event_messages import frame_messages
from stream_app.kafka.publisher import Message
from stream_app.settings import Settings

_TICK = 1e-6  # seconds between events that arrive together, to keep their order


def read_for_sending(paths: Sequence[str], options: ReadOptions) -> Reading:
    """Read as replay does, but for the times that it makes up. Live, the latest event on a
    subject wins, so one dated in the past would be ignored and one in the future would stick."""
    reading = read_inputs(paths, options)
    now = time.time()
    if reading.columns:  # a dump, whose reports come a made-up while after their reviews
        is_ahead = (pl.col("type") == "label") & (pl.col("time") > now)
        times = pl.when(is_ahead).then(now).otherwise("time")
        return replace(reading, events=reading.events.with_columns(time=times))
    return reading if reading.timed else _arriving_now(reading, now)


def _arriving_now(log: Reading, now: float) -> Reading:
    if not log.events["time"].is_between(MADE_UP_START, MADE_UP_START + YEAR).all():
        raise UserError("Some of these logs have times and some have none. Send them separately")
    times = now - (pl.len() - pl.int_range(pl.len())) * _TICK
    notes = [note for note in log.notes if not note.startswith("Times are made up")]
    notes.append("The events have no times, so they are dated now, in their own order")
    return replace(log, events=log.events.with_columns(time=times), notes=notes)


def messages_of(settings: Settings, reading: Reading) -> Iterator[Message]:
    """A dead letter for each rejected row, then the events."""
    now = time.time()
    for row in reading.rejected:
        origin = f"{row.file}:{row.line}".encode(errors="backslashreplace").decode()
        yield dead_letter(settings, row.content.encode(), cause=row.cause, origin=origin, time=now)
    yield from frame_messages(settings, reading.events)
