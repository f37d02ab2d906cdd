"""Where a table's header is, and which separator a file of delimited text has."""

import csv
import io
import re
from collections.abc import Sequence
from itertools import islice
from statistics import median_high, mode
from typing import NamedTuple

from shillwatch.replay.reading.column_names import field_named, plain_name
from shillwatch.replay.reading.options import ReadOptions

OPENING_ROWS = 50  # a header is looked for in these
NO_SEPARATOR = "\x1f"  # for a single column, whose commas are part of the text
_NUMBER_OR_DATE = re.compile(r"\s*[-+]?\d[\d\s.,:/TZ+-]*")


class Layout(NamedTuple):
    fit: tuple[int, float] = (0, 0)  # fields that the header names; share of rows of full width
    separator: str = NO_SEPARATOR
    width: int = 1
    headers: list[str] | None = None
    skipped_lines: int = 0  # titles and the header
    padded: bool = False  # with a space after the separators


def find_layout(opening: str, options: ReadOptions) -> Layout:
    """The layout that fits the opening best. Where none fits, the file is one column."""
    layouts = [_layout(opening, mark, options) for mark in options.separator or ",\t;| "]
    best = max(layouts, key=lambda layout: layout.fit)
    if not any(best.fit) and not options.separator:
        return Layout()
    mark = best.separator
    return best._replace(padded=opening.count(f'{mark} "') > opening.count(f'{mark}"'))


def _layout(opening: str, separator: str, options: ReadOptions) -> Layout:
    reader = csv.reader(io.StringIO(opening), delimiter=separator, skipinitialspace=True)
    parsed = [(row, reader.line_num) for row in islice(filter(None, reader), OPENING_ROWS)]
    header = find_header([row for row, _ in parsed], options)
    widths = [len(row) for row, _ in parsed[header:]] or [1]
    width = mode(widths) if header is None else widths[0]
    regular = widths.count(width) / len(widths)
    # Prose has commas and spaces too, but not the same number in every line.
    if width == 1 or regular < (0.95 if separator == " " else 0.7):
        regular = 0
    if header is None or (separator == " " and not regular):
        return Layout((0, regular), separator, width)
    fit = (len(named_fields(parsed[header][0], options)), regular)
    return Layout(fit, separator if width > 1 else NO_SEPARATOR, width, *parsed[header])


def named_fields(row: Sequence[str], options: ReadOptions) -> set[str]:
    """The fields that a row would name as a header."""
    asked = {plain_name(name) for name in options.wanted_headers if not name.isdecimal()}
    names = (plain_name(cell) if plain_name(cell) in asked else field_named(cell) for cell in row)
    return set(filter(None, names))


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int | None:
    """Which of the opening rows is the header, below any titles.

    >>> find_header([["Reviews", ""], ["user", "stars"], ["u1", "4"]], ReadOptions())
    1
    """
    named = [named_fields(row, options) for row in rows]
    # A row of data may hold two such words as "book" and "customer", but has numbers too.
    strengths = [len(names) - (n > 0 and _has_values(rows[n])) for n, names in enumerate(named)]
    if max(strengths, default=0) > 1:
        return strengths.index(max(strengths))
    # One known name may as well be a title or a value, so only the first full row can be a header.
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = median_high([count for count in filled if count] or [0])
    full = [n for n, count in enumerate(filled) if 2 * count + len(named[n]) > usual]
    if not full or _has_values(rows[full[0]]):
        return None
    if named[full[0]] - {"label"}:  # "spam" is more often a label than its header
        return full[0]
    # A header in unknown words has no digits where the rest do.
    first, *rest = (rows[n] for n in full[:6])
    digits = (
        all(re.search(r"\d", cell) for cell in cells) and not re.search(r"\d", name)
        for name, *cells in zip(first, *rest, strict=False)
    )
    return full[0] if rest and usual > 1 and (any(digits) or _has_values(rest[0])) else None


def _has_values(row: Sequence[str]) -> bool:
    return any(map(_NUMBER_OR_DATE.fullmatch, row))
