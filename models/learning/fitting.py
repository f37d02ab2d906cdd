"""From a sample of evidence and reports to a calibrated scorer, and on from there."""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.graph.evidence import Evidence
from shillwatch.models.learning.calibration import (
    ReportCurve,
    best_threshold,
    estimated_report_rate,
)
from shillwatch.models.learning.features import INTERCEPT, Features
from shillwatch.models.learning.regression import (
    MiniBatch,
    NewtonStep,
    Prior,
    learn_reports,
    sigmoid,
)
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.samples import Sample
from shillwatch.models.learning.scorer import Scorer, day_one_weights
from shillwatch.models.schema.fields import Schema
from shillwatch.models.signals import Norms, Signal, signals_of
from shillwatch.models.signals.attribute import QUANTILE_LEVELS

# How firmly a weight holds to its day-one value: by its feature's variance, and at the least.
_RIDGE, _LEAST_RIDGE = 80, 2
_FEWEST_TO_FIT = 3
# With fewer reports, what a fit knows of its weights is too far from a normal distribution to
# serve as the prior of the next mini-batch.
_FEWEST_TO_GO_ON = 250
# Fitting as if more were reported keeps the best scores apart; calibration then undoes it.
_RATE_MARGIN = 1.4
_DAY_ONE_REVIEWS = 50  # the day-one norms weigh as much as this many reviews
_MOST_FOR_QUANTILES = 20_000


class FitFailed(ArithmeticError):
    """Its weights are not finite."""


def site_norms(reports: Reports, newcomers: Array, evidence: Evidence) -> Norms:
    usual, reviews = Norms(), int(reports.posted.sum()) + _DAY_ONE_REVIEWS
    quantiles = {}
    for (column, name), values in evidence.items():
        if name in ("number_value", "time_before") and len(known := values[~np.isnan(values)]):
            some = known[:: len(known) // _MOST_FOR_QUANTILES + 1]
            quantiles[column] = np.quantile(some, QUANTILE_LEVELS, method="nearest").tolist()
    return Norms(
        report_share=(reports.count + _DAY_ONE_REVIEWS * usual.report_share) / reviews,
        newcomer_share=(int(newcomers.sum()) + _DAY_ONE_REVIEWS * usual.newcomer_share) / reviews,
        quantiles=quantiles,
    )


class Fit:
    """A scorer fitted to a sample, starting from `start` and held towards the day-one weights."""

    def __init__(
        self,
        schema: Schema,
        evidence: Evidence,
        sample: Sample,
        start: Scorer,
        signals: Sequence[Signal] | None = None,
    ) -> None:
        self._sample, self._start = sample, start
        signals = signals_of(schema) if signals is None else signals
        self._features = Features(signals, evidence, start.norms, len(sample.rows), np.float64)
        self._centres = self._features.means(sample.weight)
        self._features.centre(self._centres)
        self._weights = np.array([day_one_weights(schema)[name] for name in self._features.names])
        self._newton: NewtonStep | None = None
        if sample.reported.sum() >= _FEWEST_TO_FIT:
            self._learn(schema)

    def _learn(self, schema: Schema) -> None:
        sample, start, features = self._sample, self._start, self._features
        exposure = sample.exposure(min(1, _RATE_MARGIN * start.report_rate))
        if not start.calibrated:
            share = np.clip(sample.weight @ sample.reported / (sample.weight @ exposure), 1e-4, 0.9)
            intercept = float(np.log(share / (1 - share)))
            start = msgspec.structs.replace(start, weights=start.weights | {INTERCEPT: intercept})
        squares = np.einsum("ij,ij,j->i", features.values, features.values, sample.weight)
        ridge = _RIDGE * squares / sample.weight.sum() + _LEAST_RIDGE
        ridge[-1] = 1e-3  # the intercept is free
        regression = start.new_regression(schema)
        self._newton = learn_reports(
            regression,
            MiniBatch(features.names, features.values, sample.reported, exposure, sample.weight),
            Prior(self._weights, np.diag(ridge)),
        )
        self._weights = _finite(np.array(list(map(regression.weights.get, features.names))))

    def scorer(self) -> Scorer:
        """Uncalibrated."""
        return self._scorer(self._weights, report_rate=self._start.report_rate)

    def calibrated(
        self, reports: Reports, *, known_rate: float = 0, goes_on: bool = False
    ) -> Scorer:
        """The scorer with probabilities corrected for unreported fakes, if reports allow it.

        With `goes_on` it keeps what `learn_on` needs.
        """
        sample = self._sample
        if not self._newton:
            return self.scorer()
        logits = self._newton.held_out_logits(self._weights)
        if not (curve := ReportCurve(logits, sample)).beats_chance():
            return self.scorer()
        rate = reports.audited_rate(known_rate or estimated_report_rate(logits, sample))
        slope, shift = curve.line(rate)
        weights = self._weights * slope
        weights[-1] += shift
        goes_on = goes_on and sample.reported.sum() >= _FEWEST_TO_GO_ON
        return self._scorer(
            weights,
            precision=(self._newton.precision / slope**2).tobytes() if goes_on else b"",
            calibrated=True,
            report_rate=rate,
            threshold=best_threshold(sigmoid(logits * slope + shift), sample.weight + 1e-9),
        )

    def _scorer(self, weights: Array, **calibration: Any) -> Scorer:
        by_name = dict(zip(self._features.names, _finite(weights).tolist(), strict=True))
        return Scorer(
            weights=by_name, centres=self._centres, norms=self._start.norms, **calibration
        )


def _finite(weights: Array) -> Array:
    if not np.isfinite(weights).all():
        raise FitFailed
    return weights


def learn_on(schema: Schema, scorer: Scorer, evidence: Evidence, sample: Sample) -> Scorer:
    """The scorer after one more mini-batch. All that it learned before acts as the prior, so the
    cost depends on the mini-batch alone."""
    names, size = list(scorer.weights), len(sample.rows)
    found = scorer.features(signals_of(schema), evidence, size, np.float64)
    by_name = dict(zip(found.names, found.values, strict=True))
    features = np.array([by_name.get(name, np.zeros(size)) for name in names])
    exposure = sample.exposure(scorer.report_rate)
    precision = np.frombuffer(scorer.precision).reshape(len(names), len(names))
    regression = scorer.new_regression(schema)
    newton = learn_reports(
        regression,
        MiniBatch(names, features, sample.reported, exposure, sample.weight),
        Prior(np.array(list(scorer.weights.values())), precision),
    )
    learned = regression.weights
    return msgspec.structs.replace(
        scorer,
        weights={name: learned[name] for name in names},
        precision=newton.precision.tobytes(),
    )
