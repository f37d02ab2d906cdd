"""From what a sweep has found to each review's score and reasons."""

import numpy as np
from scipy.special import logit

from shillwatch.models.arrays import Array
from shillwatch.models.graph.evidence import REVIEW, subset
from shillwatch.models.learning.blind_spots import mixed_chance
from shillwatch.models.learning.calibration import best_threshold
from shillwatch.models.learning.judging import CIRCUMSTANTIAL_FROM, judge
from shillwatch.models.learning.reasons import led_by
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports
from shillwatch.models.signals.review import COORDINATED
from shillwatch.models.survey.run import Survey
from shillwatch.models.sweep.collective import Inference
from shillwatch.models.sweep.groundwork import Groundwork

_JUDGED_AT_ONCE = 16_384
_MOST_FOR_THRESHOLD = 50_000
_ORDERING = 0.1  # of the room above a coordinated review's least score, for the model to fill


class Scoring:
    """`reports` are within the kinds and campaigns that the filter watches."""

    def __init__(
        self, ground: Groundwork, found: Survey, inference: Inference, reports: Reports
    ) -> None:
        self._schema, self._least = ground.graph.schema, ground.least_scores
        self._inference, self._watched = inference, found.groups
        scorer = inference.scorers.review
        rate = scorer.report_rate * scorer.calibrated * (1 - found.spots.hedge)
        self._exposure = np.float32(rate) * reports.maturity

        fake, unaided = sigmoid(inference.logits), sigmoid(inference.unaided_logits)
        self._by_model = mixed_chance(fake, unaided, self._watched, self._exposure)
        # Only high scores depend on their reasons, which take long to find.
        high = np.flatnonzero(self._by_model > CIRCUMSTANTIAL_FROM)
        for start in range(0, len(high), _JUDGED_AT_ONCE):
            rows = high[start : start + _JUDGED_AT_ONCE]
            self._by_model[rows] = self._judged(rows)[0]

    def best_threshold(self, rows: Array) -> float:
        some = rows[:: len(rows) // _MOST_FOR_THRESHOLD + 1]
        return best_threshold(np.maximum(self._by_model, self._least)[some], np.ones(len(some)))

    def scores(self, rows: Array | slice = slice(None)) -> Array:
        """As if no review had a label of its own. A coordinated review is always flagged."""
        by_model, least = self._by_model[rows], self._least[rows]
        floor = np.maximum(least, np.float32(self._inference.scorers.review.threshold)) * (
            least > 0
        )
        return np.maximum(by_model, floor + (1 - floor) * by_model * _ORDERING)

    def reasons(self, rows: Array) -> Array:
        reasons, together = self._judged(rows)[1], self._least[rows] > 0
        if len(rows := rows[together]):
            before, after = logit(np.clip([self._by_model[rows], self.scores(rows)], 1e-4, 0.9999))
            others = self._inference.evidence[REVIEW, "coordinated_with"][rows]
            reasons[together] = led_by(reasons[together], COORDINATED, after - before, others)
        return reasons

    def _judged(self, rows: Array) -> tuple[Array, Array]:
        scorers = self._inference.scorers
        return judge(
            self._schema,
            scorers.review,
            scorers.unaided,
            evidence=subset(self._inference.evidence, rows),
            watched=self._watched[rows],
            exposure=self._exposure[rows],
        )
