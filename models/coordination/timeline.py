"""Each node's reviews in time order, and the search for the windows on them that score best."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.coordination.traffic import Traffic
from shillwatch.models.graph.groups import Groups

_GROWTH = 1.3  # from one size of window to the next
_STARTS_A_WINDOW = 4  # windows of one size overlap about so many times
_MOST_WINDOWS_A_NODE = 12
_POLISHING_STEPS = (1 / 6, 1 / 12, 1 / 24, 1 / 64, 0, 0)  # shares of a window; at least a review


class Windows(NamedTuple):
    """Runs of one node's reviews, by the places of their ends on the timeline."""

    first: Array
    last: Array

    @property
    def sizes(self) -> Array:
        return self.last - self.first + 1

    def take(self, chosen: Array) -> "Windows":
        return Windows(self.first[chosen], self.last[chosen])

    def total(self, running: Array) -> Array:
        return running[self.last + 1] - running[self.first]

    def places(self) -> tuple[Array, Array]:
        """Every place in every window, and the number of its window."""
        window = np.repeat(np.arange(len(self.first)), self.sizes)
        starts = self.sizes.cumsum() - self.sizes
        return (self.first - starts)[window] + np.arange(len(window)), window


# Tells from windows, and the number of chosen reviews in each, which are worth a closer look.
Sieve = Callable[[Windows, Array], Array]


class Timeline:
    """`rows` are the reviews of one node after another. Nodes with too few are left out."""

    def __init__(self, site: Traffic, groups: Groups, among: Array, fewest: int) -> None:
        among = among & groups.present
        rows = np.flatnonzero(among & (groups.totals(among) >= fewest)[groups.member])
        cells = np.sort(groups.member[rows] * site.size + site.place[rows])
        self.rows, self._fewest = site.order[cells % site.size], fewest
        begins = np.diff(cells // site.size, prepend=-1) != 0
        self.node = begins.cumsum() - 1
        starts = np.flatnonzero(begins)
        self.nodes = Windows(starts, np.append(starts[1:], len(rows))[: len(starts)] - 1)
        self.opens, self.closes = site.opens[self.rows], site.closes[self.rows]

    def running(self, chosen: Array) -> Array:
        """For `Windows.total`. `chosen` is by row."""
        sums = np.zeros(len(self.rows) + 1, np.int32)
        chosen[self.rows].cumsum(out=sums[1:])
        return sums

    def whole(self, windows: Windows) -> Windows:
        """All reviews of each window's node."""
        return self.nodes.take(self.node[windows.first])

    def length(self, windows: Windows) -> Array:
        """On the site's clock."""
        return np.maximum(self.closes[windows.last] - self.opens[windows.first], 1e-9)

    def widened(self, windows: Windows) -> Windows:
        """By their own length on either side."""
        clock, length = self._clock, self.length(windows)
        first = clock.searchsorted(clock[windows.first] - length)
        return Windows(first, clock.searchsorted(clock[windows.last] + length, "right") - 1)

    @cached_property
    def _clock(self) -> Array:
        """Rises along the timeline, and leaves room between one node and the next."""
        return np.maximum.accumulate(4 * self.node + self.opens)

    def best_windows(
        self, chosen: Array, may_score: Sieve, score: Callable[[Windows], Array]
    ) -> Windows:
        """Windows with a score above 0 that do not overlap, best first on each node.

        They begin and end with a `chosen` review. `may_score` spares most of them the scoring.
        """
        places = np.flatnonzero(chosen[self.rows])
        node = self.node[places]
        sizes = np.bincount(node)
        ends = sizes.cumsum()[node] - 1  # of each one's node
        starts = ends - sizes[node] + 1

        def scored(first: Array, last: Array) -> Array:
            count, windows = last - first + 1, Windows(places[first], places[last])
            likely = np.flatnonzero((count >= self._fewest) & may_score(windows, count))
            scores = np.zeros(len(first))
            scores[likely] = score(windows.take(likely))
            return scores

        found = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
        for first, last in self._tries(starts, ends):
            good = (scores := scored(first, last)) > 0
            found.append((first[good], last[good], scores[good]))
        first, last = _disjoint(node, *map(np.concatenate, zip(*found, strict=True)))
        if len(first):
            first, last = _polished(first, last, starts[first], ends[first], scored)
        return Windows(places[first], places[last])

    def _tries(self, starts: Array, ends: Array) -> Iterator[tuple[Array, Array]]:
        """Windows of every size, whose number grows only in line with the reviews."""
        first, smaller, size = np.arange(len(starts)), self._fewest - 1, self._fewest
        stride = 1
        while len(first := first[ends[first] - first >= smaller]):
            if size >= 2 * stride * _STARTS_A_WINDOW:
                stride *= 2
                first = first[(first - starts[first]) % stride == 0]
            yield first, np.minimum(first + size - 1, ends[first])
            smaller, size = size, round(size * _GROWTH)


def _disjoint(node: Array, first: Array, last: Array, scores: Array) -> tuple[Array, Array]:
    left = np.lexsort((first, -scores, node[first]))
    taken = [left[:0]]
    while len(left) and len(taken) <= _MOST_WINDOWS_A_NODE:
        is_best = np.diff(node[first[left]], prepend=-1) != 0
        taken.append(left[is_best])
        best = taken[-1][is_best.cumsum() - 1]
        left = left[(last[left] < first[best]) | (first[left] > last[best])]
    return first[np.concatenate(taken)], last[np.concatenate(taken)]


def _polished(
    first: Array, last: Array, starts: Array, ends: Array, scored: Callable[[Array, Array], Array]
) -> tuple[Array, Array]:
    """The windows with their ends moved to where they score best."""
    moves = np.array([(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1), (-1, -1), (1, 1), (-1, 1)])
    columns = np.arange(len(first))
    for share in _POLISHING_STEPS:
        step = np.maximum((last - first) * share, 1).astype(int)
        firsts = np.clip(first + moves[:, :1] * step, starts, ends)
        lasts = np.clip(last + moves[:, 1:] * step, starts, ends)
        best = scored(firsts.ravel(), lasts.ravel()).reshape(firsts.shape).argmax(axis=0)
        first, last = firsts[best, columns], lasts[best, columns]
    return first, last
