"""Connected components."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from shillwatch.models.arrays import Array


def components(size: int, one: Array, other: Array) -> Array:
    """
    >>> components(4, np.array([0, 3]), np.array([3, 1])).tolist()
    [0, 0, 1, 0]
    """
    edges = coo_array((np.ones(len(one), bool), (one, other)), shape=(size, size))
    return np.asarray(connected_components(edges, directed=False)[1], int)
