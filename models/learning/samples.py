"""Examples to learn from: a bounded draw of reviews, in which labelled ones are favoured."""

from dataclasses import dataclass

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.schema.hashing import uniform
from shillwatch.models.state.rows import FAKE, GENUINE, labels_of

_LEAST_MATURITY = 0.05  # a review that was reported early shows that a report could have come


@dataclass(frozen=True)
class Sample:
    rows: Array
    reported: Array
    cleared: Array  # so that for once, no report does mean genuine
    maturity: Array
    weight: Array
    prompted: Array  # found by our own flag or an audit, which tells nothing of the report rate
    maturity_by_age: Array | float = 1.0  # whether or not the filter watches it

    def exposure(self, report_rate: float) -> Array:
        """The chance that each review would have been reported by now if it were fake."""
        return np.where(self.cleared, 1, report_rate * self.maturity)


def draw_sample(reviews: Rows, labels: Array, maturity: Array, worth: Array, size: int) -> Sample:
    """About `size` examples, the same for the same reviews. Weights make up for the draw, so that
    each review counts by its `worth`."""
    labelled = labels != 0
    need = worth * np.where(labelled, 1, np.maximum(maturity, _LEAST_MATURITY))
    chance = np.zeros(len(need), np.float32)
    labelled_room = min(size // 3, int((labelled & (need > 0)).sum()))
    for part, room in ((labelled, labelled_room), (~labelled, size - labelled_room)):
        needs = need[part]
        all_fit = np.count_nonzero(needs) <= room
        chance[part] = needs > 0 if all_fit else np.minimum(needs * room / needs.sum(), 1)
    rows = np.flatnonzero(uniform(reviews["key"], 1) < chance)
    weight, reported = worth[rows] / chance[rows], labels[rows] == FAKE
    if reported.any():  # so that a report weighs 1, whatever share was drawn
        weight /= weight[reported].mean()
    return Sample(
        rows=rows,
        reported=reported,
        cleared=labels[rows] == GENUINE,
        maturity=np.maximum(maturity[rows], _LEAST_MATURITY * reported),
        weight=weight.astype(float),
        prompted=(reviews["prompted"][rows] | reviews["audited"][rows])
        & (reviews["filter"][rows] != FAKE),
    )


def draw_matured(reviews: Rows, watched: Array, size: int) -> Sample:
    """From reviews that are all old enough to have been reported."""
    ones = np.ones(len(reviews), np.float32)
    return draw_sample(reviews, labels_of(reviews), maturity=watched, worth=ones, size=size)
