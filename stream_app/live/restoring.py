"""The commits that put a snapshot's state into an emptied live store."""

from collections.abc import Iterator

import numpy as np

from shillwatch.models.alerts.verdicts import REVISION_FLOOR, revision_floor
from shillwatch.models.arrays import Keys
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.store import Changes
from shillwatch.models.state.transfer import pieces, stored_values, uncounted_changes
from shillwatch.stream_app.live.store import SWEPT_ROWS, clock_floor

_ROWS_AT_ONCE = 500
_NODES_AT_ONCE = 2_000


def restoring_changes(source: MemoryStore, nodes: Keys, earlier_floor: int) -> Iterator[Changes]:
    """Each of the source's `nodes` is written once with its totals, which spares the adding up."""
    yield from map(uncounted_changes, pieces(source, _ROWS_AT_ONCE))
    for start in range(0, len(nodes), _NODES_AT_ONCE):
        keys = nodes[start : start + _NODES_AT_ONCE]
        yield Changes(counts=(keys, source.counts(keys)))
    for name, value in stored_values(source).items():
        yield Changes(values={name: value})
    floor = max(clock_floor(), earlier_floor, revision_floor(source))
    last = Changes(values={REVISION_FLOOR: b"%d" % floor}, positions=source.positions())
    if not last.positions:
        rows = sum(np.count_nonzero(table.all["version"]) for table in source.tables.values())
        last.values[SWEPT_ROWS] = b"%d" % rows
    yield last
