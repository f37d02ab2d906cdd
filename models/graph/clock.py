"""Where a log begins and ends in event time, when a few of its dates may be wild."""

import numpy as np

from shillwatch.models.arrays import Array

_EVENTS_AT_AN_END = 100  # of which a fifth may be wild


def recent_time(times: Array) -> float:
    """The time of a log whose latest events have these times.

    >>> recent_time(np.array([0, 10, 11, 12, 13, 14, 15, 16, 4e9]))
    15.0
    """
    latest = times[-_EVENTS_AT_AN_END:]
    return float(np.quantile(latest, 0.8, method="lower")) if len(times) else 0.0


def first_time(times: Array) -> float:
    """When a log with these times began.

    >>> first_time(np.array([13, 0, 10, 11, 12, 14, 15, 16, 17]))
    10.0
    """
    skipped = min(len(times), _EVENTS_AT_AN_END) // 5
    return float(np.partition(times, skipped)[skipped])
