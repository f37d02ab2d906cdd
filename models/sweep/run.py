"""The sweep: classify every review in hindsight. It reads rows and writes nothing."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from shillwatch.models.alerts.verdicts import overruled
from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.evidence import REVIEW, Blanks, subset
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.graph.trust import trusted_reviews
from shillwatch.models.learning.blind_spots import mixed_chance
from shillwatch.models.learning.calibration import best_threshold
from shillwatch.models.learning.fitting import site_norms
from shillwatch.models.learning.judging import CIRCUMSTANTIAL_FROM, judge
from shillwatch.models.learning.model import Model
from shillwatch.models.learning.reasons import led_by
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.schema.fields import Schema
from shillwatch.models.signals.review import COORDINATED
from shillwatch.models.state.keyed_rows import KeyIndex
from shillwatch.models.state.rows import labels_of
from shillwatch.models.sweep.campaigns import find_campaigns
from shillwatch.models.sweep.collective import Collective, Inference
from shillwatch.models.sweep.groundwork import Groundwork, lay_groundwork
from shillwatch.models.sweep.relabelling import reliable_labels
from shillwatch.models.sweep.survey import Survey, survey
from shillwatch.models.text.learner import TextLearner

_BUDGET_DAYS = 30
_ORDERING = 0.1
_JUDGED_AT_ONCE = 16_384
_MOST_FOR_THRESHOLD = 50_000


@dataclass(frozen=True)
class AlertPolicy:
    threshold: float = 0.5
    daily_budget: float = 0  # also alert on this many of each day's best-scored reviews


@dataclass
class Sweep:
    """The outcome, row by row of `reviews`."""

    reports: Reports  # within the kinds and campaigns that the filter watches
    ground: Groundwork
    survey: Survey
    inference: Inference
    labels: Array
    model_scores: Array  # as if the review had no label
    reliable: Array
    campaigns: Keys
    alert_threshold: float
    policy: AlertPolicy

    @property
    def reviews(self) -> Rows:
        return self.reports.reviews

    @property
    def now(self) -> float:
        return self.reports.now

    @property
    def graph(self) -> Hindsight:
        return self.ground.graph

    @property
    def scores(self) -> Array:
        return overruled(self.labels, self.model_scores)

    @property
    def flagged(self) -> Array:
        return overruled(self.labels, self.model_scores >= self.inference.scorers.review.threshold)

    def reasons(self, rows: Array) -> Array:
        by_model, reasons = _judged(
            self.graph.schema, self.inference, self.survey, self.reports, rows
        )
        if (together := self.ground.least_scores[rows] > 0).any():
            before, after = np.clip([by_model, self.model_scores[rows]], 1e-4, 1 - 1e-4)[
                :, together
            ]
            others = self.inference.evidence[REVIEW, "coordinated_with"][rows[together]]
            raised = np.maximum(logit(after) - logit(before), 0)
            reasons[together] = led_by(reasons[together], COORDINATED, raised, others)
        return reasons


def run_sweep(
    schema: Schema,
    reports: Reports,
    subjects: Rows,
    text: TextLearner,
    policy: AlertPolicy,
    frozen: Model | None = None,
) -> Sweep:
    """Sweep `reports.reviews`, which are all posted. Only a `frozen` model is not fitted anew."""
    reviews, labels = reports.reviews, labels_of(reports.reviews)
    ground = lay_groundwork(schema, reports, _trusted(schema, reviews, subjects))
    graph, members, least = ground.graph, ground.coordination.members, ground.least_scores
    norms = site_norms(reports, graph.newcomers, graph.evidence)
    given = frozen.blind_spots if frozen else None
    found = survey(graph, reports, members, Scorer(norms=norms), given)
    reports = reports.within(found.kinds * found.campaigns)
    collective = Collective(graph, reports.within(found.groups), found.spots, least > 0, frozen)
    inference = collective.infer(text, norms)

    scores = _scores(schema, inference, found, reports)
    scorer, unlabelled = inference.scorers.review, np.flatnonzero(labels == 0)
    if scorer.calibrated and not frozen:
        some = unlabelled[:: len(unlabelled) // _MOST_FOR_THRESHOLD + 1]
        scorer.threshold = best_threshold(np.maximum(scores, least)[some], np.ones(len(some)))
    # A coordinated review is always flagged, and the model still orders such reviews.
    floor = np.maximum(least, np.float32(scorer.threshold)) * (least > 0)
    scores = np.maximum(scores, floor + (1 - floor) * scores * _ORDERING)
    if scorer.calibrated and not frozen:
        unwatched, fakes = 1 - reports.watched * found.groups, overruled(reports.labels, scores)
        found.spots.unwatched_fakes = float(np.average(unwatched, weights=fakes + 1e-9))
    suspected = overruled(reports.labels, scores)
    open_to_alert = unlabelled[~reviews["deleted"][unlabelled]]
    ages = reports.now - reviews["time"][open_to_alert]
    return Sweep(
        reports=reports,
        ground=ground,
        survey=found,
        inference=inference,
        labels=labels,
        model_scores=scores,
        # On the log-odds scale: where fakes are rare, no chance lies a deviation below the mean.
        reliable=reliable_labels(inference.logits, least > 0),
        campaigns=find_campaigns(graph, reviews, suspected, members, policy.threshold),
        alert_threshold=_alert_threshold(scores[open_to_alert], ages, policy),
        policy=policy,
    )


def _scores(schema: Schema, inference: Inference, found: Survey, reports: Reports) -> Array:
    """Only high scores need their reasons, which take long to find."""
    fake, unaided = sigmoid(inference.logits), sigmoid(inference.unaided_logits)
    scores = mixed_chance(fake, unaided, found.groups, _exposure(inference, found, reports))
    high = np.flatnonzero(scores > CIRCUMSTANTIAL_FROM)
    for rows in np.array_split(high, len(high) // _JUDGED_AT_ONCE + 1) if len(high) else ():
        scores[rows] = _judged(schema, inference, found, reports, rows)[0]
    return scores


def _judged(
    schema: Schema, inference: Inference, found: Survey, reports: Reports, rows: Array
) -> tuple[Array, Array]:
    return judge(
        schema,
        inference.scorers.review,
        inference.scorers.unaided,
        subset(inference.evidence, rows),
        found.groups[rows],
        _exposure(inference, found, reports, rows),
    )


def _exposure(
    inference: Inference, found: Survey, reports: Reports, rows: Array | slice = slice(None)
) -> Array:
    scorer = inference.scorers.review
    rate = scorer.report_rate * scorer.calibrated * (1 - found.spots.hedge)
    return np.float32(rate) * reports.maturity[rows]


def _trusted(schema: Schema, reviews: Rows, subjects: Rows) -> Blanks:
    trusts, index = subjects.compress(subjects["until"] > 0), KeyIndex()
    if not len(trusts):
        return {}
    index.add(trusts["key"].copy())
    until = np.append(trusts["until"], 0)  # an unknown key is found at -1
    return trusted_reviews(schema, reviews, lambda keys: until[index.find(keys)])


def _alert_threshold(scores: Array, ages: Array, policy: AlertPolicy) -> float:
    """The policy's threshold, or the lower one that would have filled the budget lately."""
    recent = np.abs(ages) <= _BUDGET_DAYS * DAY
    if not policy.daily_budget or not recent.any():
        return policy.threshold
    days = max(np.ptp(ages[recent]) / DAY, 1)
    places = int(np.clip(policy.daily_budget * days, 1, recent.sum()))
    return min(policy.threshold, float(np.sort(scores[recent])[-places]))
