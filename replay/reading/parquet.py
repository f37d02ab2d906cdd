"""Parquet files."""

import io

import polars as pl

from models.errors import UserError
from replay.reading.limits import MAX_EXPANSION, check_shape
from replay.reading.table import Table, cell_names

PARQUET_MAGIC = b"PAR1"


def read_parquet(data: bytes) -> Table:
    try:
        scan = pl.scan_parquet(io.BytesIO(data))
        rows = scan.select(pl.len()).collect().item()
        check_shape(rows, len(scan.collect_schema()), len(data) * MAX_EXPANSION // 16)
        frame = scan.collect()
        columns = [flat for column in frame for flat in _text_columns(column)]
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise UserError(f"the Parquet data is damaged: {error}") from None
    cells = pl.DataFrame(dict(zip(cell_names(len(columns)), columns, strict=True)))
    headers = [column.name for column in columns]
    return Table(cells, headers, lambda: pl.int_range(1, rows + 1, eager=True))


def _text_columns(column: pl.Series) -> list[pl.Series]:
    if column.dtype == pl.Struct:
        inner = (field.alias(f"{column.name}.{field.name}") for field in column.struct.unnest())
        return [flat for field in inner for flat in _text_columns(field)]
    if column.dtype.is_nested() or column.dtype == pl.Duration:
        return []
    if column.dtype == pl.Binary:
        return [column.cast(pl.String, strict=False).fill_null(column.bin.encode("hex"))]
    return [column.cast(pl.String)]
