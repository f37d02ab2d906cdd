"""Format 2, and how it becomes format 3: rows gain a few columns, which start as zeros."""

from typing import Any

import numpy as np

from shillwatch.models.arrays import Rows
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state import store
from shillwatch.models.state.rows import copy_by_name

_ADDED_SINCE = ("sketch", "rewritten", "surge")


def row_type(schema: Schema, table: store.TableName) -> np.dtype[Any]:
    current = store.row_type(schema, table)
    return np.dtype(
        [(name, current[name]) for name in current.names or () if name not in _ADDED_SINCE]
    )


def upgrade_rows(schema: Schema, table: store.TableName, old: Rows) -> Rows:
    rows = np.zeros(len(old), store.row_type(schema, table))
    copy_by_name(old, rows, {})
    return rows


def upgrade_value(name: str, stored: bytes) -> bytes:
    """What models have gained has defaults."""
    return stored
