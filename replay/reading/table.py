"""Rows of text cells, whichever format they came from, and where their header is."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from replay.reading.column_names import field_named, plain_name
from replay.reading.options import ReadOptions

OPENING_ROWS = 50  # a header is looked for in these
_NUMBER_OR_DATE = re.compile(r"\s*[-+]?\d[\d\s.,:/TZ+-]*")


@dataclass(frozen=True)
class Table:
    """`cells` has one text column for each header, named by `cell_names`."""

    cells: pl.DataFrame
    headers: list[str] | None
    lines: Callable[[], pl.Series]  # the line of each row, worked out only if one is rejected
    originals: Callable[[list[int]], Iterable[str | bytes]] | None = None

    def title(self, column: int) -> str:
        header = self.headers[column].strip() if self.headers else ""
        return header[:60] or f"column {column + 1}"

    def contents(self, rows: list[int]) -> Iterable[str | bytes]:
        if self.originals:
            return self.originals(rows)
        return map(_as_csv, self.cells[rows].iter_rows())


def cell_names(width: int) -> list[str]:
    return [f"cell {number}" for number in range(width)]


def _as_csv(cells: Sequence[str | None]) -> str:
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(cells)
    return line.getvalue()[:-1]


def header_strength(row: Sequence[str], options: ReadOptions) -> int:
    """How many different fields a row names."""
    asked = {plain_name(name) for name in options.columns.values() if not name.isdecimal()}
    fields = {plain_name(cell) if plain_name(cell) in asked else field_named(cell) for cell in row}
    strength = len(fields - {None, ""})
    # One review may well read "comment", but a header seldom stands beside numbers.
    return 0 if strength == 1 and _has_values(row) else strength


def find_header(rows: Sequence[Sequence[str]], options: ReadOptions) -> int | None:
    """Which of the opening rows is the header, below any titles.

    >>> find_header([["Reviews", ""], ["user", "stars"], ["u1", "4"]], ReadOptions())
    1
    """
    strengths = [header_strength(row, options) for row in rows]
    if any(strengths):
        return strengths.index(max(strengths))
    filled = [number for number, row in enumerate(rows) if sum(map(bool, row)) > 1]
    if len(filled) > 1 and not _has_values(rows[filled[0]]) and _has_values(rows[filled[1]]):
        return filled[0]
    return None


def _has_values(row: Sequence[str]) -> bool:
    return any(_NUMBER_OR_DATE.fullmatch(cell) for cell in row)
