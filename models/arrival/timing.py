"""When an event takes effect, and whether it has come before.

An event's own `time` says when it happened, and feeds features. Its *effective* time decides which
of two versions wins and what an erasure covers, and is never later than the event's arrival.
"""

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.schema.frames import ARRIVED
from shillwatch.models.schema.hashing import hash_ids, mix

CLOCK_SLACK = 0.1  # seconds by which a sender's clock may lead before its event is dated ahead
_EARLIEST = 1e-3  # in a row, a time of 0 means never
_EFFECTIVE_COLUMNS = (
    "written", "edited", "authored", "rewritten", "filter_time", "analyst_time", "deleted_time",
    "erased", "decided",
)  # fmt: skip


def effective_time(time: float, arrived: float) -> float:
    return arrived if time > arrived + CLOCK_SLACK else time


class Timing:
    """Of a frame of events.

    A repeat normally has the effective time of its first delivery, and so changes nothing. One that
    is dated ahead or stamped on arrival has a later one. So its row keeps a receipt for it: a hash
    of its content, and of its idempotency key or else its own time.
    """

    def __init__(self, events: pl.DataFrame) -> None:
        time = events["time"].to_numpy()
        self._identity, self._needs_receipt = time.view(np.uint64), np.zeros(len(time), bool)
        if ARRIVED in events:
            arrived = events[ARRIVED].to_numpy()
            self._needs_receipt = time > arrived + CLOCK_SLACK
            time = np.where(self._needs_receipt, arrived, time)
        if events["idempotency_key"].null_count() < len(events):
            keys = hash_ids(events["idempotency_key"].to_list(), 0)
            self._identity = np.where(keys != 0, keys, self._identity)
            self._needs_receipt |= keys != 0
        self.effective = np.maximum(time, _EARLIEST)

    def admit(self, rows: Rows, events: Array, content: Keys) -> Array:
        """Which of these events are no repeat of one that their row has a receipt for. Those that
        need a receipt leave it in the row."""
        held, needed = rows["receipts"], self._needs_receipt[events]
        if not needed.any() and not held[:, 0].any():
            return np.ones(len(rows), bool)
        receipts = mix(self._identity[events], content).astype(np.uint32) | 1
        fresh = (held != receipts[:, None]).all(axis=1)
        held[fresh & needed] = np.column_stack([receipts, held[:, :-1]])[fresh & needed]
        return fresh


def hold_back(rows: Rows, now: float) -> None:
    """Let nothing in these rows take effect later than `now`. A replay and earlier formats go by
    the events' own times, and one in the future would outrank every live correction."""
    for name in _EFFECTIVE_COLUMNS:
        if name in (rows.dtype.names or ()):
            np.minimum(rows[name], now, out=rows[name])
