"""Typed columns: Parquet files and data frames."""

import io
import os

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.limits import MAX_EXPANSION, check_shape, check_size
from shillwatch.replay.reading.result import Account, quoted
from shillwatch.replay.reading.table import Table, cell_names

PARQUET_MAGIC = b"PAR1"
_FARTHEST_TIME = 2.5e11  # in Unix seconds, about the year 9900; databases write "infinity" beyond


def read_parquet(data: bytes, account: Account) -> Table:
    # Without this, polars panics at a zone that is an offset, such as +05:30.
    os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        rows = scan.select(pl.len()).collect().item()
        names = scan.collect_schema().names()
        check_shape(rows, len(names), len(data) * MAX_EXPANSION // 16)
        flat = []
        for number, name in enumerate(names):
            try:
                flat += _fields(scan.select(pl.nth(number)).collect().to_series())
            except pl.exceptions.InvalidOperationError as error:
                account.note(f"the column {quoted(name)} cannot be read: {quoted(error)}")
        # One long text, stored once, may stand in every row.
        check_size(sum(map(_text_bytes, flat)), len(data))
        return _table(flat, rows)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise UserError(f"the Parquet data is damaged: {error}") from None


def frame_table(frame: pl.DataFrame) -> Table:
    """As if the frame had been saved as Parquet."""
    return _table([flat for column in frame for flat in _fields(column)], len(frame))


def _table(flat: list[pl.Series], rows: int) -> Table:
    columns = list(map(_as_text, flat))
    cells = pl.DataFrame(dict(zip(cell_names(len(columns)), columns, strict=True)))
    headers = [column.name for column in columns]
    return Table(cells, headers, lines=lambda: pl.int_range(1, rows + 1, eager=True))


def _fields(column: pl.Series) -> list[pl.Series]:
    """The column, or those inside it. Lists and durations fit no field."""
    if isinstance(column.dtype, pl.BaseExtension):
        column = column.ext.storage()
    if column.dtype == pl.Struct:
        inner = (field.alias(f"{column.name}.{field.name}") for field in column.struct.unnest())
        return [flat for field in inner for flat in _fields(field)]
    return [] if column.dtype.is_nested() or column.dtype == pl.Duration else [column]


def _text_bytes(column: pl.Series) -> int:
    if column.dtype in (pl.Categorical, pl.Enum):
        sizes = column.cat.len_bytes()
    elif column.dtype in (pl.String, pl.Binary):
        sizes = column.cast(pl.Binary).bin.size()
    else:
        return 0
    return int(sizes.cast(pl.Int64).sum())


def _as_text(column: pl.Series) -> pl.Series:
    if column.dtype in (pl.Date, pl.Datetime):
        if (getattr(column.dtype, "time_zone", None) or "").startswith(("+", "-")):
            column = column.dt.convert_time_zone("UTC")
        column = column.set((column.dt.epoch("s").abs() > _FARTHEST_TIME).fill_null(False), None)
    try:
        return column.cast(pl.String)
    except pl.exceptions.ComputeError:  # bytes that are no text, such as a UUID
        return column.bin.encode("hex")
