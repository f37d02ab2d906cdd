"""The reviews whose labels are still maturing, and the mini-batches that they make when done."""

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.learning.model import Model
from shillwatch.models.state.rows import FAKE, are_evidence, labels_of
from shillwatch.models.state.store import Store


def matures_at(reviews: Rows, model: Model) -> Array:
    """When each review has something to teach: once a report would most likely have come, and
    again if a label comes later than that."""
    labelled = np.where(
        labels_of(reviews) == FAKE, reviews["reported_time"], reviews["analyst_time"]
    )
    return np.maximum(reviews["time"] + model.report_delay, labelled)


class Maturing:
    """Holds only the reviews that the model has not learned from, however large the store is."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.clear()

    def __len__(self) -> int:
        return sum(map(len, self._keys))

    def clear(self) -> None:
        self._keys, self._times = [np.zeros(0, np.uint64)], [np.zeros(0)]

    def add(self, reviews: Rows, model: Model) -> None:
        times = matures_at(reviews, model)
        unlearned = times > model.learned_until
        self._keys.append(reviews["key"][unlearned])
        self._times.append(times[unlearned])

    def take(self, model: Model, now: float) -> tuple[Rows, float]:
        """The reviews that have matured by `now`, and the time that they reach to.

        They end with a reported one. Otherwise a filter that has gone silent would teach that
        nothing is fake any more.
        """
        keys, times = np.concatenate(self._keys), np.concatenate(self._times)
        reviews = self._store.rows("reviews", np.unique(keys[times <= now]))
        matured = matures_at(reviews, model)
        due = are_evidence(reviews) & (matured > model.learned_until) & (matured <= now)
        until = float(matured[due & (labels_of(reviews) == FAKE)].max(initial=model.learned_until))
        self._keys, self._times = [keys[times > until]], [times[times > until]]
        return reviews.compress(due & (matured <= until)), until
