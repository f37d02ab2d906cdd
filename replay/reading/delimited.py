"""CSV, TSV and their relatives."""

import re
import warnings
from contextlib import suppress
from pathlib import Path

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.layout import NO_SEPARATOR, Layout, find_layout
from shillwatch.replay.reading.limits import check_shape
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, quoted
from shillwatch.replay.reading.source import Source
from shillwatch.replay.reading.table import Table, cell_names

_SPARE_COLUMNS = 6  # catch the surplus cells of a row
_LINE = {"line": pl.String}


def read_delimited(source: Source, options: ReadOptions, account: Account) -> Table:
    layout = find_layout(source.head.decode(errors="ignore").replace("\r", ""), options)
    if layout.skipped_lines > 1:
        account.note(f"the header is on line {layout.skipped_lines}; what is above it was skipped")
    # Counted first, because each empty line becomes a full row of cells.
    rows = pl.scan_csv(source.content, has_header=False, quote_char=None, schema=_LINE, glob=False)
    check_shape(rows.select(pl.len()).collect().item(), layout.width, source.size)
    cells = _cells(source, layout, options.quoting, account)
    if b"\r" in source.head:
        cells = cells.select(pl.all().str.replace_all("\r\n", "\n", literal=True))

    def first_lines() -> pl.Series:
        spans = cells.select(pl.sum_horizontal(pl.all().str.count_matches("\n")) + 1).to_series()
        return spans.cum_sum() - spans + layout.skipped_lines + 1

    surplus = pl.col(cells.columns[layout.width :]).str.contains(r"\S")
    too_long = cells.select(pl.any_horizontal(surplus).fill_null(False)).to_series()
    kept = cells.select(cell_names(layout.width)).filter(~too_long).rechunk()
    if too_long.any():
        cause = f"the row has more than {layout.width} cells (see --separator and --quoting)"
        numbers, lines = first_lines().filter(too_long), pl.read_lines(source.content, glob=False)
        for line, text in zip(numbers, lines.to_series().gather(numbers - 1), strict=True):
            account.reject(line, cause, text, kept.height)
    return Table(kept, layout.headers, lambda: first_lines().filter(~too_long))


def _cells(source: Source, layout: Layout, quoting: str | None, account: Account) -> pl.DataFrame:
    if quoting == "none":
        return _parsed(source.content, layout, quote=None)
    content = source.content
    # Polars would misread these two styles without an error.
    if quoting == "backslash" or (not quoting and _escapes_quotes(source, layout)):
        content = re.sub(rb'\\([\\"])', lambda found: found[1].replace(b'"', b'""'), source.read())
    elif layout.padded:
        padding = rb'(?<=%s) +(?="(?:"")*[^"])' % re.escape(layout.separator.encode())
        content = re.sub(padding, b"", source.read())
    if quoting or layout.separator not in ("\t", NO_SEPARATOR):
        return _parsed(content, layout)
    # These files often have no quoting, and then a text that opens with a quote runs on.
    with suppress(UserError):
        cells = _parsed(content, layout)
        tabs = pl.all().str.count_matches("\t", literal=True)
        holds_a_row = pl.all().str.contains("\n") & (tabs >= max(layout.width - 1, 1))
        if not any(cells.select(holds_a_row.any()).row(0)):
            return cells
    account.note("its quotes do not pair up, so they count as text; --quoting says otherwise")
    return _parsed(source.content, layout, quote=None)


def _escapes_quotes(source: Source, layout: Layout) -> bool:
    """Inside a quoted cell, anywhere in the file."""
    cell = re.compile(rb'(?m)(?:^|%s) *"[^"]*\\"\w' % re.escape(layout.separator.encode()))
    return any(b"\\" in block and cell.search(block) for block in source.blocks())


def _parsed(content: Path | bytes, layout: Layout, quote: str | None = '"') -> pl.DataFrame:
    try:
        with warnings.catch_warnings(action="ignore"):
            return pl.read_csv(
                content,
                has_header=False,
                separator=layout.separator,
                quote_char=quote,
                skip_lines=layout.skipped_lines,
                schema=dict.fromkeys(cell_names(layout.width + _SPARE_COLUMNS), pl.String),
                missing_columns="insert",
                extra_columns="ignore",
                truncate_ragged_lines=True,
                ignore_errors=True,  # lets an inch sign pass; broken quoting still raises
                glob=False,
            )
    except pl.exceptions.PolarsError as error:
        cell = str(error).partition("`")[2].partition("` as dtype")[0]
        raise UserError(
            f"its quotes do not pair up, at or before {quoted(cell)}. Mend them, or say "
            "--quoting backslash or --quoting none"
        ) from None
