"""CSV, TSV and their relatives."""

from pathlib import Path

import polars as pl

from shillwatch.replay.reading.irregular_rows import read_irregular
from shillwatch.replay.reading.layout import Layout, find_layout
from shillwatch.replay.reading.limits import check_shape
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account
from shillwatch.replay.reading.table import Table, cell_names


def read_delimited(text: bytes, options: ReadOptions, account: Account) -> Table:
    layout = _noted_layout(text, options, account)
    return _read_regular(text, len(text), layout) or read_irregular(text, layout, account)


def read_in_place(file: Path, head: bytes, options: ReadOptions, account: Account) -> Table | None:
    """Read a well-formed file in UTF-8 without first copying it into memory, or give None."""
    layout = _noted_layout(head, options, account)
    table = _read_regular(file, file.stat().st_size, layout)
    if table is None or b"\r" not in head:
        return table
    cells = table.cells.select(pl.all().str.replace_all("\r\n", "\n", literal=True))
    return Table(cells, table.headers, table.lines)


def _noted_layout(text: bytes, options: ReadOptions, account: Account) -> Layout:
    layout = find_layout(text, options)
    if layout.skipped_lines > 1:
        account.note(f"the header is on line {layout.skipped_lines}; what is above it was skipped")
    return layout


def _read_regular(text: bytes | Path, size: int, layout: Layout) -> Table | None:
    """Read well-formed text at full speed, or give None."""
    try:
        check_shape(_count_lines(text), layout.width, size)
        if layout.padded or layout.escape:
            return None
        cells = pl.read_csv(
            text,
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.skipped_lines,
            schema=dict.fromkeys(cell_names(layout.width), pl.String),
            missing_columns="insert",
            raise_if_empty=False,
            glob=False,
        ).rechunk()
        if _has_short_rows(text, cells, layout) or _has_swallowed_rows(cells, layout):
            return None
    except pl.exceptions.PolarsError:
        return None

    def lines() -> pl.Series:
        breaks = pl.all().str.count_matches("\n", literal=True)
        spans = cells.select(pl.sum_horizontal(breaks).cast(pl.Int64) + 1).to_series()
        return spans.cum_sum() - spans + layout.skipped_lines + 1

    return Table(cells, layout.headers, lines)


def _count_lines(text: bytes | Path) -> int:
    schema = {"line": pl.String}
    lines = pl.scan_csv(text, has_header=False, quote_char=None, schema=schema, glob=False)
    return lines.select(pl.len()).collect().item()


def _has_short_rows(text: bytes | Path, cells: pl.DataFrame, layout: Layout) -> bool:
    """Polars fills a short row up with empty cells. The separators tell one from the other."""
    gaps = cells.to_series(-1).null_count()
    blank = gaps and cells.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
    if gaps == blank:
        return False
    marks = pl.all().str.count_matches(layout.separator, literal=True).sum()
    lines = pl.scan_lines(text, glob=False).slice(layout.skipped_lines)
    between = lines.select(marks).collect().item() - sum(cells.select(marks).row(0))
    each_row = layout.width - 1
    lacking = cells.height * each_row - between
    return bool(lacking % each_row or lacking > blank * each_row)


def _has_swallowed_rows(cells: pl.DataFrame, layout: Layout) -> bool:
    """Many TSV files never quote, so a text that opens with a quote runs on into later rows."""
    swallowed = pl.all().str.contains(r"\n.*\t").any()
    return layout.separator == "\t" and any(cells.select(swallowed).row(0))
