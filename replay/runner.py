"""Runs a log through the detector in process, learning and sweeping at fixed points.

The points depend only on how many reviews have come, and grow geometrically. So a replay is
repeatable, a resumed one matches an unbroken one, and the total time stays near linear.
"""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from shillwatch.models.detector import Detector
from shillwatch.models.learner import Learner
from shillwatch.models.learning.reports import recent_time
from shillwatch.models.schema.ids import entity_keys
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import Rows, State
from shillwatch.models.sweep.run import AlertPolicy, Sweep

_BATCH = 16_384
_FIRST_POINT = 64
_SETTLED = 70_000  # from this many reviews on, learning half as often does as well
_POINTS_A_SWEEP = 6  # and in that many, the reviews double
_GROWTH = 2 ** (1 / _POINTS_A_SWEEP)


def _points() -> Iterator[tuple[int, bool]]:
    """After how many reviews to learn, and whether to sweep there."""
    for step in range(200):
        count = round(_FIRST_POINT * _GROWTH**step)
        if count < _SETTLED or step % 2:
            yield count, step % _POINTS_A_SWEEP == _POINTS_A_SWEEP - 1


class Replay:
    def __init__(
        self,
        store: MemoryStore | None = None,
        *,
        sweeping: bool = True,
        policy: AlertPolicy | None = None,
    ) -> None:
        self.store = store or MemoryStore()
        self.sweeps = 0
        self._sweeping = sweeping
        self.learner = Learner(self.store, policy or AlertPolicy())
        self._detector = Detector(self.store, self.learner.text.remember)

    @property
    def reviews(self) -> Rows:
        return self.store.tables["reviews"].all

    def feed(self, events: pl.DataFrame, progress: Callable[[int], None] | None = None) -> None:
        """Apply events in their order. `progress` is told how many more are done."""
        done = 0
        for end, then in [*self._stops(events), (len(events), None)]:
            for start in range(done, end, _BATCH):
                batch = events[start : min(start + _BATCH, end)]
                self._detector.process(batch)
                if progress:
                    progress(len(batch))
            done = end
            if then:
                then()

    def sweep(self) -> Sweep | None:
        """Sweep now. To keep a run resumable, save the store before the closing one."""
        self.sweeps += 1
        return self.learner.sweep(self.reviews, self.store.tables["subjects"].all, self._now())

    def _learn(self) -> None:
        self.learner.learn(self.reviews, self._now())

    def _now(self) -> float:
        return recent_time(np.sort(self.reviews["time"][self.reviews["state"] == State.POSTED]))

    def _stops(self, events: pl.DataFrame) -> Iterator[tuple[int, Callable[[], object]]]:
        """Where a point falls: just before the first review past it, so that all labels count."""
        ids = events.select(pl.when(pl.col("type") == "review").then("review_id")).to_series()
        new = (ids.is_first_distinct() & ids.is_not_null()).arg_true().to_numpy()
        before = int(np.count_nonzero(self.reviews["state"] != State.AWAITED))
        if before:
            stored = self.store.rows("reviews", entity_keys("review", ids.gather(new)))
            new = new[stored["state"] == State.AWAITED]
        for count, sweep in _points():
            if before <= count < before + len(new):
                yield (
                    int(new[count - before]),
                    self.sweep if sweep and self._sweeping else self._learn,
                )
