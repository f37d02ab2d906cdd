"""How a file of delimited text is laid out: its separator, its header and its width."""

import csv
import io
from dataclasses import dataclass
from itertools import islice
from statistics import mode

from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.table import OPENING_ROWS, find_header, header_strength

OPENING_BYTES = 2**16
_SEPARATORS = ",\t;| "
_NO_SEPARATOR = "\x1f"  # for a single column, whose commas are part of the text


@dataclass(frozen=True)
class Layout:
    separator: str = _NO_SEPARATOR
    headers: list[str] | None = None
    width: int = 1
    skipped_lines: int = 0  # titles and the header
    fit: tuple[int, float] = (0, 0)  # fields that the header names; share of rows of full width


def find_layout(data: bytes, options: ReadOptions) -> Layout:
    """The layout that fits the opening best. Where none fits, the file is one column."""
    opening = data[:OPENING_BYTES].decode(errors="ignore").replace("\r", "")
    layouts = [_layout(opening, mark, options) for mark in options.separator or _SEPARATORS]
    best = max(layouts, key=lambda layout: layout.fit)
    return best if any(best.fit) or options.separator else Layout()


def _layout(opening: str, separator: str, options: ReadOptions) -> Layout:
    reader = csv.reader(io.StringIO(opening), delimiter=separator, skipinitialspace=True)
    parsed = [(row, reader.line_num) for row in islice(filter(None, reader), OPENING_ROWS)]
    rows = [row for row, _ in parsed]
    header = find_header(rows, options)
    widths = [len(row) for row in rows[header or 0 :]] or [1]
    width = mode(widths) if header is None else widths[0]
    regular = widths.count(width) / len(widths)
    # Prose has commas and spaces too, but not the same number in every line.
    if width == 1 or regular < (0.95 if separator == " " else 0.7):
        regular = 0
    if header is None:
        return Layout(separator, width=width, fit=(0, regular))
    fit = (header_strength(rows[header], options) if regular or separator != " " else 0, regular)
    mark = separator if width > 1 else _NO_SEPARATOR
    return Layout(mark, rows[header], width, skipped_lines=parsed[header][1], fit=fit)
