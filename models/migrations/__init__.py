"""Bringing stored state of an earlier format up to date, one version at a time.

Snapshots and Redis share these steps. Each rewrites rows and values. Keys, counters, content and
the trail have stayed the same in every format so far.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from shillwatch.models.arrays import Rows
from shillwatch.models.migrations import format_1, format_2, format_3
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.store import TableName


class Migration(NamedTuple):
    """From one format to the next."""

    row_type: Callable[[Schema, TableName], np.dtype[Any]]  # in the earlier format
    upgrade_rows: Callable[[Schema, TableName, Rows], Rows]
    upgrade_value: Callable[[str, bytes], bytes]


# By the version that each starts from.
MIGRATIONS = {
    version: Migration(step.row_type, step.upgrade_rows, step.upgrade_value)
    for version, step in ((1, format_1), (2, format_2), (3, format_3))
}
