"""A source's reviews that may belong to one incident: close in time, or of the same target."""

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.schema.fields import Field
from shillwatch.models.schema.hashing import mix

_NEAR = 5 * DAY


class Incidents:
    def __init__(self, sources: Groups, reviews: Rows, link: Field, targets: list[Field]) -> None:
        self._sources = sources
        shared = np.flatnonzero(sources.other_rows() > 0)
        clock = sources.member[shared] * 2.0**34 + reviews["time"][shared]
        order = clock.argsort()
        self._rows, clock = shared[order], clock[order]
        self._first = clock.searchsorted(clock - _NEAR)
        self._end = clock.searchsorted(clock + _NEAR, "right")
        self._undated = reviews["undated"][self._rows]
        keys = reviews[link.column][self._rows]
        self._by_target = [
            Groups(mix(keys, values) * (values != 0))
            for values in (reviews[target.column][self._rows] for target in targets)
        ]

    def others(self, values: Array) -> Array:
        """For each review, the larger sum over the others of one of its incidents."""
        values, sums = values[self._rows], self._sources.spread(np.zeros(len(self._sources.keys)))
        running = np.append(0, values.cumsum())
        near = running[self._end] - running[self._first] - values
        for groups in self._by_target:
            near = np.fmax(near, groups.others(values))
        sums[self._rows] = np.where(self._undated, np.nan, near)
        return sums
