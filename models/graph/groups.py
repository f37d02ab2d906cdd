"""Sums over the reviews that share a node. Scoring, the sweep and the published methods use it."""

from collections.abc import Sequence

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.schema.hashing import mix


class Groups:
    """Rows grouped by key. Key 0 groups the rows that have no such node.

    >>> users = Groups(np.array([7, 9, 7, 0, 0]))
    >>> users.others(np.array([1, 10, 100, 5, 5])).tolist()
    [100.0, 0.0, 1.0, nan, nan]
    """

    def __init__(self, keys: Array) -> None:
        self.keys, self.member, self.sizes = np.unique(
            keys, return_inverse=True, return_counts=True
        )
        self.present = keys != 0

    def totals(self, values: Array) -> Array:
        """The sum of each group."""
        return np.bincount(self.member, values, len(self.keys))

    def spread(self, by_group: Array) -> Array:
        """Each row's group's value; NaN for a row without a node."""
        values = by_group.astype(np.float32)
        values[:1][self.keys[:1] == 0] = np.nan
        return values.take(self.member)

    def others(self, values: Array) -> Array:
        """For each row, the sum over the other rows of its group."""
        return self.spread(self.totals(values)) - values.astype(np.float32, copy=False)

    def other_rows(self) -> Array:
        return self.spread(self.sizes - 1)

    def distinct(self, keys: Array) -> Array:
        """How many different non-zero keys each group has.

        >>> Groups(np.array([7, 7, 7, 9])).distinct(np.array([1, 1, 2, 0], np.uint64)).tolist()
        [2, 0]
        """
        first = np.unique(mix(keys, self.member), return_index=True)[1]
        return np.bincount(self.member[first[keys[first] != 0]], minlength=len(self.keys))

    def order(self) -> Array:
        """Row numbers by group, and in their own order within a group."""
        size = len(self.member)
        return np.sort(self.member * size + np.arange(size)) % max(size, 1)

    def first_rows(self) -> Array:
        return self.order()[self.sizes.cumsum() - self.sizes]

    def earlier(self, columns: Sequence[Array], rows: Array) -> list[Array]:
        """For the given rows, each column's sum over the earlier rows of the same group.

        >>> Groups(np.array([7, 9, 7, 7])).earlier([np.array([1, 2, 3, 4])], np.arange(4))
        [array([0, 0, 1, 4])]
        """
        order = self.order()
        place = np.empty_like(order)
        place[order] = np.arange(len(order))
        own, first = place[rows], (self.sizes.cumsum() - self.sizes)[self.member[rows]]
        sums = []
        for column in columns:
            running = np.zeros(len(order) + 1, column.dtype)
            column.take(order).cumsum(out=running[1:])
            sums.append(running.take(own) - running.take(first))
        return sums
