"""CSV, TSV and their relatives."""

import io
from itertools import islice

import polars as pl

from replay.reading.irregular_rows import read_irregular
from replay.reading.layout import Layout, find_layout
from replay.reading.limits import check_shape
from replay.reading.options import ReadOptions
from replay.reading.result import Account
from replay.reading.table import Table, cell_names


def read_delimited(data: bytes, options: ReadOptions, account: Account) -> Table:
    layout = find_layout(data, options)
    check_shape(data.count(b"\n"), layout.width, len(data))
    if layout.skipped_lines > 1:
        account.note(f"the header is on line {layout.skipped_lines}; what is above it was skipped")
    return _read_regular(data, layout) or read_irregular(data, layout, account)


def _read_regular(data: bytes, layout: Layout) -> Table | None:
    """Read a well-formed file at full speed, or give None."""
    if layout.padded or layout.escape:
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
    if _has_short_rows(data, cells, layout) or _has_swallowed_rows(data, cells, layout):
        return None

    def lines() -> pl.Series:
        breaks = pl.all().str.count_matches("\n", literal=True)
        spans = cells.select(pl.sum_horizontal(breaks).cast(pl.Int64) + 1).to_series()
        return spans.cum_sum() - spans + layout.skipped_lines + 1

    return Table(cells, layout.headers, lines)


def _has_short_rows(data: bytes, cells: pl.DataFrame, layout: Layout) -> bool:
    """Polars fills a short row up with empty cells. The separators tell one from the other."""
    if not cells.to_series(-1).has_nulls():
        return False
    blank = cells.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
    if blank == cells.to_series(-1).null_count():
        return False
    inner = pl.all().str.count_matches(layout.separator, literal=True).sum()
    mark, each_row = layout.separator.encode(), layout.width - 1
    skipped = b"".join(islice(io.BytesIO(data), layout.skipped_lines))
    between = data.count(mark) - skipped.count(mark) - sum(cells.select(inner).row(0))
    lacking = cells.height * each_row - between
    return bool(lacking % each_row or lacking > blank * each_row)


def _has_swallowed_rows(data: bytes, cells: pl.DataFrame, layout: Layout) -> bool:
    """Many TSV files never quote, so a text that opens with a quote runs on into later rows."""
    if layout.separator != "\t" or b'"' not in data:
        return False
    return any(cells.select(pl.all().str.contains(r"\n.*\t").any()).row(0))
