"""Rows and content as the bytes that a live store keeps for each key."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.arrays import Keys, Rows
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.rows import content_columns

_encode = msgspec.msgpack.Encoder().encode


def rows_from(dtype: np.dtype[Any], blobs: Sequence[bytes], keys: Keys | None = None) -> Rows:
    """An unknown row is empty, and a stored one may lack the zeros at its end."""
    width = dtype.itemsize
    rows = np.frombuffer(
        bytearray().join([row[:width].ljust(width, b"\0") for row in blobs]), dtype
    )
    if keys is not None:
        rows["key"] = keys
    return rows


def content_blobs(content: pl.DataFrame) -> Iterator[bytes]:
    columns = (column.to_list() for column in content.get_columns()[1:])
    return map(_encode, zip(*columns, strict=True))


def content_from(schema: Schema, blobs: Sequence[bytes], keys: Keys) -> pl.DataFrame:
    rows: list[list[str | None]] = [msgspec.msgpack.decode(row) if row else [] for row in blobs]
    names = content_columns(schema)
    # Content that was written under an earlier schema ends early.
    columns = [[row[at] if at < len(row) else None for row in rows] for at in range(len(names) - 1)]
    return pl.DataFrame([np.array(keys, np.uint64), *columns], names, orient="col")
