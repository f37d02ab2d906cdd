"""Fits the text model to a bounded sample, and scores that sample out of fold."""

from typing import NamedTuple

import numpy as np

from models.batch import Batch
from models.records import Array, Rows
from models.regression import TermRegression
from models.reports import Reports, Sample, uniform
from models.store import Store
from models.text import TERM_SLOTS, Terms, Tokens
from models.text_model import LARGEST_SCORE, TextModel, tf_idf

_SAMPLE = 16_000
_FOLDS = 8
_MOST_STEPS = 12
_FEWEST_REPORTS = 10
_MOST_CACHED = 150_000


class TextFit(NamedTuple):
    model: TextModel
    rows: Array  # the sample, and
    wording: Array  # its scores, each by a model that saw no review of the same account


class TextLearner:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._terms: dict[int, Array] = {}  # by review key and content stamp

    def remember(self, batch: Batch) -> None:
        """Keep a batch's terms, which saves splitting its texts again. It changes no result."""
        if len(self._terms) < _MOST_CACHED:
            names = (batch.key ^ batch.content["stamp"])[batch.with_text].tolist()
            texts = (slots for terms in batch.terms for slots in terms.split())
            self._terms.update(zip(names, texts, strict=True))

    def fit(self, reports: Reports) -> TextFit | None:
        with_text = reports.reviews["length"] > 0
        if np.count_nonzero(with_text & reports.reported) < _FEWEST_REPORTS:
            return None
        sample = reports.sample(_SAMPLE, recency=0, among=with_text)
        reviews = reports.reviews.take(sample.rows)
        authors = np.where(reviews["user"] != 0, reviews["user"], reviews["key"])
        folds = (uniform(authors, 2) * _FOLDS).astype(int)
        fitted = _fit(self._terms_of(reviews), sample, folds)
        return fitted and TextFit(fitted[0], sample.rows, fitted[1])

    def _terms_of(self, reviews: Rows) -> Terms:
        names = (reviews["key"] ^ reviews["stamp"]).tolist()
        unknown = [row for row, name in enumerate(names) if name not in self._terms]
        for start in range(0, len(unknown), 512):
            rows = unknown[start : start + 512]
            texts = self._store.content(reviews["key"][rows])["text"].fill_null("").to_list()
            fresh = Tokens(texts).terms().split()
            self._terms.update(zip((names[row] for row in rows), fresh, strict=True))
        terms = Terms.join([self._terms[name] for name in names])
        self._terms = dict(zip(names, terms.split(), strict=True))
        return terms


def _fit(terms: Terms, sample: Sample, folds: Array) -> tuple[TextModel, Array] | None:
    from scipy.sparse import csr_array

    size, everyone = len(folds), np.arange(len(folds))
    counts = np.bincount(terms.slots, minlength=TERM_SLOTS)
    rarity = np.log((size + 1) / (counts + 1)).astype("<f2")
    values = tf_idf(terms, rarity.astype(np.float32))
    # A term of one text can tell nothing of another; all such share the unused column 0.
    shared = np.flatnonzero(counts > 1)
    column = np.zeros(TERM_SLOTS, np.int32)
    column[shared] = np.arange(1, len(shared) + 1)
    columns = column.take(terms.slots)
    bounds = np.append(0, terms.ends).astype(np.int32)
    matrix = csr_array((values * (columns > 0), columns, bounds), (size, len(shared) + 1))

    weight = sample.weight * np.where(sample.reported, 1, np.maximum(sample.maturity, 0.01))
    training = (weight[:, None] * (folds[:, None] != np.arange(_FOLDS))).astype(np.float32)
    if not training.any(axis=0).all():
        return None
    regression = TermRegression(matrix, sample.reported, training)
    target = weight * (sample.reported - np.average(sample.reported, weights=weight))
    best, best_agreement = None, 0.0
    for _ in range(_MOST_STEPS):  # stopping early is the regularisation
        regression.learn_step()
        scores = matrix @ regression.term_weights
        held_out, centres = scores[everyone, folds], np.zeros(_FOLDS)
        for fold in np.unique(folds):
            centres[fold] = np.average(held_out[folds == fold], weights=weight[folds == fold])
        held_out = held_out - centres[folds]
        spread = np.sqrt(np.average(held_out**2, weights=weight)) + 1e-9
        agreement = held_out @ target / spread
        if agreement <= best_agreement * 1.002:
            break
        best_agreement = agreement
        best = (
            regression.term_weights.mean(axis=1) / spread,
            centres.mean() / spread,
            held_out / spread,
        )
    if best is None:
        return None
    weights = np.zeros(TERM_SLOTS, "<f2")
    weights[shared] = best[0][1:]
    model = TextModel(rarity.tobytes(), weights.tobytes(), -float(best[1]))
    return model, np.clip(best[2], -LARGEST_SCORE, LARGEST_SCORE).astype(np.float32)
