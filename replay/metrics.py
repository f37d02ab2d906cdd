"""How well scores and flags match known labels. A figure that is undefined is None, never NaN."""

from dataclasses import dataclass

import numpy as np
from sklearn.metrics import average_precision_score, roc_auc_score


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


class Ranking:
    """Scores against labels.

    >>> ranking = Ranking(np.array([False, True, False, True]), np.array([0.1, 0.4, 0.5, 0.8]))
    >>> ranking.auc(), round(ranking.average_precision(), 3)
    (0.75, 0.833)
    """

    def __init__(self, fake: np.ndarray, scores: np.ndarray) -> None:
        fake = np.asarray(fake, bool)
        self._fake, self._scores = fake, scores
        self._fakes = np.sort(scores[fake])
        self._others = np.sort(scores[~fake])
        self.has_both_classes = bool(len(self._fakes) and len(self._others))

    def auc(self) -> float | None:
        """The chance that a fake outscores another review."""
        return float(roc_auc_score(self._fake, self._scores)) if self.has_both_classes else None

    def average_precision(self) -> float | None:
        """The mean of the precisions at which the fakes are found."""
        if not self.has_both_classes:
            return None
        return float(average_precision_score(self._fake, self._scores))

    def precision_recall(self, points: int = 100) -> list[tuple[float, float]]:
        """Up to `points` pairs of (recall, precision), in even steps of recall."""
        if not self.has_both_classes:
            return []
        ranks = np.arange(points) * len(self._fakes) // points
        found, wrong = self._at_least(np.unique(self._fakes[ranks])[::-1])
        recall, precision = found / len(self._fakes), found / (found + wrong)
        return list(zip(recall.tolist(), precision.tolist(), strict=True))

    def top(self, counts: list[int]) -> list[tuple[float, float]]:
        """For each count of top scores: the lowest of them, and the fakes among them.

        A tie across the cut gives its fakes pro rata, as breaking it at random would.
        """
        wanted = np.array(counts, int)
        lowest = np.sort(np.append(self._fakes, self._others))[-wanted]
        found_above, wrong_above = self._at_least(np.nextafter(lowest, np.inf))
        found, wrong = self._at_least(lowest)
        above = found_above + wrong_above
        fakes = found_above + (found - found_above) * (wanted - above) / (found + wrong - above)
        return list(zip(lowest.tolist(), fakes.tolist(), strict=True))

    def _at_least(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (
            len(self._fakes) - np.searchsorted(self._fakes, thresholds),
            len(self._others) - np.searchsorted(self._others, thresholds),
        )


@dataclass(frozen=True)
class FlagQuality:
    precision: float | None
    recall: float | None
    f1: float | None
    accuracy: float | None


def flag_quality(fake: np.ndarray, flagged: np.ndarray) -> FlagQuality:
    """
    >>> flag_quality(np.array([True, True, False, False]), np.array([True, False, False, False]))
    FlagQuality(precision=1.0, recall=0.5, f1=0.6666666666666666, accuracy=0.75)
    """
    found, fakes, flags = (int(np.count_nonzero(mask)) for mask in (fake & flagged, fake, flagged))
    return FlagQuality(
        precision=ratio(found, flags),
        recall=ratio(found, fakes),
        f1=ratio(2 * found, fakes + flags),
        accuracy=ratio(len(fake) - fakes - flags + 2 * found, len(fake)),
    )


@dataclass(frozen=True)
class CalibrationBin:
    reviews: int
    mean_score: float
    fake_share: float


def score_bins(scores: np.ndarray, bins: int) -> np.ndarray:
    """The number of each score's bin, among equal bins from 0 to 1."""
    return (scores * bins).astype(int).clip(0, bins - 1)


def calibration(fake: np.ndarray, scores: np.ndarray, bins: int = 10) -> list[CalibrationBin]:
    """What the scores promise against what is so, in each bin that has reviews."""
    place = score_bins(scores, bins)
    totals = (np.bincount(place, weights, bins).tolist() for weights in (None, scores, fake))
    return [
        CalibrationBin(count, promised / count, found / count)
        for count, promised, found in zip(*totals, strict=True)
        if count
    ]
