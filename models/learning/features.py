"""Signals as one matrix of features, which is what a regression takes."""

from collections.abc import Iterable, Mapping

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.graph.evidence import Evidence
from shillwatch.models.signals import Norms, Signal

INTERCEPT = "intercept"


class Features:
    """`values` has a row for each of `names`, of which the intercept is the last.

    Features are centred on the average review, and are zero where a review lacks the evidence.
    So such a review is taken for an average one.
    """

    def __init__(
        self, signals: Iterable[Signal], evidence: Evidence, norms: Norms, size: int, dtype: type
    ) -> None:
        self.signals = [signal for signal in signals if signal.applies(evidence, norms)]
        self.names = [name for signal in self.signals for name in signal.feature_names]
        self.names.append(INTERCEPT)
        self.values: Array = np.empty((len(self.names), size), dtype)
        self.values[-1] = 1
        self._blocks: list[slice] = []  # the rows of each signal
        self._missing: list[tuple[slice, Array]] = []
        start = 0
        for signal in self.signals:
            features, missing = signal.features(evidence, norms)
            self._blocks.append(block := slice(start, start + len(signal.feature_names)))
            for row, feature in zip(self.values[block], features, strict=True):
                row[:] = feature
            if missing.any():
                self._missing.append((block, np.flatnonzero(missing)))
            start = block.stop

    def means(self, weight: Array) -> dict[str, float]:
        """Of each feature but the intercept, over the reviews that have its evidence."""
        self._clear_missing()
        totals = np.full(len(self.names), weight.sum())
        for block, missing in self._missing:
            totals[block] -= weight[missing].sum()
        means = self.values @ weight / np.maximum(totals, 1e-9)
        return dict(zip(self.names[:-1], means[:-1].tolist(), strict=True))

    def centre(self, centres: Mapping[str, float]) -> None:
        self.values -= np.array([[centres.get(name, 0)] for name in self.names], self.values.dtype)
        self._clear_missing()

    def by_signal(self, weights: Array) -> list[Array]:
        """What each signal adds to the log-odds of each review."""
        return [weights[block] @ self.values[block] for block in self._blocks]

    def _clear_missing(self) -> None:
        for block, missing in self._missing:
            self.values[block, missing] = 0
