"""Bringing stored state of an earlier format up to date, one version at a time.

Snapshots and Redis share these steps. Each rewrites rows and values. Keys, counters, content and
the trail have stayed the same in every format so far.
"""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from shillwatch.models.arrays import Rows
from shillwatch.models.migrations import format_1
from shillwatch.models.state.store import TableName


class Migration(NamedTuple):
    """From one format to the next."""

    row_types: Mapping[TableName, np.dtype[Any]]  # as the earlier format lays its rows out
    upgrade_rows: Callable[[TableName, Rows], Rows]
    upgrade_value: Callable[[str, bytes], bytes]


# By the version that each starts from.
MIGRATIONS = {1: Migration(format_1.ROW_TYPES, format_1.upgrade_rows, format_1.upgrade_value)}
