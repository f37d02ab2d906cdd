"""From held-out scores and reports to probabilities of being fake.

Unreported does not mean genuine. A review is reported with the chance `rate * P(fake)`, so the
report rate has to be estimated before a score can be read as a probability (Elkan and Noto).
"""

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.samples import Sample

FEWEST_REPORTS = 20
LOWEST_RATE, HIGHEST_RATE = 0.05, 0.95
_BINS_A_LOGIT = 20
_ABOVE_CHANCE = 4  # standard deviations
# The ceiling's weight in a geometric mean of the two estimates of the report rate. It was chosen
# on the public data sets and on simulated ones.
_CEILING_WEIGHT = 1 / 3


class ReportCurve:
    """The share of reviews that were reported, by score, from the best score down.

    `say` is how much each review counts, beyond its weight in the sample.
    """

    def __init__(self, logits: Array, sample: Sample, say: Array | float = 1.0) -> None:
        top = logits.max()
        bins = np.rint((top - logits) * _BINS_A_LOGIT).astype(int)
        counted = say * (sample.reported & ~sample.prompted)
        self._reports = np.bincount(bins, counted)
        self._hits = np.bincount(bins, sample.weight * counted)
        self._tries = np.bincount(bins, say * sample.weight * np.maximum(sample.maturity, 1e-6))
        self._logits = top - np.arange(len(self._hits)) / _BINS_A_LOGIT

    def beats_chance(self) -> bool:
        """Whether reports rank clearly high. Random ones would give an absurdly low rate."""
        count = self._reports.sum()
        if count < FEWEST_REPORTS:
            return False
        place = (self._tries.cumsum() - self._tries / 2) / self._tries.sum()
        return (0.5 - np.average(place, weights=self._hits)) * np.sqrt(12 * count) >= _ABOVE_CHANCE

    def report_rate(self) -> float:
        """Two estimates that err in opposite ways.

        The share of reports among the best-scored reviews is too low when some of those are
        genuine. The ceiling of a logistic curve through all shares runs high when the curve has
        not levelled off, and is the better one when it has.
        """
        reports = self._reports.cumsum()
        share = self._hits.cumsum() / self._tries.cumsum()
        lower_bound = share * (1 - 3 / np.sqrt(np.maximum(reports, 10)))
        top = share[np.argmax(lower_bound * (reports >= min(30, reports[-1] / 3)))]
        top = float(np.clip(top, LOWEST_RATE, HIGHEST_RATE))
        ceiling = self._fit(top, firmness=1)[2]
        between = top ** (1 - _CEILING_WEIGHT) * ceiling**_CEILING_WEIGHT
        return float(np.clip(min(ceiling, between), LOWEST_RATE, HIGHEST_RATE))

    def line(self, rate: float) -> tuple[float, float]:
        """The slope and shift that turn the scores into log-odds of being fake."""
        return self._fit(rate, firmness=1e6)[:2]

    def _fit(self, rate: float, firmness: float) -> tuple[float, float, float]:
        """Fisher scoring of `rate * sigmoid(slope * score + shift)`, held near where it starts."""
        start = np.array([1, 0, np.log(rate / (1 - rate))])
        ridge, fitted = np.array([10, 0.1, firmness]), start.copy()
        for _ in range(25):
            fake, rate = sigmoid(fitted[0] * self._logits + fitted[1]), float(sigmoid(fitted[2]))
            chance = rate * fake
            slopes = np.stack([(1 - fake) * self._logits, 1 - fake, np.full(len(fake), 1 - rate)])
            gradient = slopes @ ((self._tries * chance - self._hits) / (1 - chance))
            hessian = (slopes * (self._tries * chance / (1 - chance))) @ slopes.T
            step = np.linalg.solve(hessian + np.diag(ridge), gradient + ridge * (fitted - start))
            fitted -= step / max(1, 2 * np.abs(step).max())
            if np.abs(step).max() < 1e-3:
                break
        return float(fitted[0]), float(fitted[1]), float(sigmoid(fitted[2]))


def estimated_report_rate(logits: Array, sample: Sample) -> float:
    """When the filter has become quicker than it was, a young review's report would count against
    next to no exposure. So the youngest have less of a say."""
    return ReportCurve(logits, sample, np.maximum(sample.maturity_by_age, 1e-3)).report_rate()


def best_threshold(chances: Array, weight: Array) -> float:
    """The threshold with the best expected F1, if the chances are right.

    >>> best_threshold(np.array([0.9, 0.4, 0.01, 0.01]), np.ones(4))
    0.4
    """
    if not len(chances):
        return 0.5
    order = np.argsort(-chances)
    found = (chances * weight)[order].cumsum()
    f1 = 2 * found / (weight[order].cumsum() + found[-1])
    return float(np.clip(chances[order[f1.argmax()]], 0.1, 0.5))
