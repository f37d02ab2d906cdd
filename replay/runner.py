"""Runs a log through the detector in process, learning and sweeping at fixed points.

The points depend only on how many reviews have come, and grow geometrically. So a replay is
repeatable, a resumed one matches an unbroken one, and the total time stays near linear.
"""

from collections.abc import Callable, Iterator

import numpy as np
import polars as pl

from shillwatch.models.arrays import Rows
from shillwatch.models.arrival.batch import Batch
from shillwatch.models.detector import Detector
from shillwatch.models.graph.clock import present_time
from shillwatch.models.learner import Learner
from shillwatch.models.schema.ids import review_keys
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import State
from shillwatch.models.state.store import Changes
from shillwatch.models.sweep.run import AlertPolicy, Sweep

_BATCH = 16_384
_FIRST_POINT = 64
_SETTLED = 70_000  # from this many reviews on, learning half as often does as well
_POINTS_A_SWEEP = 6  # the reviews double from one sweep to the next
_GROWTH = 2 ** (1 / _POINTS_A_SWEEP)


def _points() -> Iterator[tuple[int, bool]]:
    """After how many reviews to learn, and whether to refit or sweep there."""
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
        self.detector = Detector(self.store, self._notice)
        self.learner.notice(self.reviews)

    @property
    def reviews(self) -> Rows:
        return self.store.tables["reviews"].all

    def feed(self, events: pl.DataFrame, progress: Callable[[int], None] | None = None) -> None:
        """Apply events in their order. `progress` is told how many more are done."""
        done = 0
        for end, then in [*self._stops(events), (len(events), None)]:
            for start in range(done, end, _BATCH):
                batch = events[start : min(start + _BATCH, end)]
                self.detector.process(batch)
                if progress:
                    progress(len(batch))
            done = end
            if then:
                then()

    def sweep(self) -> Sweep | None:
        """Sweep now. To keep a run resumable, save the store before the closing one."""
        self.sweeps += 1
        return self.learner.sweep(self.reviews, self.store.tables["subjects"].all, self._now())

    def _notice(self, batch: Batch, changes: Changes) -> None:
        keys, stamps = batch.key[batch.with_text], batch.content["stamp"][batch.with_text]
        self.learner.text.remember(keys, stamps, batch.terms)
        if "reviews" in changes.rows:
            self.learner.notice(changes.rows["reviews"])

    def _learn(self) -> None:
        if self.learner.can_go_on():
            self.learner.learn(self._now())
        else:
            self.learner.refit(self.reviews, self._now())

    def _refit(self) -> None:
        self.learner.refit(self.reviews, self._now(), surveying=True)

    def _now(self) -> float:
        return present_time(self.reviews)

    def _stops(self, events: pl.DataFrame) -> Iterator[tuple[int, Callable[[], object]]]:
        """Where a point falls: just before the first review past it, so that all labels count."""
        ids = events.select(pl.when(pl.col("type") == "review").then("review_id")).to_series()
        new = (ids.is_first_distinct() & ids.is_not_null()).arg_true().to_numpy()
        before = int(np.count_nonzero(self.reviews["state"] != State.AWAITED))
        if before:
            stored = self.store.rows("reviews", review_keys(ids.gather(new)))
            new = new[stored["state"] == State.AWAITED]
        afresh = self.sweep if self._sweeping else self._refit
        for count, has_doubled in _points():
            if before <= count < before + len(new):
                yield int(new[count - before]), afresh if has_doubled else self._learn
