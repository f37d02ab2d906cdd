"""CSV, TSV and their relatives."""

import io
from functools import partial
from itertools import islice

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.models.sentences import counted
from shillwatch.replay.reading.layout import Layout, find_layout
from shillwatch.replay.reading.limits import check_shape
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.quoting import looks_standard, with_standard_quotes
from shillwatch.replay.reading.result import Account
from shillwatch.replay.reading.table import Table, cell_names


def read_delimited(text: bytes, options: ReadOptions, account: Account) -> Table:
    layout = find_layout(text, options)
    if layout.skipped_lines > 1:
        account.note(f"the header is on line {layout.skipped_lines}; what is above it was skipped")
    check_shape(text.count(b"\n"), layout.width, len(text))
    cells = _parsed(text, layout, strict=True) if looks_standard(text, layout) else None
    if cells is not None and _is_regular(cells, text, layout):
        return Table(cells, layout.headers, lines=partial(_first_lines, cells, layout))
    text = with_standard_quotes(text.replace(b"\r\n", b"\n"), layout)
    if (cells := _parsed(text, layout, strict=False)) is None:
        raise UserError("its quotes do not pair up; save it again as CSV")
    return _without_misfits(cells, text, layout, account)


def _parsed(text: bytes, layout: Layout, strict: bool) -> pl.DataFrame | None:
    try:
        cells = pl.read_csv(
            text,
            has_header=False,
            separator=layout.separator,
            skip_lines=layout.skipped_lines,
            schema=dict.fromkeys(cell_names(layout.width), pl.String),
            missing_columns="insert",
            extra_columns="raise" if strict else "ignore",
            truncate_ragged_lines=not strict,
        ).rechunk()
    except pl.exceptions.PolarsError:
        return None
    plain_ends = pl.all().str.replace_all("\r\n", "\n", literal=True)
    return cells.select(plain_ends) if b"\r" in text else cells


def _first_lines(cells: pl.DataFrame, layout: Layout) -> pl.Series:
    spans = _count_in_rows(cells, "\n") + 1
    return spans.cum_sum() - spans + layout.skipped_lines + 1


def _count_in_rows(cells: pl.DataFrame, mark: str) -> pl.Series:
    counts = pl.all().str.count_matches(mark, literal=True)
    return cells.select(pl.sum_horizontal(counts).cast(pl.Int64)).to_series()


def _is_regular(cells: pl.DataFrame, text: bytes, layout: Layout) -> bool:
    # Many TSV files never quote, so a text that opens with a quote runs on into later rows.
    swallowed = (pl.all().str.contains("\t") & pl.all().str.contains("\n")).any()
    if layout.separator == "\t" and any(cells.select(swallowed).row(0)):
        return False
    if not cells.to_series(-1).has_nulls():
        return True
    # Polars fills a short row up with empty cells. The separators tell one from the other.
    start = sum(map(len, islice(io.BytesIO(text), layout.skipped_lines)))
    between = text.count(layout.separator.encode(), start)
    between -= int(_count_in_rows(cells, layout.separator).sum())
    filled = cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
    return between in (rows * (layout.width - 1) for rows in (filled, cells.height))


def _without_misfits(cells: pl.DataFrame, text: bytes, layout: Layout, account: Account) -> Table:
    """Some programs leave off a row's empty end, or add to it. Other widths are accidents."""
    mark, width = layout.separator, layout.width
    lines = pl.Series(text.decode().split("\n"))
    first = _first_lines(cells, layout) - 1
    last = first + _count_in_rows(cells, "\n")
    marks = lines.str.count_matches(mark, literal=True).cast(pl.Int64)
    written = marks.cum_sum().gather(last) - (marks.cum_sum() - marks).gather(first)
    widths = written - _count_in_rows(cells, mark) + 1
    empty_end = lines.gather(last).str.extract(rf'((?:\x{ord(mark):02x}(?:"")? *)*)$')
    used = widths - empty_end.str.count_matches(mark, literal=True)
    filled = lines.gather(first).str.strip_chars(mark + " \t") != ""
    misfit = filled & ((used > width) | (widths < width / 2))
    kept = filled & ~misfit
    usable = int(kept.sum())
    account.advice["the row has"] = ". --separator names another separator"
    for row in misfit.arg_true():
        cause = f"the row has only {widths[row]} of {width} cells"
        if used[row] > width:
            cause = f"the row has {widths[row]} cells, not {width}; "
            cause += f"a cell that holds {mark!r} needs quotes around it"
        account.reject(first[row] + 1, cause, "\n".join(lines[first[row] : last[row] + 1]))
        account.stop_early_if_hopeless(usable)
    if (short := (first + 1).filter(kept & (widths < width))).len():
        account.note(
            f"{counted(short.len(), 'row')}, first on line {short[0]}, had fewer cells than the "
            "others, and the missing ones count as empty"
        )
    return Table(cells.filter(kept), layout.headers, lines=lambda: first.filter(kept) + 1)
