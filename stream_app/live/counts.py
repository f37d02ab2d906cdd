"""A node's counters as a few bytes, which Lua can add up without knowing what they count.

Each counter is four digits from -128 to 127 in base 256. The lowest digits of all counters come
first, and zeros at the end are left off. So a node with one review often takes a single byte.
"""

import numpy as np

from shillwatch.models.arrays import Array

_BIAS = np.uint32(0x80808080)


def pack_counts(counts: Array) -> Array:
    """
    >>> pack_counts(np.array([[1, 0, 0], [2, -1, 256]])).tolist()
    [b'\\x01', b'\\x02\\xff\\x00\\x00\\x00\\x01']
    """
    nodes, width = counts.shape
    digits = (counts.astype("<u4", order="C") + _BIAS) ^ _BIAS
    planes = digits.view(np.uint8).reshape(nodes, width, 4).transpose(0, 2, 1)
    return np.ascontiguousarray(planes).reshape(nodes, 4 * width).view(f"S{4 * width}")[:, 0]


def unpack_counts(packed: list[bytes], width: int) -> Array:
    """
    >>> unpack_counts([b"", b"\\x02\\xff\\x00\\x00\\x00\\x01"], 3).tolist()
    [[0, 0, 0], [2, -1, 256]]
    """
    planes = np.array(packed, f"S{4 * width}").view(np.uint8).reshape(len(packed), 4, width)
    digits = np.ascontiguousarray(planes.transpose(0, 2, 1)).view("<u4")[:, :, 0]
    return ((digits ^ _BIAS) - _BIAS).view(np.int32)
