"""A fitted logistic regression over the signals, as plain data, and the reasons that it gives."""

from collections.abc import Iterable

import msgspec
import numpy as np

from shillwatch.models.graph.evidence import Evidence
from shillwatch.models.signals import DEFAULT_NORMS, SIGNALS, Signal
from shillwatch.models.state.rows import REASON, REASONS_KEPT, Array

DAY_ONE_INTERCEPT = -4.5
_WEAKEST_REASON = 0.1


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def unreported_chance(fake: Array, exposure: Array) -> Array:
    """The chance of being fake, given no report where a fake gets one with chance `exposure`."""
    return fake * (1 - exposure) / np.maximum(1 - fake * exposure, 1e-6)


class Weights(msgspec.Struct):
    """One signal's part of a regression. Without its evidence a signal adds nothing."""

    slopes: list[float]
    centres: list[float]  # the features of an average review


class Scorer(msgspec.Struct):
    weights: dict[str, Weights] = {}  # a signal that is not here has its prior weights
    intercept: float = DAY_ONE_INTERCEPT
    norms: dict[str, float] = msgspec.field(default_factory=DEFAULT_NORMS.copy)
    calibrated: bool = False
    report_rate: float = 0.5  # the share of fakes that get reported
    threshold: float = 0.5  # for `flagged`

    def weights_of(self, signal: Signal) -> Weights:
        found = self.weights.get(signal.name)
        if found and len(found.slopes) == len(signal.prior):
            return found
        return Weights(list(signal.prior), [0.0] * len(signal.prior))

    def parts(
        self, evidence: Evidence, signals: Iterable[Signal] = SIGNALS.values()
    ) -> dict[int, Array]:
        """What each signal adds to the log-odds. Elementwise, so batch size cannot change it."""
        parts = {}
        for signal in signals:
            if signal.applies(evidence):
                weights = self.weights_of(signal)
                features, missing = signal.features(evidence, self.norms)
                centre = sum(map(float.__mul__, map(float, weights.slopes), weights.centres))
                part = np.full(len(missing), -centre, np.float32)
                for slope, feature in zip(weights.slopes, features, strict=True):
                    part += np.float32(slope) * feature
                part[missing] = 0
                parts[signal.number] = part
        return parts

    def logits(self, parts: dict[int, Array], size: int) -> Array:
        return sum(parts.values(), np.full(size, self.intercept, np.float32))


def strongest_reasons(parts: dict[int, Array], evidence: Evidence, size: int) -> Array:
    """For each review, the few signals that speak most against it."""
    reasons = np.zeros((size, REASONS_KEPT), REASON)
    if not parts:
        return reasons
    signals = [SIGNALS[number] for number in parts]
    # The weight and the signal's place in one integer, so that a maximum finds both.
    ranks = np.zeros((len(signals), size), np.int32)
    shown = np.zeros((len(signals), 2, size), np.float32)
    for place, signal in enumerate(signals):
        values = [evidence[name] for name in signal.shows]
        shown[place, : len(values)] = values or 0
        worth = parts[signal.number] >= _WEAKEST_REASON
        if signal.telling:
            worth &= signal.telling(*values)
        ranks[place] = ((parts[signal.number] * 100).astype(np.int32) << 8 | place) * worth
    numbers, columns = np.array(list(parts)), np.arange(size)
    for kept in reasons.T:
        best = ranks.max(axis=0)
        place = best & 255
        ranks[place, columns] = 0
        kept["code"] = numbers[place] * (best > 0)
        kept["weight"] = (best >> 8) / 100
        kept["values"] = np.where((best > 0)[:, None], shown[place, :, columns], 0)
    return reasons
