"""From a sample of evidence and reports to a calibrated scorer."""

from collections.abc import Sequence

import msgspec
import numpy as np

from shillwatch.models.graph.evidence import Evidence
from shillwatch.models.learning.calibration import ReportCurve, best_threshold
from shillwatch.models.learning.regression import Regression
from shillwatch.models.learning.reports import Reports, Sample
from shillwatch.models.learning.scorer import (
    DAY_ONE_INTERCEPT,
    Scorer,
    Weights,
    sigmoid,
    unreported_chance,
)
from shillwatch.models.signals import DEFAULT_NORMS, SIGNALS, Signal
from shillwatch.models.state.rows import Array

_RIDGE = 80  # how firmly a feature of unit spread holds to its prior weight
_FIRM = 2  # the same for a rare feature, which has next to no spread
_FEWEST_TO_FIT = 3
# Fitting as if more were reported keeps the best scores apart; calibration then undoes it.
_RATE_MARGIN = 1.4


def site_norms(reports: Reports, newcomers: Array) -> dict[str, float]:
    reviews = int(reports.posted.sum())
    counts = {"report_share": reports.count, "newcomer_share": int(newcomers.sum())}
    return {
        name: (counts[name] + 50 * usual) / (reviews + 50) for name, usual in DEFAULT_NORMS.items()
    }


class Fit:
    """A scorer fitted to a sample, starting from `start` and held towards the prior weights."""

    def __init__(
        self,
        evidence: Evidence,
        sample: Sample,
        start: Scorer,
        signals: Sequence[Signal] = tuple(SIGNALS.values()),
    ) -> None:
        self.sample, self._start = sample, start
        self._signals = [signal for signal in signals if signal.applies(evidence)]
        self._build_features(evidence)
        prior = [weight for signal in self._signals for weight in signal.prior]
        self._weights = np.array([*prior, DAY_ONE_INTERCEPT])
        self._regression: Regression | None = None
        if sample.reported.sum() >= _FEWEST_TO_FIT:
            self._learn()

    def _build_features(self, evidence: Evidence) -> None:
        weight = self.sample.weight / max(self.sample.weight.sum(), 1e-9)
        columns = np.ones((sum(len(signal.prior) for signal in self._signals) + 1, len(weight)))
        self._centres = np.zeros(len(columns))
        start = 0
        for signal in self._signals:
            features, missing = signal.features(evidence, self._start.norms)
            block = columns[start : start + len(features)]
            for column, feature in zip(block, features, strict=True):
                column[:] = feature
            absent = np.flatnonzero(missing)
            block[:, absent] = 0
            centres = block @ weight / max(1 - weight[absent].sum(), 1e-9)
            block -= centres[:, None]
            block[:, absent] = 0
            self._centres[start : start + len(features)] = centres
            start += len(features)
        self._features = columns.T
        self._spread = np.einsum("ij,ij,j->i", columns, columns, weight)

    def _learn(self) -> None:
        sample, start = self.sample, self._start
        slopes = [slope for signal in self._signals for slope in start.weights_of(signal).slopes]
        exposure = sample.exposure(min(1, _RATE_MARGIN * start.report_rate))
        share = np.clip(sample.weight @ sample.reported / (sample.weight @ exposure), 1e-4, 0.9)
        ridge = _RIDGE * self._spread + _FIRM
        ridge[-1] = 1e-3
        intercept = start.intercept if start.calibrated else np.log(share / (1 - share))
        self._regression = Regression(
            *(self._features, sample.reported, exposure, sample.weight),
            start=np.array([*slopes, intercept]),
            prior=self._weights,
            ridge=ridge,
            steps=8,
        )
        self._weights = self._regression.weights

    def scorer(self) -> Scorer:
        return self._as_scorer(self._weights)

    def calibrated(self, reports: Reports, *, known_rate: float = 0, hindsight: bool) -> Scorer:
        """The scorer with probabilities corrected for unreported fakes, if reports allow it.

        The threshold is for the score after no report came, in hindsight, or for that on arrival.
        """
        sample = self.sample
        logits = self._regression.held_out_logits() if self._regression else None
        if logits is None or not (curve := ReportCurve(logits, sample)).beats_chance():
            return msgspec.structs.replace(self.scorer(), calibrated=False, threshold=0.5)
        rate = reports.audited_rate(known_rate or curve.report_rate())
        slope, shift = curve.line(rate)
        weights = self._weights * slope
        weights[-1] += shift
        chances, weight = sigmoid(logits * slope + shift), sample.weight
        if hindsight:
            chances, weight = (
                unreported_chance(chances, sample.exposure(rate)),
                weight * ~sample.reported,
            )
        threshold = best_threshold(chances, weight + 1e-9)
        scorer = self._as_scorer(weights)
        return msgspec.structs.replace(
            scorer, calibrated=True, report_rate=rate, threshold=threshold
        )

    def _as_scorer(self, weights: Array) -> Scorer:
        by_signal, start = {}, 0
        for signal in self._signals:
            block = slice(start, start + len(signal.prior))
            by_signal[signal.name] = Weights(weights[block].tolist(), self._centres[block].tolist())
            start = block.stop
        return msgspec.structs.replace(self._start, weights=by_signal, intercept=float(weights[-1]))
