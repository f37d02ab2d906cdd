"""Rows of text cells, whichever format they came from."""

from collections.abc import Callable
from dataclasses import dataclass

import polars as pl

from shillwatch.replay.reading.result import quoted

_SAMPLE_ROWS = 500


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

    def describe(self) -> str:
        """The header, or else the first row, with the numbers that `--column` takes."""
        cells = self.headers or next(filter(any, self.cells.iter_rows()), ())
        shown = ", ".join(f"{n}: {quoted(cell or '', 30)}" for n, cell in enumerate(cells[:30], 1))
        return f"The {'columns are' if self.headers else 'first row is'} {shown}"

    def unused(self, columns: dict[str, int]) -> dict[int, str]:
        """The headers of the columns that no field has."""
        used = columns.values()
        return {at: name for at, name in enumerate(self.headers or []) if at not in used}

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
