"""Contiguous copies of the review fields that pages scan.

A row is hundreds of bytes wide, so a scan of one of its fields would drag them all through the
processor's cache. Positions are those of the table that is copied.
"""

from collections.abc import Callable
from operator import itemgetter

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.nodes import COPY_NODES
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.hashing import uniform
from shillwatch.models.state.keyed_rows import KeyedRows, with_room
from shillwatch.models.state.rows import State, is_open, labels_of, review_type

_ROWS_AT_ONCE = 8_192
_AUDIT_SALT = 0xA0D17  # unrelated to the learner's samples and folds
_AS_STORED = (
    "key",
    "version",
    "time",
    "undated",
    "length",
    "campaign",
    "rating",
    "filter",
    "analyst",
    "analyst_time",
    "audited",
    "prompted",
)


def _copy_band(band: int) -> Callable[[Rows], Array]:
    return lambda rows: rows["copies"][:, band]


def _undecided(rows: Rows) -> Array:
    return (rows["state"] == State.POSTED) & ~rows["deleted"] & (labels_of(rows) == 0)


def _suspect(rows: Rows) -> Array:
    return rows["verdict"]["flagged"] | is_open(rows["verdict"])


_COLUMNS: dict[str, Callable[[Rows], Array]] = {
    **{name: itemgetter(name) for name in _AS_STORED},
    **{node.scope: _copy_band(band) for band, node in enumerate(COPY_NODES)},
    "posted": lambda rows: rows["state"] == State.POSTED,
    "label": labels_of,
    "score": lambda rows: rows["verdict"]["score"],
    "model_score": lambda rows: rows["verdict"]["model_score"],
    "flagged": lambda rows: rows["verdict"]["flagged"],
    "model_flagged": lambda rows: rows["verdict"]["model_flagged"],
    "alerted": lambda rows: is_open(rows["verdict"]),
    "undecided": _undecided,  # still up, and neither the filter nor an analyst has spoken
    "suspect": _suspect,  # flagged, or under an alert
    "draw": lambda rows: uniform(rows["key"], _AUDIT_SALT),  # its place in the audit's order
}


class Columns:
    def __init__(self, schema: Schema, table: KeyedRows) -> None:
        self._table = table
        declared = (field.column for field in (*schema.links, *schema.rules))
        self._readers = _COLUMNS | {column: itemgetter(column) for column in declared}
        blank = np.zeros(1, review_type(schema))
        self._arrays = {name: read(blank).copy() for name, read in self._readers.items()}
        self.catch_up()

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name][: self._size]

    def catch_up(self) -> None:
        """Copy the rows that were written since the last call."""
        rows = self._table.all
        self._size = len(rows)
        self._arrays = {name: with_room(array, len(rows)) for name, array in self._arrays.items()}
        changed = np.flatnonzero(rows["version"] != self["version"])
        for start in range(0, len(changed), _ROWS_AT_ONCE):
            positions = changed[start : start + _ROWS_AT_ONCE]
            chunk = rows.take(positions)
            for name, read in self._readers.items():
                self._arrays[name][positions] = read(chunk)


def among(column: Keys, keys: Keys) -> Array:
    """`np.isin` by hashing instead of sorting. An absent key matches nothing."""
    wanted = pl.Series(keys[keys != 0]).implode()
    return pl.Series(np.ascontiguousarray(column)).is_in(wanted).to_numpy(writable=True)


def highest(values: Array, keys: Keys, count: int) -> Array:
    """The positions of the highest values, highest first, without sorting all the keys.

    Keys break ties, so that pages neither overlap nor leave gaps.

    >>> highest(np.array([1, 5, 3, 3]), np.array([9, 8, 6, 7]), 2).tolist()
    [1, 3]
    """
    best = np.arange(len(values))
    if len(values) > count:
        lowest = np.partition(values, -count)[-count]
        above, tied = best[values > lowest], best[values == lowest]
        room = count - len(above)
        best = np.append(above, tied[np.argpartition(keys[tied], -room)[-room:]])
    return best[np.lexsort((keys[best], values[best]))[::-1]]


def distinct_keys(keys: Array) -> int:
    return int(np.count_nonzero(np.diff(np.sort(keys), prepend=np.uint64(0))))
