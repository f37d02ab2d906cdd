"""The detector: a frame of events in, one atomic commit out. Replay and the service share it."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import polars as pl

from shillwatch.models.alerts.verdicts import REVISION_FLOOR
from shillwatch.models.arrival.batch import Batch
from shillwatch.models.arrival.changes import score_batch
from shillwatch.models.arrival.removal import erase_user
from shillwatch.models.arrival.trust import MARKS, Marks, trust
from shillwatch.models.learning.model import CATALOGUE, Catalogue, Registry
from shillwatch.models.state.store import Changes, Position, Store, until_committed


class Detector:
    """Holds nothing but a copy of the current model, so any number can share a store."""

    def __init__(self, store: Store, on_batch: Callable[[Batch], None] | None = None) -> None:
        self._store = store
        self._registry = Registry(store)
        self._on_batch = on_batch

    def process(
        self, events: pl.DataFrame, positions: Mapping[int, Position] | None = None
    ) -> None:
        """Apply events (see schema/frames.py) in order. Applying them again does nothing.

        `positions` are stored with the last of the events. A further column `arrived` may say when
        each entered the log, so that a review dated ahead cannot outlive a later erasure.
        """
        start = 0
        for row in np.flatnonzero(events["review_id"].is_null().to_numpy()).tolist():
            if row > start:
                self._process_reviews(events[start:row], {})
            self._process_subject(events.row(row, named=True))
            start = row + 1
        if start < len(events):
            self._process_reviews(events[start:], dict(positions or {}))
        elif positions:
            self._store.commit(Changes(positions=dict(positions)))

    def _process_subject(self, event: dict[str, Any]) -> None:
        (trust if event["type"] == "trust" else erase_user)(self._store, event)

    def _process_reviews(self, events: pl.DataFrame, positions: dict[int, Position]) -> None:
        whole = Batch(events)
        if self._on_batch:
            self._on_batch(whole)
        until_committed(self._store, lambda: self._changes(whole, positions))

    def _changes(self, batch: Batch, positions: dict[int, Position]) -> Changes:
        catalogue, stored_marks, floor = self._store.values([CATALOGUE, MARKS, REVISION_FLOOR])
        marks = Marks(self._store, stored_marks)
        known = batch.time
        if "arrived" in batch.events:
            known = np.minimum(known, batch.events["arrived"].to_numpy())
        if (erased := marks.erased(batch.content["user"], known)).any():
            batch = Batch(batch.events.filter(~erased))
        changes = Changes()
        if len(batch):
            model = self._registry.current(Catalogue.decode(catalogue))
            changes = score_batch(self._store, batch, model, marks, int(floor or 0))
        changes.expected = {MARKS: stored_marks}  # or an erasure might miss these reviews
        changes.positions = positions
        return changes
