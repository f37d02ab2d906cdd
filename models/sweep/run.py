"""The sweep: classify every review in hindsight. It reads rows and writes nothing."""

from dataclasses import dataclass

import numpy as np

from shillwatch.models.alerts.verdicts import overruled
from shillwatch.models.graph.evidence import subset
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.learning.model import SweepScorers
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.scorer import sigmoid, strongest_reasons, unreported_chance
from shillwatch.models.learning.text import TextLearner
from shillwatch.models.state.rows import Array, Keys, Rows
from shillwatch.models.sweep.campaigns import find_campaigns
from shillwatch.models.sweep.collective import Collective, Inference
from shillwatch.models.sweep.relabelling import reliable_labels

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
        return strongest_reasons(self.inference.scorers.review.parts(evidence), evidence, len(rows))


def run_sweep(
    reports: Reports,
    subjects: Rows,
    text: TextLearner,
    policy: AlertPolicy,
    given: SweepScorers | None = None,
) -> Sweep:
    """Sweep `reports.reviews`, which are all posted, fitting new classifiers unless given."""
    reviews, now = reports.reviews, reports.now
    trusted = {kind: _trusted(reviews[kind], reviews["time"], subjects) for kind in ("user", "ip")}
    graph = Hindsight(reviews, trusted, now)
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
        *(
            reviews,
            now,
            graph,
            inference,
            reports.labels,
            scores,
            reliable,
            campaigns,
            threshold,
            policy,
        )
    )


def _trusted(keys: Keys, times: Array, subjects: Rows) -> Array:
    trusts = subjects.compress(subjects["until"] > 0)
    if not len(trusts):
        return np.zeros(len(keys), bool)
    trusts = trusts.take(trusts["key"].argsort())
    found = np.minimum(trusts["key"].searchsorted(keys), len(trusts) - 1)
    return (trusts["key"][found] == keys) & (trusts["until"][found] > times)


def _alert_threshold(scores: Array, ages: Array, policy: AlertPolicy) -> float:
    """The policy's threshold, or the lower one that would have filled the budget lately."""
    recent = np.abs(ages) <= _BUDGET_DAYS * DAY
    if not policy.daily_budget or not recent.any():
        return policy.threshold
    days = max(np.ptp(ages[recent]) / DAY, 1)
    places = int(np.clip(policy.daily_budget * days, 1, recent.sum()))
    return min(policy.threshold, float(np.sort(scores[recent])[-places]))
