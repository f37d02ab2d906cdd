"""Showing a topic's messages as they come: a table on a terminal, JSON Lines in a pipe."""

import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import TypeVar

import msgspec
from kafka.consumer.fetcher import ConsumerRecord
from rich.cells import cell_len, set_cell_size

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.result import printable
from shillwatch.stream_app.kafka.reader import origin_of

Shape = TypeVar("Shape", bound=msgspec.Struct)


class _Versioned(msgspec.Struct):
    schema: int


def warn(text: str) -> None:
    print(f"shillwatch: {printable(text)}", file=sys.stderr, flush=True)


def decode_record(record: ConsumerRecord, shape: type[Shape], schema: int) -> Shape | None:
    """The record's message, or None, with a warning, if something else wrote to the topic."""
    try:
        found = msgspec.json.decode(record.value or b"", type=_Versioned).schema
        if found > schema:
            raise UserError(f"{origin_of(record)} has schema {found}. Upgrade to read it")
        record.value.decode()  # msgspec does not check the fields that it skips
        return msgspec.json.decode(record.value, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        warn(f"Skipped {origin_of(record)}, which is not Shillwatch's: {error}")
        return None


def print_json_line(document: bytes) -> None:
    sys.stdout.buffer.write(msgspec.json.format(document, indent=-1) + b"\n")
    sys.stdout.buffer.flush()


class RunningTable:
    """Rows printed one by one. A cell of fixed width pushes the rest aside rather than lose
    part of an id; the last column ends at the terminal's edge unless it may `wrap`."""

    def __init__(self, widths: Mapping[str, int], last: str, wrap: bool = False) -> None:
        self._wrap = wrap
        self._widths = list(widths.values())
        self._header = [*widths, last]
        self.rows = 0

    def add(self, cells: Sequence[str]) -> None:
        if not self.rows:
            self._print(self._header)
        self._print(cells)
        self.rows += 1

    def _print(self, cells: Sequence[str]) -> None:
        *fixed, last = map(printable, cells)
        start = "".join(
            set_cell_size(cell, max(width, cell_len(cell))) + "  "
            for cell, width in zip(fixed, self._widths, strict=True)
        )
        room = max(shutil.get_terminal_size().columns - cell_len(start), 40)
        if not self._wrap and cell_len(last) > room:
            last = set_cell_size(last, room - 1) + "…"
        print(start + last, flush=True)
