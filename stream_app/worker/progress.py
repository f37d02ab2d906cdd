"""How far each partition has been read, in offsets and in event time."""

from collections import deque
from collections.abc import Iterable

import numpy as np

from shillwatch.models.graph.clock import recent_time
from shillwatch.models.state.store import Position

_TIMES_KEPT = 32
_WEIGHT_OF_STORED = 8  # so many votes, or one wild date after a restart would set the clock


class Progress:
    def __init__(self, positions: dict[int, Position]) -> None:
        self._times = {
            partition: deque([time] * _WEIGHT_OF_STORED if time else [], _TIMES_KEPT)
            for partition, (_, time) in positions.items()
        }

    def after(
        self, offsets: dict[int, int], review_times: Iterable[tuple[int, float]]
    ) -> dict[int, Position]:
        """The positions after a batch that ends before `offsets`."""
        for partition, time in review_times:
            self._times[partition].append(time)
        return {
            partition: Position(offset, recent_time(np.array(self._times[partition])))
            for partition, offset in offsets.items()
        }
