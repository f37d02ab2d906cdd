"""A logistic regression over the signals: as it is stored, and as the River model that scores."""

from collections.abc import Iterable
from functools import cache, cached_property

import msgspec
import numpy as np
from river.linear_model import LogisticRegression

from shillwatch.models.arrays import Array
from shillwatch.models.graph.evidence import Evidence, subset
from shillwatch.models.learning.features import INTERCEPT, Features
from shillwatch.models.learning.reasons import strongest_reasons
from shillwatch.models.learning.regression import chances_of, regression_with
from shillwatch.models.schema.fields import Schema
from shillwatch.models.signals import Norms, Signal, signals_of

DAY_ONE_INTERCEPT = -4.5
_ROWS_AT_ONCE = 16_384  # so that the features stay in the processor's cache


@cache
def day_one_weights(schema: Schema) -> dict[str, float]:
    return {
        name: float(weight)
        for signal in signals_of(schema)
        for name, weight in zip(signal.feature_names, signal.definition.prior, strict=True)
    } | {INTERCEPT: DAY_ONE_INTERCEPT}


class Scorer(msgspec.Struct, dict=True):
    weights: dict[str, float] = {}  # by feature. One that is not here has its day-one weight
    centres: dict[str, float] = {}  # the features of an average review
    # How sure `weights` are, as a square matrix of 64-bit floats in their order. Learning can go
    # on from where the scorer stands only with this.
    precision: bytes = b""
    norms: Norms = msgspec.field(default_factory=Norms)
    calibrated: bool = False
    report_rate: float = 0.5  # the share of fakes that get reported
    threshold: float = 0.5  # for `flagged`

    @property
    def intercept(self) -> float:
        return self.weights.get(INTERCEPT, DAY_ONE_INTERCEPT)

    def new_regression(self, schema: Schema) -> LogisticRegression:
        """A River model with these weights, which the caller may teach."""
        return regression_with(self._weights_by_name(schema))

    def regression(self, schema: Schema) -> LogisticRegression:
        """The River model that scores."""
        if schema not in self._regressions:
            self._regressions[schema] = self.new_regression(schema)
        return self._regressions[schema]

    def hedged(self, schema: Schema, share: float) -> "Scorer":
        """With weights moved by `share` of the way to those that it would have without reports."""
        if not share:
            return self
        # Day one knows nothing of a site's attributes, so those keep what they have learned.
        goals = {
            name: 0 if signal.needs_reports else day_one_weights(schema)[name]
            for signal in signals_of(schema)
            if signal.field.is_link
            for name in signal.feature_names
        }
        if not self.calibrated:  # then the reports say nothing of how many fakes there are
            goals[INTERCEPT] = DAY_ONE_INTERCEPT
        weights = {
            name: weight + share * (goals.get(name, weight) - weight)
            for name, weight in self.weights.items()
        }
        return msgspec.structs.replace(self, weights=weights)

    def predict(
        self, schema: Schema, signals: Iterable[Signal], evidence: Evidence, size: int
    ) -> tuple[Array, Array]:
        """Each review's chance of being fake, and the reasons for it."""
        features = self.features(signals, evidence, size, np.float64)
        chances = chances_of(self.regression(schema), features.values, features.names)
        parts = features.by_signal(self._weights_of(schema, features))
        reasons = strongest_reasons(features.signals, parts, evidence, size)
        return chances.astype(np.float32), reasons

    def log_odds(
        self, schema: Schema, signals: Iterable[Signal], evidence: Evidence, size: int
    ) -> Array:
        return self.intercept + self.log_odds_from(schema, signals, evidence, size)

    def log_odds_from(
        self, schema: Schema, signals: Iterable[Signal], evidence: Evidence, size: int
    ) -> Array:
        """What some of the signals add to each review's log-odds."""
        total = np.zeros(size, np.float32)
        for start in range(0, size, _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            features = self.features(signals, subset(evidence, rows), len(total[rows]), np.float32)
            total[rows] = self._weights_of(schema, features)[:-1] @ features.values[:-1]
        return total

    def features(
        self, signals: Iterable[Signal], evidence: Evidence, size: int, dtype: type
    ) -> Features:
        features = Features(signals, evidence, self.norms, size, dtype)
        features.centre(self.centres)
        return features

    def _weights_of(self, schema: Schema, features: Features) -> Array:
        weights = self._weights_by_name(schema)
        return np.array([weights[name] for name in features.names], features.values.dtype)

    def _weights_by_name(self, schema: Schema) -> dict[str, float]:
        return day_one_weights(schema) | self.weights

    @cached_property
    def _regressions(self) -> dict[Schema, LogisticRegression]:
        return {}
