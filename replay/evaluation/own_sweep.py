"""The detector's own sweep, as one more method."""

import numpy as np

from shillwatch.models.graph.clock import last_time
from shillwatch.models.learning.calibration import best_threshold
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports
from shillwatch.models.published import Prediction, Task
from shillwatch.models.state.rows import FAKE, copy_rows
from shillwatch.models.sweep.run import AlertPolicy, Sweep, run_sweep
from shillwatch.models.text.learner import TextLearner
from shillwatch.replay.evaluation.corpus import Corpus


class OwnSweep:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._text = TextLearner(corpus.store, 3 * len(corpus.reviews))  # every text

    def __call__(self, task: Task) -> Prediction:
        sweep = self._sweep(task)
        if task.training.all():
            return Prediction(sweep.scores, sweep.flagged)
        # No report could have come for a test review, so the lack of one says nothing.
        chances = sigmoid(sweep.inference.logits)
        tested = chances[~task.training]
        return Prediction(chances, chances >= best_threshold(tested, np.ones(len(tested))))

    def _sweep(self, task: Task) -> Sweep:
        reviews = copy_rows(self._corpus.reviews)
        reviews["filter"][task.positive] = FAKE
        reviews["reported_time"] = reviews["time"]
        reports = Reports(reviews, last_time(reviews["time"]))
        reports.maturity = task.training.astype(np.float32)
        subjects = self._corpus.store.tables["subjects"].all
        return run_sweep(self._corpus.store.schema, reports, subjects, self._text, AlertPolicy())
