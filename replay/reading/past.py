"""What a resumed run knows of the events before it, so that undated ones can follow them."""

import numpy as np
import polars as pl

from shillwatch.models.schema.ids import review_keys
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import State


class Past:
    def __init__(self, store: MemoryStore | None = None) -> None:
        self._store = store or MemoryStore()

    @property
    def latest(self) -> float:
        """The time of the latest event that left a trace, or 0."""
        reviews, subjects = (self._store.tables[name].all for name in ("reviews", "subjects"))
        times = [reviews[name] for name in ("edited", "filter_time", "analyst_time")]
        return max(float(each.max(initial=0)) for each in (*times, subjects["decided"]))

    def written(self, review_ids: pl.Series) -> pl.Series:
        """When each review was written; null if it is not known."""
        rows = self._store.rows("reviews", review_keys(review_ids))
        return pl.Series(np.where(rows["state"] == State.POSTED, rows["time"], np.nan)).fill_nan(
            None
        )
