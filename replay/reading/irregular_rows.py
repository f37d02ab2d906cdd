"""Delimited text read row by row, so that a stray quote or separator costs only its own row."""

import csv
import io
from collections.abc import Iterator
from itertools import islice

import polars as pl

from shillwatch.models.sentences import counted
from shillwatch.replay.reading.layout import Layout
from shillwatch.replay.reading.result import Account
from shillwatch.replay.reading.table import Table, cell_names

_BATCH_ROWS = 50_000
_LONGEST_ROW_LINES = 1_000
_SHORT = "fewer cells than the others, and the missing ones count as empty"
_STRAY_QUOTE = "a quote that does not enclose its cell, and is kept as text"


def read_irregular(data: bytes, layout: Layout, account: Account) -> Table:
    schema = dict.fromkeys(cell_names(layout.width), pl.String) | {"line": pl.Int64}
    parser = _RowParser(data, layout, account)
    rows = parser.rows()
    frames = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, _BATCH_ROWS)):
        frames.append(pl.DataFrame(batch, schema=schema, orient="row"))
    for oddity, lines in parser.oddities.items():
        if lines:
            account.note(f"{counted(len(lines), 'row')}, first on line {lines[0]}, had {oddity}")
    cells = pl.concat(frames)
    return Table(cells.drop("line"), layout.headers, lambda: cells["line"])


class _RowParser:
    def __init__(self, data: bytes, layout: Layout, account: Account) -> None:
        self._lines = io.BytesIO(data).readlines()
        self._layout, self._account = layout, account
        self.oddities: dict[str, list[int]] = {_SHORT: [], _STRAY_QUOTE: []}

    def rows(self) -> Iterator[list[object]]:
        """The cells of each row that fits the layout, followed by its line."""
        width, start, usable = self._layout.width, self._layout.skipped_lines, 0
        while start < len(self._lines):
            cells, taken = self._quoted_row(start) or (self._plain_row(start), 1)
            if not "".join(cells).strip():
                pass
            elif cause := self._misfit(cells):
                content = b"".join(self._lines[start : start + taken]).rstrip(b"\n")
                self._account.reject(start + 1, cause, content)
                self._account.stop_early_if_hopeless(usable)
            else:
                if len(cells) < width:
                    self.oddities[_SHORT].append(start + 1)
                usable += 1
                yield [*cells[:width], *[None] * (width - len(cells)), start + 1]
            start += taken

    def _misfit(self, cells: list[str]) -> str | None:
        """Some programs leave off a row's empty end, or add to it. Other widths are accidents."""
        width, separator = self._layout.width, self._layout.separator
        if "".join(cells[width:]).strip():
            return (
                f"the row has {len(cells)} cells, not {width}; "
                f"a cell that holds {separator!r} needs quotes around it"
            )
        if len(cells) < width / 2:
            return f"the row has only {len(cells)} of {width} cells"
        return None

    def _quoted_row(self, start: int) -> tuple[list[str], int] | None:
        """The cells of a well-quoted row, and the number of lines that it takes."""
        if b'"' not in self._lines[start]:
            return None
        numbers = range(start, len(self._lines))[:_LONGEST_ROW_LINES]
        reader = csv.reader(
            (self._lines[number].decode() for number in numbers),
            delimiter=self._layout.separator,
            escapechar=self._layout.escape,
            skipinitialspace=True,
            strict=True,
        )
        try:
            cells = next(reader)
        except csv.Error:
            self.oddities[_STRAY_QUOTE].append(start + 1)
            return None
        if self._layout.width == 1 < len(cells) or self._ran_on(start, reader.line_num):
            return None
        return cells, reader.line_num

    def _ran_on(self, start: int, taken: int) -> bool:
        """Whether the lines under one pair of quotes are whole rows of a TSV file."""
        tabs = {line.count(b"\t") for line in self._lines[start : start + taken]}
        return taken > 1 and self._layout.separator == "\t" and tabs == {self._layout.width - 1}

    def _plain_row(self, start: int) -> list[str]:
        line, separator = self._lines[start].decode().rstrip("\n"), self._layout.separator
        if self._layout.width == 1:
            return [line]
        return line.split(None if separator == " " else separator)
