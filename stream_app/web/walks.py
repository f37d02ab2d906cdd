"""Cursors that stand for all the alerts that earlier pages have shown.

Scores move, so a place in their order would skip some alerts and repeat others. A cursor names a
record on the desk: some keys, and the cursor of the rest. A record never changes, so equal
requests share one, and any page can be asked for again.
"""

from hashlib import blake2b

import numpy as np

from shillwatch.models.arrays import Keys
from shillwatch.stream_app.live.desk import Desk
from shillwatch.stream_app.web.refusal import Refusal

CURSOR_PATTERN = "^[0-9a-f]{24}$"
_START = "0" * 24


class Walk:
    def __init__(self, desk: Desk, after: str | None, seconds: float) -> None:
        """Its cursors last for so many seconds after their last use."""
        self._desk, self._seconds = desk, seconds
        self._records: list[tuple[str, Keys]] = []  # the latest first
        cursor = after or _START
        while cursor != _START:
            if not (stored := desk.get(f"walk {cursor}", seconds)):
                raise Refusal(
                    400, "This place in the list has expired. Start from its top", "after"
                )
            self._records.append((cursor, np.frombuffer(stored[len(_START) :], "<u8")))
            cursor = stored[: len(_START)].decode()

    @property
    def shown(self) -> Keys:
        return np.concatenate([np.zeros(0, np.uint64), *(keys for _, keys in self._records)])

    def cursor_after(self, page: list[int]) -> str:
        """A record takes in those that are no larger, so that a long walk has few."""
        keys, earlier = np.array(page, np.uint64), list(self._records)
        while earlier and len(earlier[0][1]) <= len(keys):
            keys = np.append(earlier.pop(0)[1], keys)
        record = (earlier[0][0] if earlier else _START).encode() + keys.astype("<u8").tobytes()
        cursor = blake2b(record, digest_size=len(_START) // 2).hexdigest()
        self._desk.put(f"walk {cursor}", record, self._seconds)
        return cursor
