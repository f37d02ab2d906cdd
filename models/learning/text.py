"""Fits the text model to a bounded sample, and scores that sample out of fold."""

from typing import Any, NamedTuple

import numpy as np

from shillwatch.models.arrival.batch import Batch
from shillwatch.models.graph.evidence import Evidence, subset, unpack_seen
from shillwatch.models.learning.regression import TermRegression
from shillwatch.models.learning.reports import Reports, Sample, uniform
from shillwatch.models.learning.scorer import Scorer, sigmoid
from shillwatch.models.signals import SIGNALS
from shillwatch.models.state.rows import Array, Rows, authors_of
from shillwatch.models.state.store import Store
from shillwatch.models.text.model import LARGEST_SCORE, TextModel, tf_idf
from shillwatch.models.text.tokens import TERM_SLOTS, TEXTS_AT_ONCE, Terms, Tokens

_SAMPLE = 16_000
_FOLDS = 8
_MOST_STEPS = 12
_FEWEST_REPORTS = 10
_MOST_CACHED = 150_000
_WORDLESS = [s for s in SIGNALS.values() if not any("wording" in name for name in s.evidence)]


class TextFit(NamedTuple):
    model: TextModel
    rows: Array  # the sample, and
    wording: Array  # its scores, each by a model that saw no review of the same account


class TextLearner:
    def __init__(self, store: Store, sample_size: int = _SAMPLE) -> None:
        self._store, self._sample_size = store, sample_size
        self._terms: dict[int, Array] = {}  # by review key and content stamp

    def remember(self, batch: Batch) -> None:
        """Keep a batch's terms, which saves splitting its texts again. It changes no result."""
        if len(self._terms) < _MOST_CACHED:
            names = (batch.key ^ batch.content["stamp"])[batch.with_text].tolist()
            texts = (slots for terms in batch.terms for slots in terms.split())
            self._terms.update(zip(names, texts, strict=True))

    def fit(
        self, reports: Reports, behaviour: Scorer, evidence: Evidence | None = None
    ) -> TextFit | None:
        """Learn what texts tell beyond `behaviour`, judged on `evidence` or else as on arrival."""
        with_text = reports.reviews["length"] > 0
        if np.count_nonzero(with_text & reports.reported) < _FEWEST_REPORTS:
            return None
        sample = reports.sample(self._sample_size, recency=0, among=with_text)
        reviews = reports.reviews.take(sample.rows)
        folds = (uniform(authors_of(reviews), 2) * _FOLDS).astype(int)
        known = unpack_seen(reviews["seen"]) if evidence is None else subset(evidence, sample.rows)
        parts = behaviour.parts(known, _WORDLESS)
        expected = _shared_out(
            sigmoid(behaviour.logits(parts, len(reviews))) * sample.maturity, sample
        )
        # Not all the way: what behaviour and wording both show is worth a little twice.
        expected = 0.75 * expected + 0.25 * _shared_out(sample.maturity, sample)
        fitted = _fit(self._terms_of(reviews), sample, expected.clip(1e-4, 0.99), folds)
        return fitted and TextFit(fitted[0], sample.rows, fitted[1])

    def _terms_of(self, reviews: Rows) -> Terms:
        names = (reviews["key"] ^ reviews["stamp"]).tolist()
        unknown = [row for row, name in enumerate(names) if name not in self._terms]
        for start in range(0, len(unknown), TEXTS_AT_ONCE):
            rows = unknown[start : start + TEXTS_AT_ONCE]
            texts = self._store.content(reviews["key"][rows])["text"].fill_null("").to_list()
            fresh = Tokens(texts).terms().split()
            self._terms.update(zip((names[row] for row in rows), fresh, strict=True))
        terms = Terms.join([self._terms[name] for name in names])
        self._terms = dict(zip(names, terms.split(), strict=True))
        return terms


def _shared_out(chances: Array, sample: Sample) -> Array:
    """Chances scaled so that they add up to the reports that there are."""
    return chances * (sample.weight @ sample.reported / (sample.weight @ chances))


def _fit(
    terms: Terms, sample: Sample, expected: Array, folds: Array
) -> tuple[TextModel, Array] | None:
    counts = np.bincount(terms.slots, minlength=TERM_SLOTS)
    rarity = (1 + np.log((len(folds) + 1) / (counts + 1))).astype("<f2")
    shared = np.flatnonzero(counts > 1)  # a term of one text can tell nothing of another
    matrix = _term_matrix(terms, rarity.astype(np.float32), shared)
    training = (sample.weight[:, None] * (folds[:, None] != np.arange(_FOLDS))).astype(np.float32)
    if not training.any(axis=0).all():
        return None

    regression = TermRegression(matrix, sample.reported, expected, training)
    surprise = sample.weight * (sample.reported - expected)
    own_fold = np.arange(len(folds)), folds
    best, best_agreement = None, 0.0
    for _ in range(_MOST_STEPS):  # stopping early is the regularisation
        regression.learn_step()
        held_out = regression.logits[own_fold]
        spread = np.sqrt(np.average(held_out**2, weights=sample.weight)) + 1e-9
        agreement = held_out @ surprise / spread
        if agreement <= best_agreement * 1.005:
            break
        best_agreement = agreement
        best = regression.term_weights.mean(axis=1) / spread, held_out / spread
    if best is None:
        return None
    weights = np.zeros(TERM_SLOTS, "<f2")
    weights[shared] = best[0][1:]
    intercept = -float(np.average(matrix @ best[0], weights=sample.weight))
    model = TextModel(rarity.tobytes(), weights.tobytes(), intercept)
    return model, np.clip(best[1], -LARGEST_SCORE, LARGEST_SCORE).astype(np.float32)


def _term_matrix(terms: Terms, rarity: Array, slots: Array) -> Any:
    """TF-IDF as a sparse matrix with a column for each of `slots`, after an empty column 0."""
    from scipy.sparse import csr_array

    column = np.zeros(TERM_SLOTS, np.int32)
    column[slots] = np.arange(1, len(slots) + 1)
    columns, bounds = column.take(terms.slots), np.append(0, terms.ends).astype(np.int32)
    values = tf_idf(terms, rarity) * (columns > 0)
    return csr_array((values, columns, bounds), (len(terms.ends), len(slots) + 1))
