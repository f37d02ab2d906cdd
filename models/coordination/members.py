"""Groups of reviews, which may overlap."""

from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array


class Members(NamedTuple):
    """An entry for each review of each group."""

    rows: Array
    group: Array  # numbered from 0
    purity: Array  # the share of its group that is not ordinary traffic

    def of_groups(self, chosen: Array) -> "Members":
        kept = chosen[self.group]
        return Members(self.rows[kept], chosen.cumsum()[self.group[kept]] - 1, self.purity[kept])

    def totals(self, by_row: Array) -> Array:
        """The sum of each group."""
        return np.bincount(self.group, by_row[self.rows])

    def highest(self, by_entry: Array, size: int) -> Array:
        """For each of `size` reviews the highest value of its entries, or 0."""
        values = np.zeros(size, np.float32)
        np.maximum.at(values, self.rows, by_entry)
        return values


def join_members(parts: list[Members]) -> Members:
    firsts = np.cumsum([0, *(part.group.max(initial=-1) + 1 for part in parts)])
    parts = [
        part._replace(group=part.group + first) for part, first in zip(parts, firsts, strict=False)
    ]
    nobody = Members(np.zeros(0, int), np.zeros(0, int), np.zeros(0))
    return Members(*map(np.concatenate, zip(nobody, *parts, strict=True)))
