"""Surges: a target gets far more reviews than it used to, from whoever and for whatever reason."""

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.coordination.members import Members
from shillwatch.models.coordination.surprise import count_surprise, needed_surprise
from shillwatch.models.coordination.timeline import Timeline, Windows
from shillwatch.models.coordination.traffic import Traffic
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.state.rows import SURGE

_FEWEST_REVIEWS = 10
_TIMES_THE_USUAL = 4
_LONGEST = 30 * DAY
_FEWEST_BEFORE = 3  # a target that is new has no usual rate


def find_surges(site: Traffic, targets: Groups) -> tuple[Members, Rows]:
    """The reviews of each surge, and a row of SURGE for each."""
    timeline = Timeline(site, targets, site.dated, _FEWEST_REVIEWS)
    times = site.times[timeline.rows]

    def usual(windows: Windows) -> Array:
        start = timeline.whole(windows).first
        past = timeline.opens[windows.first] - timeline.opens[start]
        before = windows.first - start
        rate = np.where(before >= _FEWEST_BEFORE, (before + 1) / np.maximum(past, 1e-9), np.inf)
        return np.minimum(rate * timeline.length(windows), site.size)

    def is_dense(windows: Windows, sizes: Array) -> Array:
        brief = times[windows.last] - times[windows.first] <= _LONGEST
        return brief & (sizes >= _TIMES_THE_USUAL * usual(windows))

    def score(windows: Windows) -> Array:
        surprise = count_surprise(windows.sizes, usual(windows))
        return surprise * (surprise >= needed_surprise(site.size))

    windows = timeline.best_windows(site.dated, is_dense, score)
    surges = np.zeros(len(windows.first), SURGE)
    surges["start"], surges["end"] = times[windows.first], times[windows.last]
    surges["usual"] = usual(windows)
    places, window = windows.places()
    purity = 1 - surges["usual"] / windows.sizes
    return Members(timeline.rows[places], window, purity[window]), surges
