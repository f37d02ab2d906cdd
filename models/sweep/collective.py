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
from shillwatch.models.learning.blind_spots import BlindSpots
from shillwatch.models.learning.fitting import Fit
from shillwatch.models.learning.model import Model, SweepScorers
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.schema.hashing import uniform
from shillwatch.models.signals import Norms, Signal, signals_of, unaided_signals
from shillwatch.models.sweep.relabelling import reliable_labels
from shillwatch.models.text.learner import TextFit, TextLearner
from shillwatch.models.text.model import TextModel

ROUNDS = 1  # of relabelling, each followed by a refit; a second gains nothing (docs/figures.md)
_SAMPLE = 40_000
_FOLDS = 3


class Inference(NamedTuple):
    scorers: SweepScorers
    text: TextModel | None
    evidence: Evidence
    # The log-odds of being fake, before asking whether the review itself was reported.
    logits: Array
    unaided_logits: Array


def _signals_about(schema: Schema, link: Field) -> list[Signal]:
    """The signals that tell of a user, or of one source, and of nothing else."""
    start = f"{main_node(link).kind}_"
    return [
        signal
        for signal in signals_of(schema)
        if signal.field == link and all(name.startswith(start) for name in signal.facts)
    ]


class _Classifier:
    """Scores all reviews under different labels, redoing only the signals that labels change."""

    def __init__(self, scorer: Scorer, graph: Hindsight, evidence: Evidence) -> None:
        self._scorer, self._graph, self._evidence = scorer, graph, evidence
        fitted = [s for s in signals_of(graph.schema) if s.feature_names[0] in scorer.weights]
        self._varying = [signal for signal in fitted if signal.reads_reports]
        self.label_free = self._log_odds([s for s in fitted if s not in self._varying], evidence)

    def __call__(self, under_other_labels: Evidence) -> Array:
        return self.label_free + self._log_odds(self._varying, self._evidence | under_other_labels)

    def _log_odds(self, signals: Sequence[Signal], evidence: Evidence) -> Array:
        return self._scorer.log_odds_from(self._graph.schema, signals, evidence, self._graph.size)


class Collective:
    """Fits the classifiers, or uses those of a `frozen` model, and scores every review."""

    def __init__(
        self,
        graph: Hindsight,
        reports: Reports,
        spots: BlindSpots,
        coordinated: Array,
        frozen: Model | None,
    ) -> None:
        self._graph, self._reports, self._spots = graph, reports, spots
        self._coordinated, self._frozen = coordinated, frozen
        self._given = frozen and (frozen.sweep or SweepScorers(frozen.arrival, {}, frozen.arrival))
        self._sample = reports.sample(_SAMPLE, recency=0)
        self._evidence = graph.evidence | spots.by_kind(graph.schema, reports.reviews)[1]

    def infer(self, text_learner: TextLearner, norms: Norms) -> Inference:
        graph, reports, evidence = self._graph, self._reports, self._evidence
        blank = Scorer(norms=norms)
        behaviour = self._given.behaviour if self._given else self._fit_reviews(blank)
        by_review = _Classifier(behaviour, graph, evidence)
        evidence |= graph.expected(
            self._expected_reports(behaviour.intercept + by_review.label_free)
        )

        text_scores = reports.reviews["text_score"].copy()
        if text := self._score_texts(text_learner, behaviour):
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
        unaided = self._fit_unaided(review, blank)
        if not self._given:
            review = review.hedged(graph.schema, self._spots.hedge)
            unaided = unaided and unaided.hedged(graph.schema, self._spots.hedge)
        logits = unaided_logits = self._log_odds(review, signals_of(graph.schema))
        if unaided:
            unaided_logits = self._log_odds(unaided, unaided_signals(graph.schema))
        scorers = SweepScorers(
            behaviour=behaviour,
            links={link.column: scorer for link, scorer in links.items()},
            review=review,
            unaided=unaided,
        )
        return Inference(scorers, text.model if text else None, evidence, logits, unaided_logits)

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
            reliable = reliable_labels(by_review(known), self._coordinated)
            reliable *= (reports.labels == 0) | hidden
            found = graph.counts(reliable_positive=reliable > 0, reliable_negative=reliable < 0)
            found |= graph.two_steps_away({link: each(known) for link, each in by_link.items()})
            by_fold[fold] = {} if is_last else found
            for fact, values in found.items():
                from_own_fold[fact] = np.where(hidden, values, from_own_fold.get(fact, values))
        self._evidence |= from_own_fold

    def _score_texts(self, learner: TextLearner, behaviour: Scorer) -> TextFit | None:
        if self._frozen:
            text = self._frozen.text
            return learner.rescore(text, self._reports.reviews) if text else None
        return learner.fit(self._reports, behaviour, self._evidence)

    def _log_odds(self, scorer: Scorer, signals: Sequence[Signal]) -> Array:
        return scorer.log_odds(self._graph.schema, signals, self._evidence, self._graph.size)

    def _fit_unaided(self, review: Scorer, blank: Scorer) -> Scorer | None:
        if self._given:
            return self._given.unaided
        if not self._spots.groups:
            return None
        fit = self._fit(blank, unaided_signals(self._graph.schema))
        return fit.calibrated(self._reports, known_rate=review.report_rate)

    def _fit_reviews(self, start: Scorer) -> Scorer:
        if self._given:
            return self._given.review
        return self._fit(start).calibrated(self._reports)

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
