"""Families of texts that reword one another."""

import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.coordination.components import components
from shillwatch.models.graph.groups import Groups
from shillwatch.models.schema.hashing import mix

# In how many places of their sketches two texts must agree. Where a site's texts are so alike that
# unrelated ones chain together, the next level takes the chain apart.
_LEVELS = (6, 8, 11)
_COHERENT = 3.5  # places in which two texts of a family agree, on average


def text_families(reviews: Rows) -> Keys:
    """A key that a text shares with its near-copies and rewordings, or 0 if it has none."""
    rows = np.flatnonzero(reviews["copies"][:, 0])
    rows = rows[reviews["key"][rows].argsort()]  # so that the order of the rows decides nothing
    sketch, copies = reviews["sketch"][rows], reviews["copies"][rows]
    # Pairs of places must be equal for two texts to be compared at all.
    one, other = _neighbours(sketch.view(np.uint32))
    agreement = _agreement(sketch, one, other)
    copied, copy = _neighbours(copies)

    families = np.zeros(len(reviews), np.uint64)
    left = np.ones(len(rows), bool)
    for level in _LEVELS:
        tied = agreement >= level
        ends = np.append(one[tied], copied), np.append(other[tied], copy)
        both_left = left[ends[0]] & left[ends[1]]
        component = components(len(rows), ends[0][both_left], ends[1][both_left])
        members = np.flatnonzero(np.bincount(component)[component] > 1)
        groups = Groups(component[members] + 1)
        pairs = _neighbours(groups.keys[groups.member, None], steps=1)
        alike = _agreement(sketch, members[pairs[0]], members[pairs[1]])
        totals = np.bincount(groups.member[pairs[0]], alike, len(groups.keys))
        settled = ((totals >= _COHERENT * (groups.sizes - 1)) | (level == _LEVELS[-1]))[
            groups.member
        ]
        names = mix(reviews["key"][rows[members[groups.first_rows()]]], level)
        families[rows[members[settled]]] = names[groups.member[settled]]
        left[:] = False
        left[members[~settled]] = True
        if not left.any():
            break
    return families


def _neighbours(columns: Array, steps: int = 2) -> tuple[Array, Array]:
    """Pairs of rows with the same value, not 0, in some column: each with the next few."""
    ones, others = [], []
    row_mask = np.uint64((1 << len(columns).bit_length()) - 1)
    for column in columns.T:
        # Sorting a hash with the row in its low bits is many times quicker than `argsort`.
        rows = np.flatnonzero(column).astype(np.uint64)
        cells = np.sort(mix(column[rows].astype(np.uint64), 0) & ~row_mask | rows)
        order, values = (cells & row_mask).astype(np.intp), cells & ~row_mask
        for step in range(1, steps + 1):
            same = values[step:] == values[:-step]
            ones.append(order[step:][same])
            others.append(order[:-step][same])
    return np.concatenate(ones), np.concatenate(others)


def _agreement(sketch: Array, one: Array, other: Array) -> Array:
    equal = sketch.take(one, axis=0) == sketch.take(other, axis=0)
    return sum(np.bitwise_count(equal.view(np.uint64)).T, np.zeros(len(equal), np.uint8))
