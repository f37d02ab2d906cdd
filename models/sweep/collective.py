"""Collective classification of reviews, users and sources, free of the label echo.

A report raises its neighbours' scores, and those would come back as evidence on the reported
review: the model would learn "was reported" instead of "is fake". So labels are propagated once
for each fold with that fold's reports hidden, and a review takes its evidence from its own fold.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.graph.evidence import Evidence, subset
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.graph.nodes import main_node
from shillwatch.models.learning.fitting import Fit, site_norms
from shillwatch.models.learning.model import SweepScorers
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.schema.hashing import uniform
from shillwatch.models.signals import Signal, signals_of
from shillwatch.models.sweep.relabelling import reliable_labels
from shillwatch.models.text.learner import TextLearner
from shillwatch.models.text.model import TextModel

ROUNDS = 1  # of relabelling, each followed by a refit; a second gains nothing (docs/figures.md)
_SAMPLE = 40_000
_FOLDS = 3
# How the names end of the evidence that changes when reports are hidden.
_FROM_LABELS = (
    "_reported",
    "_reliable_positive",
    "_reliable_negative",
    "_accounts_score",
    "_elsewhere_score",
)


class Inference(NamedTuple):
    scorers: SweepScorers
    text: TextModel | None
    evidence: Evidence
    logits: Array  # of being fake, before asking whether the review itself was reported


def _signals_about(schema: Schema, link: Field) -> list[Signal]:
    """The signals that tell of a user, or of one source, and of nothing else."""
    start = f"{main_node(link).kind}_"
    return [
        signal
        for signal in signals_of(schema)
        if signal.field == link and all(name.startswith(start) for name in signal.facts)
    ]


def _changes_with_labels(signal: Signal) -> bool:
    return any(name.endswith(_FROM_LABELS) for name in signal.facts)


class _Classifier:
    """Scores all reviews under different labels, redoing only the signals that labels change."""

    def __init__(self, scorer: Scorer, graph: Hindsight, evidence: Evidence) -> None:
        self._scorer, self._graph, self._evidence = scorer, graph, evidence
        fitted = [s for s in signals_of(graph.schema) if s.feature_names[0] in scorer.weights]
        self._varying = list(filter(_changes_with_labels, fitted))
        self.label_free = self._log_odds([s for s in fitted if s not in self._varying], evidence)

    def __call__(self, under_other_labels: Evidence) -> Array:
        return self.label_free + self._log_odds(self._varying, self._evidence | under_other_labels)

    def _log_odds(self, signals: Sequence[Signal], evidence: Evidence) -> Array:
        return self._scorer.log_odds_from(self._graph.schema, signals, evidence, self._graph.size)


class Collective:
    """Fits the classifiers, or uses those `given`, and scores every review."""

    def __init__(self, graph: Hindsight, reports: Reports, given: SweepScorers | None) -> None:
        self._graph, self._reports, self._given = graph, reports, given
        self._sample = reports.sample(_SAMPLE, recency=0)
        self._evidence = dict(graph.evidence)

    def infer(self, text_learner: TextLearner) -> Inference:
        graph, reports, evidence = self._graph, self._reports, self._evidence
        blank = Scorer(norms=site_norms(reports, graph.newcomers, evidence))
        behaviour = self._given.behaviour if self._given else self._fit_reviews(blank)
        by_review = _Classifier(behaviour, graph, evidence)
        evidence |= graph.expected(
            self._expected_reports(behaviour.intercept + by_review.label_free)
        )

        text_scores = reports.reviews["text_score"].copy()
        if text := text_learner.fit(reports, behaviour, evidence):
            text_scores[text.rows] = text.scores
        evidence |= graph.text_evidence(text_scores)

        blank.report_rate = behaviour.report_rate
        links = {link: self._fit_link(link, blank) for link in graph.links_two_steps_away}
        by_link = {link: _Classifier(scorer, graph, evidence) for link, scorer in links.items()}
        by_fold: list[Evidence] = [{} for _ in range(_FOLDS)]
        review = behaviour
        for turn in range(ROUNDS):
            if turn:
                review = self._fit_reviews(review)
                by_review = _Classifier(review, graph, evidence)
            self._propagate(by_review, by_link, by_fold, is_last=turn + 1 == ROUNDS)

        review = self._fit_reviews(review)
        logits = review.log_odds_from(graph.schema, signals_of(graph.schema), evidence, graph.size)
        scorers = SweepScorers(
            behaviour=behaviour,
            links={link.column: scorer for link, scorer in links.items()},
            review=review,
        )
        return Inference(scorers, text.model if text else None, evidence, review.intercept + logits)

    def _propagate(
        self,
        by_review: _Classifier,
        by_link: dict[Field, _Classifier],
        by_fold: list[Evidence],
        *,
        is_last: bool,
    ) -> None:
        """One round of relabelling. `by_fold` carries each fold's findings to the next round."""
        graph, reports = self._graph, self._reports
        folds = (uniform(reports.reviews["key"], 3) * _FOLDS).astype(int)
        from_own_fold: Evidence = {}
        for fold in range(_FOLDS):
            hidden = folds == fold
            known = by_fold[fold] | graph.counts(reported=reports.reported & ~hidden)
            reliable = reliable_labels(by_review(known)) * ((reports.labels == 0) | hidden)
            found = graph.counts(reliable_positive=reliable > 0, reliable_negative=reliable < 0)
            found |= graph.two_steps_away({link: each(known) for link, each in by_link.items()})
            by_fold[fold] = {} if is_last else found
            for fact, values in found.items():
                from_own_fold[fact] = np.where(hidden, values, from_own_fold.get(fact, values))
        self._evidence |= from_own_fold

    def _fit_reviews(self, start: Scorer) -> Scorer:
        if self._given:
            return self._given.review
        return self._fit(start).calibrated(self._reports, hindsight=True)

    def _fit_link(self, link: Field, start: Scorer) -> Scorer:
        if self._given:  # a link that was declared since has no classifier, and so no evidence
            return self._given.links.get(link.column, start)
        return self._fit(start, _signals_about(self._graph.schema, link)).scorer()

    def _fit(self, start: Scorer, signals: Sequence[Signal] | None = None) -> Fit:
        known = subset(self._evidence, self._sample.rows)
        return Fit(self._graph.schema, known, self._sample, start, signals)

    def _expected_reports(self, logits: Array) -> Array:
        """The reports that there are, shared out by how suspect each review's behaviour is."""
        chances = sigmoid(logits) * self._reports.maturity
        return chances * np.float32(self._reports.count / max(chances.sum(dtype=float), 1e-9))
