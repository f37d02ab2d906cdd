"""Format 2, and how it becomes format 3: rows gain a few columns, which start as zeros."""

from typing import Any

import numpy as np

from shillwatch.models.arrays import Rows
from shillwatch.models.migrations import format_3
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state import store
from shillwatch.models.state.rows import copy_by_name, without_columns

_ADDED_SINCE = ("sketch", "rewritten", "surge")


def row_type(schema: Schema, table: store.TableName) -> np.dtype[Any]:
    return without_columns(format_3.row_type(schema, table), _ADDED_SINCE)


def upgrade_rows(schema: Schema, table: store.TableName, old: Rows) -> Rows:
    rows = np.zeros(len(old), format_3.row_type(schema, table))
    copy_by_name(old, rows, {})
    return rows


def upgrade_value(name: str, stored: bytes) -> bytes:
    """What models have gained has defaults."""
    return stored
