"""When a verdict gets a new revision, and when an alert is raised, updated or retracted."""

from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.schema.messages import Stage
from shillwatch.models.state.rows import FAKE, STAGES, State, Status, is_open, labels_of, put_rows
from shillwatch.models.state.store import Store

_NOTICEABLE = 0.02
# A stored value. Set by a restore, above any revision that may have been published since.
REVISION_FLOOR = "revision_floor"


class Opinion(NamedTuple):
    """What a model says of some reviews, whatever their own labels."""

    scores: Array
    reasons: Array
    ruled: Array  # a rule raises an alert, whatever the score
    threshold: float
    alert_threshold: float
    calibrated: bool
    model_version: int

    def of(self, places: Array) -> "Opinion":
        reasons = self.reasons.take(places, axis=0)
        return self._replace(scores=self.scores[places], reasons=reasons, ruled=self.ruled[places])


def has_moved(score: Array, before: Array) -> Array:
    """Whether a score differs by enough to be announced."""
    return np.abs(score - before) > _NOTICEABLE


class Standing(NamedTuple):
    """The parts of some verdicts whose change is worth a new revision."""

    score: Array
    flagged: Array
    alerted: Array

    def differs_from(self, before: "Standing") -> Array:
        crossed = (self.flagged != before.flagged) | (self.alerted != before.alerted)
        return crossed | has_moved(self.score, before.score)


def adopt(reviews: Rows, rows: Array, opinion: Opinion) -> None:
    verdicts = reviews["verdict"]
    verdicts["model_score"][rows] = opinion.scores
    verdicts["model_flagged"][rows] = opinion.scores >= opinion.threshold
    verdicts["model_alerted"][rows] = (opinion.scores >= opinion.alert_threshold) | opinion.ruled
    verdicts["calibrated"][rows] = opinion.calibrated
    verdicts["model_version"][rows] = opinion.model_version
    put_rows(verdicts["reasons"], rows, opinion.reasons)


def overruled(labels: Array, by_model: Array) -> Array:
    """A score or a flag, after a report or an analyst's decision has had the last word."""
    return np.where(labels != 0, labels == FAKE, by_model)


def revise(
    reviews: Rows,
    stages: Array | int,
    times: Array | float,
    floor: int,
    forced: Array | bool = False,
) -> tuple[Array, Array]:
    """Bring verdicts in line with labels and model, in place. Tells which verdicts, and which
    alerts, are to be announced."""
    verdicts, labels = reviews["verdict"], labels_of(reviews)
    posted = reviews["state"] == State.POSTED
    score = overruled(labels, verdicts["model_score"])
    flagged = overruled(labels, verdicts["model_flagged"])
    alerted = overruled(labels, verdicts["model_alerted"]) & posted & ~reviews["deleted"]
    # A deletion retracts the alert and leaves the verdict as it is.
    before = Standing(
        verdicts["score"], verdicts["flagged"], is_open(verdicts) & ~reviews["deleted"]
    )
    # However small the step, a label makes the score 1 or 0, and its withdrawal undoes that.
    ruled = (score != before.score) & ((labels != 0) | (before.score % 1 == 0))
    announced = posted & (Standing(score, flagged, alerted).differs_from(before) | ruled | forced)
    np.copyto(verdicts["score"], score, where=announced)
    np.copyto(verdicts["flagged"], flagged, where=announced)
    _count_up(verdicts["revision"], announced, floor)
    alerts = revise_alerts(verdicts, alerted, announced, floor)
    np.copyto(verdicts["stage"], stages, where=announced | alerts, casting="unsafe")
    np.copyto(verdicts["time"], times, where=announced | alerts)
    return announced, alerts


def revise_alerts(verdicts: Rows, alerted: Array, moved: Array, floor: int) -> Array:
    was_open = is_open(verdicts)
    announced = (alerted != was_open) | (alerted & moved)
    status = np.where(alerted, np.where(was_open, Status.UPDATED, Status.RAISED), Status.RETRACTED)
    np.copyto(verdicts["alert_status"], status, where=announced, casting="unsafe")
    _count_up(verdicts["alert_revision"], announced, floor)
    return announced


def stage_number(stage: Stage) -> int:
    return STAGES.index(stage)


def _count_up(revisions: Array, where: Array, floor: int) -> None:
    np.copyto(revisions, np.maximum(revisions, floor) + 1, where=where)


def revision_floor(store: Store) -> int:
    return int(store.values([REVISION_FLOOR])[0] or 0)
