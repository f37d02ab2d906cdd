"""Collective classification of reviews, users and IPs, free of the label echo.

A report raises its neighbours' scores, and those would come back as evidence on the reported
review: the model would learn "was reported" instead of "is fake". So labels are propagated once
for each fold with that fold's reports hidden, and a review takes its evidence from its own fold.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from shillwatch.models.graph.evidence import Evidence, subset
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.learning.fitting import Fit, site_norms
from shillwatch.models.learning.model import SweepScorers
from shillwatch.models.learning.reports import Reports, uniform
from shillwatch.models.learning.scorer import Scorer, sigmoid
from shillwatch.models.learning.text import TextLearner
from shillwatch.models.signals import SIGNALS, Signal
from shillwatch.models.state.rows import Array
from shillwatch.models.sweep.relabelling import reliable_labels
from shillwatch.models.text.model import TextModel

ROUNDS = 1  # of relabelling, each followed by a refit; a second gains nothing (docs/figures.md)
_SAMPLE = 40_000
_FOLDS = 3
_ROWS_AT_ONCE = 32_768
_PROPAGATED = ("_reported", "_suspect", "_sound", "_score")


class Inference(NamedTuple):
    scorers: SweepScorers
    text: TextModel | None
    evidence: Evidence
    logits: Array  # of being fake, before asking whether the review itself was reported


def _signals_about(kind: str) -> list[Signal]:
    """The signals that tell of a user, or of an IP, and of nothing else."""
    return [s for s in SIGNALS.values() if all(name.startswith(f"{kind}_") for name in s.evidence)]


def _total(scorer: Scorer, evidence: Evidence, signals: Sequence[Signal], size: int) -> Array:
    """What some signals add to the log-odds, worked out in pieces that fit the cache."""
    total = np.zeros(size, np.float32)
    for start in range(0, size, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        for part in scorer.parts(subset(evidence, rows), signals).values():
            total[rows] += part
    return total


class _Classifier:
    """Scores all reviews under different labels, redoing only the signals that labels change."""

    def __init__(self, scorer: Scorer, evidence: Evidence, size: int) -> None:
        self._scorer, self._evidence, self._size = scorer, evidence, size
        signals = [signal for signal in SIGNALS.values() if signal.name in scorer.weights]
        self._varying = [s for s in signals if any(n.endswith(_PROPAGATED) for n in s.evidence)]
        fixed = [signal for signal in signals if signal not in self._varying]
        self.label_free = _total(scorer, evidence, fixed, size)

    def __call__(self, world: Evidence) -> Array:
        evidence = self._evidence | world
        return self.label_free + _total(self._scorer, evidence, self._varying, self._size)


class Collective:
    """Fits the classifiers, or uses those `given`, and scores every review."""

    def __init__(self, graph: Hindsight, reports: Reports, given: SweepScorers | None) -> None:
        self._graph, self._reports, self._given = graph, reports, given
        self._sample = reports.sample(_SAMPLE, recency=0)
        self._evidence = dict(graph.evidence)

    def infer(self, text_learner: TextLearner) -> Inference:
        graph, reports, evidence = self._graph, self._reports, self._evidence
        blank = Scorer(norms=site_norms(reports, graph.newcomers))
        behaviour = self._fit("behaviour", blank)
        by_review = _Classifier(behaviour, evidence, graph.size)
        evidence |= graph.expected(
            self._expected_reports(behaviour.intercept + by_review.label_free)
        )

        wording = reports.reviews["wording"].copy()
        if text := text_learner.fit(reports, behaviour, evidence):
            wording[text.rows] = text.wording
        evidence |= graph.wording(wording)

        blank.report_rate = behaviour.report_rate
        user, ip = (self._fit(kind, blank, _signals_about(kind)) for kind in ("user", "ip"))
        by_user, by_ip = (_Classifier(scorer, evidence, graph.size) for scorer in (user, ip))
        folds = (uniform(reports.reviews["key"], 3) * _FOLDS).astype(int)
        hidden = [folds == fold for fold in range(_FOLDS)]
        worlds: list[Evidence] = [{} for _ in hidden]
        review = behaviour
        for turn in range(ROUNDS):
            if turn:
                review = self._fit("review", review)
                by_review = _Classifier(review, evidence, graph.size)
            own: Evidence = {}
            for fold, blind in enumerate(hidden):
                world = worlds[fold] | graph.counts(reported=reports.reported & ~blind)
                reliable = reliable_labels(by_review(world)) * ((reports.labels == 0) | blind)
                found = graph.counts(suspect=reliable > 0, sound=reliable < 0)
                found |= graph.company(by_user(world), by_ip(world))
                worlds[fold] = found if turn + 1 < ROUNDS else {}
                for name, values in found.items():
                    own[name] = np.where(blind, values, own.get(name, values))
            evidence |= own

        review = self._fit("review", review)
        logits = review.intercept + _total(review, evidence, list(SIGNALS.values()), graph.size)
        scorers = SweepScorers(behaviour, user, ip, review)
        return Inference(scorers, text.model if text else None, evidence, logits)

    def _fit(self, name: str, start: Scorer, signals: Sequence[Signal] | None = None) -> Scorer:
        if self._given:
            return getattr(self._given, name)
        known = subset(self._evidence, self._sample.rows)
        if signals is not None:
            return Fit(known, self._sample, start, signals).scorer()
        return Fit(known, self._sample, start).calibrated(self._reports, hindsight=True)

    def _expected_reports(self, logits: Array) -> Array:
        """The reports that there are, shared out by how suspect each review's behaviour is."""
        chances = sigmoid(logits) * self._reports.maturity
        return chances * np.float32(self._reports.count / max(chances.sum(dtype=float), 1e-9))
