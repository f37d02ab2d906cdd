"""The sweep: classify every review in hindsight. It reads rows and writes nothing."""

from dataclasses import dataclass

import numpy as np

from shillwatch.models.alerts.verdicts import overruled
from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.evidence import subset
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.graph.trust import trusted_reviews
from shillwatch.models.learning.model import SweepScorers
from shillwatch.models.learning.regression import sigmoid, unreported_chance
from shillwatch.models.learning.reports import Reports
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.keyed_rows import KeyIndex
from shillwatch.models.sweep.campaigns import find_campaigns
from shillwatch.models.sweep.collective import Collective, Inference
from shillwatch.models.sweep.relabelling import reliable_labels
from shillwatch.models.text.learner import TextLearner

_BUDGET_DAYS = 30


@dataclass(frozen=True)
class AlertPolicy:
    threshold: float = 0.5
    daily_budget: float = 0  # also alert on this many of each day's best-scored reviews


@dataclass
class Sweep:
    """The outcome, row by row of `reviews`."""

    reviews: Rows
    now: float
    graph: Hindsight
    inference: Inference
    labels: Array
    model_scores: Array  # as if the review had no label
    reliable: Array
    campaigns: Keys
    alert_threshold: float
    policy: AlertPolicy

    @property
    def scores(self) -> Array:
        return overruled(self.labels, self.model_scores)

    @property
    def flagged(self) -> Array:
        return overruled(self.labels, self.model_scores >= self.inference.scorers.review.threshold)

    def reasons(self, rows: Array) -> Array:
        evidence = subset(self.inference.evidence, rows)
        return self.inference.scorers.review.predict(self.graph.schema, evidence, len(rows))[1]


def run_sweep(
    schema: Schema,
    reports: Reports,
    subjects: Rows,
    text: TextLearner,
    policy: AlertPolicy,
    given: SweepScorers | None = None,
) -> Sweep:
    """Sweep `reports.reviews`, which are all posted, fitting new classifiers unless given."""
    reviews, now = reports.reviews, reports.now
    graph = Hindsight(schema, reviews, _trusted(schema, reviews, subjects), now)
    inference = Collective(graph, reports, given).infer(text)
    scorer = inference.scorers.review
    scores = sigmoid(inference.logits)
    if scorer.calibrated:
        scores = unreported_chance(scores, np.float32(scorer.report_rate) * reports.maturity)
    # On the log-odds scale: where fakes are rare, no probability lies a deviation below the mean.
    reliable = reliable_labels(inference.logits)
    campaigns = find_campaigns(graph, reviews, overruled(reports.labels, scores), policy.threshold)
    open_to_alert = (reports.labels == 0) & ~reviews["deleted"]
    threshold = _alert_threshold(
        scores[open_to_alert], now - reviews["time"][open_to_alert], policy
    )
    return Sweep(
        reviews=reviews,
        now=now,
        graph=graph,
        inference=inference,
        labels=reports.labels,
        model_scores=scores,
        reliable=reliable,
        campaigns=campaigns,
        alert_threshold=threshold,
        policy=policy,
    )


def _trusted(schema: Schema, reviews: Rows, subjects: Rows) -> dict[str, Array]:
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
