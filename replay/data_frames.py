"""A pandas frame as a Polars one. `polars.from_pandas` would need pyarrow for any text."""

from typing import Any

import polars as pl

from shillwatch.models.errors import UserError

_LARGEST_EXACT = 2**53


def as_polars(frame: Any) -> pl.DataFrame:
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "reset_index") or not hasattr(frame, "columns"):
        raise UserError(
            f"Give a pandas or Polars frame or a file's path, not {type(frame).__name__}"
        )
    named_levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(named_levels) if named_levels else frame
    if len(set(map(str, frame.columns))) < len(frame.columns):
        raise UserError("The frame has two columns of the same name")
    return pl.DataFrame([_series(column).alias(str(name)) for name, column in frame.items()])


def _series(column: Any) -> pl.Series:
    if column.dtype.kind == "M":
        is_zoned = column.dt.tz is not None
        moments = pl.Series((column.dt.tz_convert(None) if is_zoned else column).to_numpy("M8[us]"))
        return moments.dt.replace_time_zone("UTC" if is_zoned else None)
    values = column.astype(object).where(column.notna(), None).tolist()
    try:
        series = pl.Series(values)
    except (TypeError, OverflowError):  # the column mixes types
        series = None
    if series is None or series.dtype == pl.Object:
        return pl.Series(
            [None if value is None else str(value) for value in values], dtype=pl.String
        )
    # pandas turns whole numbers into floats where one is missing, and the id 7 is not "7.0".
    if series.dtype.is_float() and ((series % 1 == 0) & (series.abs() <= _LARGEST_EXACT)).all():
        return series.cast(pl.Int64)
    return series
