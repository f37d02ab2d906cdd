"""Format 3, and how it becomes format 4: rows gain the times and receipts of their events."""

from typing import Any

import numpy as np

from shillwatch.models.arrays import Rows
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state import store
from shillwatch.models.state.rows import State, copy_by_name, without_columns

_ADDED_SINCE = ("written", "authored", "ignored", "deleted_time", "erased", "receipts")


def row_type(schema: Schema, table: store.TableName) -> np.dtype[Any]:
    return without_columns(store.row_type(schema, table), _ADDED_SINCE)


def upgrade_rows(schema: Schema, table: store.TableName, old: Rows) -> Rows:
    rows = np.zeros(len(old), store.row_type(schema, table))
    copy_by_name(old, rows, {})
    if table == "reviews":
        rows["written"] = old["time"]
        rows["authored"] = old["edited"] * (old["user"] != 0)
        rows["undated"] |= old["state"] == State.ERASED  # an erasure used to take the time too
    return rows


def upgrade_value(name: str, stored: bytes) -> bytes:
    return stored
