"""The figures of one method in one trial."""

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.replay.metrics import Ranking, flag_quality

GRADES = {
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "accuracy": "Accuracy",
    "auc": "AUC",
    "ap": "AP",
    "best_f1": "Best F1",
}


def grade(fake: Array, scores: Array, flagged: Array) -> dict[str, float | None]:
    """Flagging nothing counts as 0, so that no mean skips a failure. A ranking of one class has
    no grade. `best_f1` is at the threshold that is best in hindsight.

    >>> grades = grade(np.array([True, False]), np.array([0.4, 0.1]), np.array([False, False]))
    >>> grades["precision"], grades["f1"], grades["best_f1"]
    (0.0, 0.0, 1.0)
    """
    flags, ranking = flag_quality(fake, flagged), Ranking(fake, scores)
    curve = ranking.precision_recall(points=int(np.count_nonzero(fake)))
    return {
        "f1": flags.f1 or 0.0,
        "precision": flags.precision or 0.0,
        "recall": flags.recall or 0.0,
        "accuracy": flags.accuracy,
        "auc": ranking.auc(),
        "ap": ranking.average_precision(),
        "best_f1": max(
            (2 / (1 / recall + 1 / precision) for recall, precision in curve), default=None
        ),
    }
