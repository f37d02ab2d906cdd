"""The detector: a frame of events in, one atomic commit out. Replay and the service share it."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import polars as pl

from shillwatch.models.alerts.verdicts import REVISION_FLOOR
from shillwatch.models.arrays import Rows
from shillwatch.models.arrival.batch import Batch
from shillwatch.models.arrival.changes import batch_changes
from shillwatch.models.arrival.erasure import Keeper, erase_user
from shillwatch.models.arrival.trust import trust_changes
from shillwatch.models.learning.model import CATALOGUE, Catalogue, Registry
from shillwatch.models.state.register import REGISTER, Register
from shillwatch.models.state.rows import put_rows
from shillwatch.models.state.store import Changes, Position, Store, until_committed


class Detector:
    """Holds nothing but a copy of the current model, so any number can share a store.

    `on_commit` is told of each batch of reviews and labels, and of what it changed. `on_erasure`
    is given each tombstone before anything is removed, to keep it beyond the store.
    """

    def __init__(
        self,
        store: Store,
        on_commit: Callable[[Batch, Changes], None] | None = None,
        on_erasure: Keeper | None = None,
    ) -> None:
        self._store = store
        self._registry = Registry(store)
        self._on_commit, self._on_erasure = on_commit, on_erasure

    def process(
        self, events: pl.DataFrame, positions: Mapping[int, Position] | None = None
    ) -> None:
        """Apply a frame of events (see schema/frames.py) in order. A repeat does nothing.

        `positions` are stored with the last of the events.
        """
        start = 0
        for row in np.flatnonzero(events["review_id"].is_null().to_numpy()).tolist():
            if row > start:
                self._process_reviews(events[start:row], {})
            if events["type"][row] == "trust":
                until_committed(self._store, partial(trust_changes, self._store, events[row]))
            else:
                erase_user(self._store, events[row], self._on_erasure)
            start = row + 1
        if start < len(events):
            self._process_reviews(events[start:], dict(positions or {}))
        elif positions:
            self._store.commit(Changes(positions=dict(positions)))

    def preview(self, events: pl.DataFrame) -> Rows:
        """For each event, its review's row as all of them would leave it. Nothing is stored.

        Each event must name a review.
        """
        batch = Batch(self._store.schema, events)
        rows = self._store.rows("reviews", batch.reviews.keys)
        if (written := self._changes(batch, {}).rows.get("reviews")) is not None:
            put_rows(rows, batch.reviews.keys.searchsorted(written["key"]), written)
        return rows.take(batch.reviews.member)

    def propose(self, events: pl.DataFrame) -> Changes:
        """The commit for one trust, or for events that each name a review. It is not made."""
        if events["type"][0] == "trust":
            return trust_changes(self._store, events)
        return self._changes(Batch(self._store.schema, events), {})

    def _process_reviews(self, events: pl.DataFrame, positions: dict[int, Position]) -> None:
        batch = Batch(self._store.schema, events)
        changes = until_committed(self._store, lambda: self._changes(batch, positions))
        if self._on_commit:
            self._on_commit(batch, changes)

    def _changes(self, batch: Batch, positions: dict[int, Position]) -> Changes:
        store = self._store
        if batch.schema != store.schema:  # it changed between two attempts
            batch = Batch(store.schema, batch.events)
        stored, (catalogue, register, floor) = store.reviews_and_values(
            batch.reviews.keys, [CATALOGUE, REGISTER, REVISION_FLOOR]
        )
        model = self._registry.current(Catalogue.decode(catalogue))
        changes = batch_changes(
            store, batch, stored, model, Register.decode(register), int(floor or 0)
        )
        changes.expected = {REGISTER: register}  # or an erasure might miss these reviews
        changes.positions = positions
        return changes
