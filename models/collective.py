"""Collective classification of reviews, users and IPs, free of the label echo.

A report raises its neighbours' scores, and those would come back as evidence on the reported
review: the model would learn "was reported" instead of "is fake". So labels are propagated once
for each fold with that fold's reports hidden, and a review takes its evidence from its own fold.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from models.evidence import Evidence, subset
from models.fitting import Fit, site_norms
from models.hindsight import Hindsight
from models.model import SweepScorers
from models.records import Array
from models.relabelling import reliable_labels
from models.reports import Reports, uniform
from models.scorer import Scorer, sigmoid
from models.signal import DEFAULT_NORMS, Signal
from models.signals import SIGNALS

_SAMPLE = 40_000
_FOLDS = 3
_ROWS_AT_ONCE = 32_768


class Inference(NamedTuple):
    scorers: SweepScorers
    evidence: Evidence
    logits: Array  # of being fake, before asking whether the review itself was reported


def _signals_about(kind: str) -> list[Signal]:
    """The signals that tell of a user, or of an IP, and of nothing else."""
    return [
        signal
        for signal in SIGNALS.values()
        if all(name.startswith(f"{kind}_") or name in DEFAULT_NORMS for name in signal.needs)
    ]


def _needing(signals: Iterable[Signal], names: Iterable[str]) -> list[Signal]:
    return [signal for signal in signals if set(signal.needs) & set(names)]


def _total(scorer: Scorer, evidence: Evidence, signals: Sequence[Signal], size: int) -> Array:
    """What some signals add to the log-odds, worked out in pieces that fit the cache."""
    total = np.zeros(size, np.float32)
    for start in range(0, size, _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        for part in scorer.parts(subset(evidence, rows), signals).values():
            total[rows] += part
    return total


class _Rescorer:
    """Scores the same reviews under changing evidence, redoing only the signals that change."""

    def __init__(self, scorer: Scorer, signals: Sequence[Signal], graph: Hindsight) -> None:
        self._scorer, self._graph = scorer, graph
        varying = [
            name
            for signal in signals
            for name in signal.needs
            if name not in graph.evidence
            and name not in DEFAULT_NORMS
            or name.endswith("_reported")
        ]
        self._varying = _needing(signals, varying)
        fixed = [signal for signal in signals if signal not in self._varying]
        self.fixed = _total(scorer, graph.evidence, fixed, graph.size)

    def __call__(self, changed: Evidence) -> Array:
        evidence = self._graph.evidence | changed
        return self.fixed + _total(self._scorer, evidence, self._varying, self._graph.size)


def infer(graph: Hindsight, reports: Reports, given: SweepScorers | None = None) -> Inference:
    """Fit the classifiers, or use those given, and score every review."""
    everything, sample = list(SIGNALS.values()), reports.sample(_SAMPLE, recency=0)
    blank = Scorer(norms=site_norms(reports, graph.newcomers))
    known = subset(graph.evidence, sample.rows)
    local = given.local if given else Fit(known, sample, blank).calibrated(reports, hindsight=True)
    blank.report_rate = local.report_rate
    user, ip = (
        getattr(given, kind) if given else Fit(known, sample, blank, _signals_about(kind)).scorer()
        for kind in ("user", "ip")
    )

    folds = (uniform(reports.reviews["key"], 3) * _FOLDS).astype(int)
    by_user, by_ip = (
        _Rescorer(user, _signals_about("user"), graph),
        _Rescorer(ip, _signals_about("ip"), graph),
    )
    by_review = _Rescorer(local, everything, graph)
    evidence: Evidence = {}
    for fold in range(_FOLDS):
        hidden = folds == fold
        labelled = (reports.labels != 0) & ~hidden
        world = graph.counts(reported=reports.reported & ~hidden)
        world |= graph.company(by_user(world), by_ip(world))
        reliable = reliable_labels(by_review(world)) * ~labelled
        world |= graph.counts(suspect=reliable > 0, sound=reliable < 0)
        for name, values in world.items():
            if name not in graph.evidence:
                np.copyto(evidence.setdefault(name, values), values, where=hidden)

    behaviour = sigmoid(local.intercept + by_review.fixed) * reports.maturity
    expected = behaviour * (reports.count / max(behaviour.sum(dtype=float), 1e-9))
    evidence |= graph.evidence | graph.expected(expected)
    if given:
        review = given.review
    else:
        review = Fit(subset(evidence, sample.rows), sample, local).calibrated(
            reports, hindsight=True
        )
    logits = review.intercept + _total(review, evidence, everything, graph.size)
    return Inference(SweepScorers(local, user, ip, review), evidence, logits)
