"""The sweep: classify every review in hindsight. It reads rows and writes nothing."""

from dataclasses import dataclass

import numpy as np

from shillwatch.models.alerts.verdicts import overruled
from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.evidence import Blanks
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.graph.trust import trusted_reviews
from shillwatch.models.learning.fitting import site_norms
from shillwatch.models.learning.model import Model
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.keyed_rows import KeyIndex
from shillwatch.models.state.rows import labels_of
from shillwatch.models.survey.run import Survey, survey
from shillwatch.models.sweep.campaigns import find_campaigns
from shillwatch.models.sweep.collective import Collective, Inference
from shillwatch.models.sweep.groundwork import Groundwork, lay_groundwork
from shillwatch.models.sweep.relabelling import reliable_labels
from shillwatch.models.sweep.scoring import Scoring
from shillwatch.models.text.learner import TextLearner

_BUDGET_DAYS = 30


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
    scoring: Scoring
    labels: Array
    model_scores: Array  # as if the review had no label
    reliable: Array
    campaigns: Keys
    alert_threshold: float
    policy: AlertPolicy
    clock: float  # that trusts run out by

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


def run_sweep(
    schema: Schema,
    reports: Reports,
    subjects: Rows,
    text: TextLearner,
    policy: AlertPolicy,
    frozen: Model | None = None,
    clock: float | None = None,
) -> Sweep:
    """Sweep `reports.reviews`, which are all posted. Only a `frozen` model is not fitted anew."""
    reviews, labels = reports.reviews, labels_of(reports.reviews)
    clock = reports.now if clock is None else clock
    ground = lay_groundwork(schema, reports, _trusted(schema, reviews, subjects, clock))
    graph, members, least = ground.graph, ground.coordination.members, ground.least_scores
    norms = site_norms(reports, graph.newcomers, graph.evidence)
    given = frozen.blind_spots if frozen else None
    found = survey(graph, reports, members, Scorer(norms=norms), given)
    reports = reports.within(found.kinds * found.campaigns)
    collective = Collective(graph, reports.within(found.groups), found.spots, least > 0, frozen)
    inference = collective.infer(text, norms)

    scoring = Scoring(ground, found, inference, reports)
    scorer, unlabelled = inference.scorers.review, np.flatnonzero(labels == 0)
    if estimating := scorer.calibrated and not frozen:
        scorer.threshold = scoring.best_threshold(unlabelled)
    scores = scoring.scores()
    suspected = overruled(reports.labels, scores)  # which a flood's reports do not change
    if estimating:
        unwatched = 1 - reports.watched * found.groups
        found.spots.unwatched_fakes = float(np.average(unwatched, weights=suspected + 1e-9))
    open_to_alert = unlabelled[~reviews["deleted"][unlabelled]]
    ages = reports.now - reviews["time"][open_to_alert]
    return Sweep(
        reports=reports,
        ground=ground,
        survey=found,
        inference=inference,
        scoring=scoring,
        labels=labels,
        model_scores=scores,
        # On the log-odds scale: where fakes are rare, no chance lies a deviation below the mean.
        reliable=reliable_labels(inference.logits, least > 0),
        campaigns=find_campaigns(graph, reviews, suspected, members, policy.threshold),
        alert_threshold=_alert_threshold(scores[open_to_alert], ages, policy),
        policy=policy,
        clock=clock,
    )


def _trusted(schema: Schema, reviews: Rows, subjects: Rows, clock: float) -> Blanks:
    trusts, index = subjects.compress(subjects["until"] > 0), KeyIndex()
    if not len(trusts):
        return {}
    index.add(trusts["key"].copy())
    spans = np.zeros(len(trusts) + 1, [("decided", float), ("until", float)])
    spans[:-1] = trusts[["decided", "until"]]  # an unknown key is found at -1
    return trusted_reviews(schema, reviews, lambda keys: spans[index.find(keys)], clock)


def _alert_threshold(scores: Array, ages: Array, policy: AlertPolicy) -> float:
    """The policy's threshold, or the lower one that would have filled the budget lately."""
    recent = np.abs(ages) <= _BUDGET_DAYS * DAY
    if not policy.daily_budget or not recent.any():
        return policy.threshold
    days = max(np.ptp(ages[recent]) / DAY, 1)
    places = int(np.clip(policy.daily_budget * days, 1, recent.sum()))
    return min(policy.threshold, float(np.sort(scores[recent])[-places]))
