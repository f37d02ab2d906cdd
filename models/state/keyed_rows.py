"""A growing table of NumPy rows, looked up by arrays of keys."""

from typing import Any

import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.state.rows import blank_rows, put_rows, widened

_FIRST_CAPACITY = 1024
_FULLEST = 0.6


class KeyIndex:
    """Numbers distinct non-zero keys in order of first sight. Keys are hashes already.

    >>> index = KeyIndex()
    >>> index.add(np.array([7, 9], np.uint64)).tolist()
    [0, 1]
    >>> index.find(np.array([9, 8], np.uint64)).tolist()
    [1, -1]
    """

    def __init__(self) -> None:
        self.size = 0
        self._allocate(_FIRST_CAPACITY)

    def find(self, keys: Keys) -> Array:
        """The number of each key, or -1."""
        return self._numbers[self._probe(keys)]

    def add(self, keys: Keys) -> Array:
        """The number of each key, which must not repeat; new keys get the next ones."""
        numbers = self.find(keys)
        new = np.flatnonzero(numbers < 0)
        numbers[new] = np.arange(self.size, self.size + len(new))
        self.size += len(new)
        if self.size > _FULLEST * len(self._keys):
            old = self.items()
            self._allocate(1 << int(self.size / _FULLEST).bit_length())
            self._place(*old)
        self._place(keys[new], numbers[new])
        return numbers

    def items(self) -> tuple[Keys, Array]:
        """Every key and its number."""
        taken = np.flatnonzero(self._keys)
        return self._keys[taken], self._numbers[taken]

    def _allocate(self, capacity: int) -> None:
        self._keys = np.zeros(capacity, np.uint64)
        self._numbers = np.full(capacity, -1, np.int32)

    def _probe(self, keys: Keys) -> Array:
        """Linear probing: the cell that holds each key, or the free one where it would go."""
        last = len(self._keys) - 1
        cells = keys.view(np.int64) & last
        held = self._keys[cells]
        pending = np.flatnonzero((held != keys) & (held != 0))
        while len(pending):
            cells[pending] = moved = (cells[pending] + 1) & last
            held = self._keys[moved]
            pending = pending[(held != keys[pending]) & (held != 0)]
        return cells

    def _place(self, keys: Keys, numbers: Array) -> None:
        while len(keys):
            cells = self._probe(keys)
            self._keys[cells] = keys
            won = self._keys[cells] == keys  # several may have wanted one cell
            self._numbers[cells[won]] = numbers[won]
            keys, numbers = keys[~won], numbers[~won]


def with_room(array: Array, size: int) -> Array:
    """The array, or a copy with zeros added, so that it has at least `size` rows."""
    if size <= len(array):
        return array
    # Untouched zeros take no memory, so growing by much costs nothing and saves copies.
    grown = np.zeros((3 * size, *array.shape[1:]), array.dtype)
    grown.view(np.uint8)[: array.view(np.uint8).shape[0]] = array.view(np.uint8)
    return grown


class KeyedRows:
    """Rows by their `key`. The memory store's tables, and a mirror of any other store's."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self._index = KeyIndex()
        self._rows = np.zeros(_FIRST_CAPACITY, dtype)

    @property
    def all(self) -> Rows:
        """A view of every row in order of first sight. A removed row stays, with version 0."""
        return self._rows[: self._index.size]

    def find(self, keys: Keys) -> Array:
        """The position of each key in `all`, or -1."""
        return self._index.find(np.ascontiguousarray(keys))

    def get(self, keys: Keys) -> Rows:
        positions = self.find(keys)
        known = np.flatnonzero(positions >= 0)
        rows = blank_rows(self._rows.dtype, keys)
        put_rows(rows, known, self._rows.take(positions[known]))
        return rows

    def widen(self, dtype: np.dtype[Any]) -> None:
        self._rows = widened(self._rows[: max(self._index.size, 1)], dtype)

    def put(self, rows: Rows) -> None:
        """Write rows, whose keys must not repeat."""
        positions = self._index.add(np.ascontiguousarray(rows["key"]))
        self._rows = with_room(self._rows, self._index.size)
        put_rows(self._rows, positions, rows)
