"""Where a log begins and ends in event time, when a few of its dates may be wild."""

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.state.rows import State

_EVENTS_AT_AN_END = 100  # of which a fifth may be wild


def present_time(reviews: Rows) -> float:
    """The clock that labels mature by. It follows from the rows and not from the order of their
    events, so repeats and backfills do not move it.

    Dates that are made up or far ahead of their arrival count only where most reviews have such.
    """
    known = (reviews["state"] != State.AWAITED) & ~reviews["ignored"]
    times, written = reviews["time"][known], reviews["written"][known]
    credible = ~reviews["undated"][known] & (times <= written + DAY)
    if 2 * credible.sum() >= len(times):
        times = np.minimum(times, written)[credible]
    return last_time(times)


def last_time(times: Array) -> float:
    """When a log with these times ends.

    >>> last_time(np.array([13, 4e9, 0, 10, 11, 12, 14, 15, 16]))
    15.0
    """
    if not len(times):
        return 0.0
    count = min(len(times), _EVENTS_AT_AN_END)
    return float(np.quantile(np.partition(times, -count)[-count:], 0.8, method="lower"))


def first_time(times: Array) -> float:
    """When a log with these times began.

    >>> first_time(np.array([13, 0, 10, 11, 12, 14, 15, 16, 17]))
    10.0
    """
    skipped = min(len(times), _EVENTS_AT_AN_END) // 5
    return float(np.partition(times, skipped)[skipped])
