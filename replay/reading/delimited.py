"""CSV, TSV and their relatives."""

import csv
import io
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import polars as pl

from replay.reading.limits import check_shape
from replay.reading.options import ReadOptions
from replay.reading.result import Account
from replay.reading.table import OPENING_ROWS, Table, cell_names, find_header, header_strength

_SEPARATORS = ",\t;| "
_OPENING_BYTES = 2**16
_BATCH_ROWS = 50_000
_LONGEST_ROW_LINES = 1_000


@dataclass(frozen=True)
class _Layout:
    separator: str
    headers: list[str] | None
    width: int
    skipped_lines: int  # titles and the header
    padded: bool  # a space follows each separator
    fit: tuple[int, float]  # the fields that the header names; the share of rows of full width


def read_delimited(data: bytes, options: ReadOptions, account: Account) -> Table:
    opening = data[:_OPENING_BYTES].decode(errors="ignore")
    layouts = [_layout(opening, mark, options) for mark in options.separator or _SEPARATORS]
    layout = max(layouts, key=lambda layout: layout.fit)
    if layout.fit == (0, 0) and not options.separator:
        layout = _Layout(",", None, 1, 0, False, layout.fit)
    check_shape(data.count(b"\n"), layout.width, len(data))
    return _read_regular(data, layout) or _read_irregular(data, layout, account)


def _layout(opening: str, separator: str, options: ReadOptions) -> _Layout:
    reader = csv.reader(io.StringIO(opening), delimiter=separator, skipinitialspace=True)
    try:
        parsed = [(row, reader.line_num) for row in islice(filter(None, reader), OPENING_ROWS)]
    except csv.Error:  # a lone carriage return
        return _layout(opening.replace("\r", " "), separator, options)
    rows = [row for row, _ in parsed]
    header = find_header(rows, options)
    widths = [len(row) for row in rows[header or 0 :]] or [1]
    width = Counter(widths).most_common(1)[0][0] if header is None else widths[0]
    regular = widths.count(width) / len(widths)
    # Prose has commas and spaces too, but not the same number in every line.
    if width == 1 or regular < (0.95 if separator == " " else 0.7):
        regular = 0
    padded = opening.count(f'{separator} "') > opening.count(f'{separator}"') or (
        separator == " " and "  " in opening
    )
    if header is None:
        return _Layout(separator, None, width, 0, padded, (0, regular))
    strength = header_strength(rows[header], options) if regular or separator != " " else 0
    return _Layout(separator, rows[header], width, parsed[header][1], padded, (strength, regular))


def _read_regular(data: bytes, layout: _Layout) -> Table | None:
    """Read a well-formed file at full speed, or give None."""
    if layout.padded or _escapes_quotes(data):
        return None
    try:
        cells = pl.read_csv(
            data,
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.skipped_lines,
            schema=dict.fromkeys(cell_names(layout.width), pl.String),
            missing_columns="insert",
            raise_if_empty=False,
        )
    except pl.exceptions.PolarsError:
        return None

    def lines() -> pl.Series:
        breaks = pl.all().str.count_matches("\n", literal=True)
        spans = cells.select(pl.sum_horizontal(breaks).cast(pl.Int64) + 1).to_series()
        return spans.cum_sum() - spans + layout.skipped_lines + 1

    return Table(cells, layout.headers, lines)


def _escapes_quotes(data: bytes) -> bool:
    r"""Whether quotes are written \" as some databases do, and not doubled."""
    opening = data[:_OPENING_BYTES]
    return opening.count(b'\\"') > 1 and b'""' not in opening.replace(b'\\"', b"").replace(
        b',""', b""
    )


def _read_irregular(data: bytes, layout: _Layout, account: Account) -> Table:
    """Read row by row, so that a stray quote or separator costs its own row and no other."""
    schema = dict.fromkeys(cell_names(layout.width), pl.String) | {"line": pl.Int64}
    rows = _fitting_rows(data, layout, account)
    frames = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        frames.append(pl.DataFrame(batch, schema=schema, orient="row"))
    cells = pl.concat(frames)
    return Table(cells.drop("line"), layout.headers, lambda: cells["line"])


def _fitting_rows(data: bytes, layout: _Layout, account: Account) -> Iterator[list[object]]:
    lines = io.StringIO(data.decode()).readlines()
    escape = "\\" if _escapes_quotes(data) else None
    start, usable = layout.skipped_lines, 0
    while start < len(lines):
        cells, taken = _next_row(lines, start, layout, escape)
        if any(cell.strip() for cell in cells[layout.width :]):
            cause = (
                f"the row has {len(cells)} cells, not {layout.width}; "
                f"a cell that holds {layout.separator!r} needs quotes around it"
            )
            account.reject(start + 1, cause, "".join(lines[start : start + taken]).rstrip("\n"))
            account.stop_early_if_hopeless(usable)
        else:
            usable += 1
            yield [*cells[: layout.width], *[None] * (layout.width - len(cells)), start + 1]
        start += taken


def _next_row(
    lines: list[str], start: int, layout: _Layout, escape: str | None
) -> tuple[list[str], int]:
    """The cells of the row that begins at a line, and the number of lines that it takes."""
    line = lines[start].rstrip("\n")
    if '"' in line:
        following = map(lines.__getitem__, range(start, len(lines))[:_LONGEST_ROW_LINES])
        reader = csv.reader(
            following,
            delimiter=layout.separator,
            escapechar=escape,
            skipinitialspace=True,
            strict=True,
        )
        try:
            cells = next(reader)
            if layout.width > 1 or len(cells) == 1:
                return cells, reader.line_num
        except csv.Error:
            pass  # the quote opens no quoted cell, so it is part of the text
    if layout.width == 1:
        return [line], 1
    return line.split(None if layout.separator == " " else layout.separator), 1
