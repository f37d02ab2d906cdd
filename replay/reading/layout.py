"""How a file of delimited text is laid out: its separator, its header and its quoting."""

import csv
import io
from collections import Counter
from dataclasses import dataclass
from itertools import islice

from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.table import OPENING_ROWS, find_header, header_strength

_SEPARATORS = ",\t;| "
_OPENING_BYTES = 2**16


@dataclass(frozen=True)
class Layout:
    separator: str = ","
    headers: list[str] | None = None
    width: int = 1
    skipped_lines: int = 0  # titles and the header
    padded: bool = False  # spaces follow the separators
    escape: str | None = None  # some databases write a quote as \", and not twice
    fit: tuple[int, float] = (0, 0)  # fields that the header names; share of rows of full width


def find_layout(data: bytes, options: ReadOptions) -> Layout:
    """The layout that fits the opening best. Where none fits, the file is one column."""
    opening = data[:_OPENING_BYTES].decode(errors="ignore").replace("\r", " ")
    layouts = [_layout(opening, mark, options) for mark in options.separator or _SEPARATORS]
    best = max(layouts, key=lambda layout: layout.fit)
    return best if any(best.fit) or options.separator else Layout()


def _layout(opening: str, separator: str, options: ReadOptions) -> Layout:
    escape = _escape(opening, separator)
    lines = io.StringIO(opening)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, escapechar=escape)
    parsed = [(row, reader.line_num) for row in islice(filter(None, reader), OPENING_ROWS)]
    rows = [row for row, _ in parsed]
    header = find_header(rows, options)
    widths = [len(row) for row in rows[header or 0 :]] or [1]
    width = Counter(widths).most_common(1)[0][0] if header is None else widths[0]
    regular = widths.count(width) / len(widths)
    # Prose has commas and spaces too, but not the same number in every line.
    if width == 1 or regular < (0.95 if separator == " " else 0.7):
        regular = 0
    padded = opening.count(f'{separator} "') > opening.count(f'{separator}"')
    padded |= separator == " " and "  " in opening
    if header is None:
        return Layout(separator, None, width, 0, padded, escape, (0, regular))
    fit = (header_strength(rows[header], options) if regular or separator != " " else 0, regular)
    return Layout(separator, rows[header], width, parsed[header][1], padded, escape, fit)


def _escape(opening: str, separator: str) -> str | None:
    doubled = '""' in opening.replace('\\"', "").replace(f'{separator}""', "")
    return "\\" if opening.count('\\"') > 1 and not doubled else None
