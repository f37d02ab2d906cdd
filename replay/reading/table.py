"""Rows of text cells, whichever format they came from, and where their header is."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import polars as pl

from shillwatch.replay.reading.column_names import field_named, plain_name
from shillwatch.replay.reading.options import ReadOptions

OPENING_ROWS = 50  # a header is looked for in these
_SAMPLE_ROWS = 500
_NUMBER_OR_DATE = re.compile(r"\s*[-+]?\d[\d\s.,:/TZ+-]*")


@dataclass(frozen=True)
class Table:
    """`cells` has one text column for each header, named by `cell_names`."""

    cells: pl.DataFrame
    headers: list[str] | None
    lines: Callable[[], pl.Series]  # the line of each row, worked out only if one is rejected
    original: Callable[[int], str | bytes] | None = None  # a row as it was written
    sparse: frozenset[int] = frozenset()  # JSON keys that the first record lacks

    def title(self, column: int) -> str:
        header = self.headers[column].strip() if self.headers else ""
        return header[:60] or f"column {column + 1}"

    def content(self, row: int) -> str | bytes:
        if self.original:
            return self.original(row)
        return self.cells[row].write_csv(include_header=False)

    def sample(self, column: int) -> pl.Series:
        """Filled cells from all over a column."""
        cells = self.cells.to_series(column)
        for part in (cells.gather_every(1 + cells.len() // _SAMPLE_ROWS), cells):
            values = part.str.strip_chars().replace("", None).drop_nulls()
            if values.len():
                break
        return values.head(_SAMPLE_ROWS)

    def share(self, column: int, pattern: str) -> float:
        """How many of a column's filled cells match."""
        values = self.sample(column)
        return int(values.str.contains(pattern).sum()) / max(values.len(), 1)


def cell_names(width: int) -> list[str]:
    return [f"cell {number}" for number in range(width)]


def header_strength(row: Sequence[str], options: ReadOptions) -> int:
    """How many different fields a row names."""
    return len(set(_named_cells(row, options).values()))


def _named_cells(row: Sequence[str], options: ReadOptions) -> dict[int, str]:
    asked = {plain_name(name) for name in options.wanted_headers if not name.isdecimal()}
    names = (plain_name(cell) if plain_name(cell) in asked else field_named(cell) for cell in row)
    return {column: name for column, name in enumerate(names) if name}


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int | None:
    """Which of the opening rows is the header, below any titles.

    >>> find_header([["Reviews", ""], ["user", "stars"], ["u1", "4"]], ReadOptions())
    1
    """
    strengths = [header_strength(row, options) for row in rows]
    for number in sorted(range(len(rows)), key=lambda number: -strengths[number]):
        if strengths[number] > 2 or (strengths[number] and _stands_out(rows, number, options)):
            return number
    # A header in unknown words is the first full row, if it has no digits where the rest do.
    fullest = max(map(_filled, rows), default=0)
    full = [number for number, row in enumerate(rows) if _filled(row) > max(1, fullest / 2)]
    if len(full) < 2 or _has_values(rows[full[0]]):
        return None
    first, *rest = (rows[number] for number in full)
    digits = [
        all(any(map(str.isdigit, cell)) for cell in cells) and not any(map(str.isdigit, name))
        for name, *cells in zip(first, *rest[:5], strict=False)
    ]
    return full[0] if any(digits) or _has_values(rest[0]) else None


def _stands_out(rows: Sequence[Sequence[str]], number: int, options: ReadOptions) -> bool:
    """A cell of data may well read "spam" or "comment", but then its row is like the others."""
    row = rows[number]
    named = _named_cells(row, options)
    recurs = all(
        any(other != row and column < len(other) and other[column] == row[column] for other in rows)
        for column in named
    )
    follows_data = any(_filled(above) >= _filled(row) for above in rows[:number])
    like_data = follows_data or _has_values(row) or "label" in named.values()
    return not recurs and (len(named) > 1 or not like_data)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _has_values(row: Sequence[str]) -> bool:
    return any(_NUMBER_OR_DATE.fullmatch(cell) for cell in row)
