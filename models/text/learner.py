"""Chooses the texts that the text model learns from, and finds their terms."""

from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.evidence import Evidence, stored_arrival_evidence, subset
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.samples import Sample, draw_matured
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.schema.hashing import uniform
from shillwatch.models.signals import signals_of
from shillwatch.models.state.rows import authors_of
from shillwatch.models.state.store import Store
from shillwatch.models.text.fitting import FOLDS, fit_text, learn_texts
from shillwatch.models.text.model import TextModel
from shillwatch.models.text.tokens import TEXTS_AT_ONCE, Terms, Tokens

_SAMPLE = 16_000
_MINI_BATCH = 600
_FEWEST_REPORTS = 10
_MOST_CACHED = 150_000
# The share of a text's expected reports that behaviour decides. It is less than all, because what
# behaviour and wording both show is worth counting a little twice.
_EXPLAINED = 0.75


class TextFit(NamedTuple):
    model: TextModel
    rows: Array  # the sample
    scores: Array  # of the sample, each by a model that saw no review of the same account


class TextLearner:
    def __init__(self, store: Store, sample_size: int = _SAMPLE) -> None:
        self._store, self._sample_size = store, sample_size
        self._terms: dict[int, Array] = {}  # by review key and content stamp

    def remember(self, keys: Keys, stamps: Array, terms: list[Terms]) -> None:
        """Keep some reviews' terms, which saves splitting their texts again."""
        if len(self._terms) < _MOST_CACHED:
            texts = (slots for some in terms for slots in some.split())
            self._terms.update(zip((keys ^ stamps).tolist(), texts, strict=True))

    def fit(
        self, reports: Reports, behaviour: Scorer, evidence: Evidence | None = None
    ) -> TextFit | None:
        """Learn what texts tell beyond `behaviour`, judged on `evidence` or else as on arrival."""
        with_text = reports.reviews["length"] > 0
        if np.count_nonzero(with_text & reports.reported) < _FEWEST_REPORTS:
            return None
        sample = reports.sample(self._sample_size, recency=0, among=with_text)
        reviews = reports.reviews.take(sample.rows)
        if evidence is None:
            evidence = stored_arrival_evidence(self._store.schema, reviews)
        else:
            evidence = subset(evidence, sample.rows)
        names, terms = self._terms_of(reviews)
        self._terms = dict(zip(names, terms.split(), strict=True))
        folds = (uniform(authors_of(reviews), 2) * FOLDS).astype(int)
        fitted = fit_text(terms, sample, self._expected(behaviour, evidence, sample), folds)
        return fitted and TextFit(fitted[0], sample.rows, fitted[1])

    def rescore(self, model: TextModel, reviews: Rows) -> TextFit:
        """The latest texts by a model that stays as it is."""
        rows = np.flatnonzero(reviews["length"] > 0)
        rows = rows[np.argsort(reviews["time"][rows], kind="stable")][-self._sample_size :]
        return TextFit(model, rows, model.score(self._terms_of(reviews.take(rows))[1]))

    def learn(
        self, model: TextModel, matured: Rows, watched: Array, behaviour: Scorer
    ) -> TextModel:
        """The model after one more mini-batch."""
        with_text = matured["length"] > 0
        matured = matured.compress(with_text)
        sample = draw_matured(matured, watched[with_text], _MINI_BATCH)
        if not sample.reported.any():
            return model
        reviews = matured.take(sample.rows)
        evidence = stored_arrival_evidence(self._store.schema, reviews)
        expected = self._expected(behaviour, evidence, sample)
        return learn_texts(model, self._terms_of(reviews)[1], sample, expected)

    def _expected(self, behaviour: Scorer, evidence: Evidence, sample: Sample) -> Array:
        schema = self._store.schema
        textless = [
            signal
            for signal in signals_of(schema)
            if not any(name.endswith("text_score") for name in signal.facts)
        ]
        logits = behaviour.log_odds(schema, textless, evidence, len(sample.rows))
        by_behaviour = _shared_out(sigmoid(logits) * sample.maturity, sample)
        evenly = _shared_out(sample.maturity, sample)
        return (_EXPLAINED * by_behaviour + (1 - _EXPLAINED) * evenly).clip(1e-4, 0.99)

    def _terms_of(self, reviews: Rows) -> tuple[list[int], Terms]:
        names = (reviews["key"] ^ reviews["stamp"]).tolist()
        found = list(map(self._terms.get, names))
        unknown = [row for row, slots in enumerate(found) if slots is None]
        for start in range(0, len(unknown), TEXTS_AT_ONCE):
            rows = unknown[start : start + TEXTS_AT_ONCE]
            texts = self._store.content(reviews["key"][rows])["text"].fill_null("").to_list()
            for row, slots in zip(rows, Tokens(texts).terms().split(), strict=True):
                found[row] = slots
        return names, Terms.join([slots for slots in found if slots is not None])


def _shared_out(chances: Array, sample: Sample) -> Array:
    """Chances scaled so that they add up to the reports that there are."""
    return chances * (sample.weight @ sample.reported / (sample.weight @ chances))
