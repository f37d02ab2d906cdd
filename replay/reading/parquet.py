"""Parquet files."""

import io

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.limits import MAX_EXPANSION, check_shape, check_size
from shillwatch.replay.reading.table import Table, cell_names

PARQUET_MAGIC = b"PAR1"


def read_parquet(data: bytes) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        rows = scan.select(pl.len()).collect().item()
        check_shape(rows, len(scan.collect_schema()), len(data) * MAX_EXPANSION // 16)
        frame = scan.collect()
        flat = [field for column in frame for field in _fields(column)]
        # One long text, stored once, may stand in every row.
        check_size(sum(map(_text_bytes, flat)), len(data))
        columns = list(map(_as_text, flat))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise UserError(f"the Parquet data is damaged: {error}") from None
    cells = pl.DataFrame(dict(zip(cell_names(len(columns)), columns, strict=True)))
    headers = [column.name for column in columns]
    return Table(cells, headers, lambda: pl.int_range(1, rows + 1, eager=True))


def _fields(column: pl.Series) -> list[pl.Series]:
    """The column, or those inside it. Lists and durations fit no field."""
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
    try:
        return column.cast(pl.String)
    except pl.exceptions.ComputeError:  # bytes that are no text, such as a UUID
        return column.bin.encode("hex")
