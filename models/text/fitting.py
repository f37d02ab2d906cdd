"""Fitting the text model afresh, and teaching it further mini-batches.

It learns what behaviour leaves unexplained: `expected` is each text's chance of a report before
its terms are looked at.
"""

from typing import Any

import numpy as np
from river import optim
from scipy.sparse import csr_array
from scipy.special import expit, logit

from shillwatch.models.arrays import Array
from shillwatch.models.learning.samples import Sample
from shillwatch.models.text.model import LARGEST_SCORE, TextModel, tf_idf
from shillwatch.models.text.tokens import TERM_SLOTS, Terms

FOLDS = 8
_MOST_STEPS = 12
_STEP_SHARE = 0.7  # of the best length, which keeps steepest descent from zigzagging
_LEAST_GAIN = 1.005
_FEWEST_FOR_SPREAD = 30
# How much a later text weighs beside one of the fit. It is less, because single steps are noisier
# than the fit's steps over all texts, and no held-out fold stops them.
_LATER_WEIGHT = 0.5


def fit_text(
    terms: Terms, sample: Sample, expected: Array, folds: Array
) -> tuple[TextModel, Array] | None:
    """The model, and each text's score from the folds that it was left out of.

    All folds descend at once on one sparse matrix, which River's `learn_many` does not take.
    Stopping when the held-out scores cease to improve is the regularisation.
    """
    counts = np.bincount(terms.slots, minlength=TERM_SLOTS)
    rarity = (1 + np.log((len(folds) + 1) / (counts + 1))).astype("<f2")
    vocabulary = np.flatnonzero(counts > 1)  # a term of one text can tell nothing of another
    matrix = _term_matrix(terms, rarity.astype(np.float32), vocabulary)
    training = (sample.weight[:, None] * (folds[:, None] != np.arange(FOLDS))).astype(np.float32)
    if not training.any(axis=0).all():
        return None

    descent = _Descent(matrix, sample.reported, expected, training)
    surprise = sample.weight * (sample.reported - expected)
    best, best_agreement = None, 0.0
    for _ in range(_MOST_STEPS):
        descent.step()
        held_out = descent.logits[np.arange(len(folds)), folds]
        spread = float(np.sqrt(np.average(held_out**2, weights=sample.weight))) + 1e-9
        agreement = held_out @ surprise / spread
        if agreement <= best_agreement * _LEAST_GAIN:
            break
        best_agreement = agreement
        best = descent.weights.mean(axis=1) / spread, held_out / spread, spread, descent.travelled
    if best is None:
        return None
    learned, scores, spread, travelled = best
    weights = np.zeros(TERM_SLOTS, "<f2")
    weights[vocabulary] = learned[1:]
    model = TextModel(
        rarity=rarity.tobytes(),
        weights=weights.tobytes(),
        intercept=-float(np.average(matrix @ learned, weights=sample.weight)),
        spread=spread,
        learning_rate=_LATER_WEIGHT * travelled / spread,
    )
    return model, np.clip(scores, -LARGEST_SCORE, LARGEST_SCORE).astype(np.float32)


def learn_texts(model: TextModel, terms: Terms, sample: Sample, expected: Array) -> TextModel:
    """The model after River has learned from some more texts."""
    regression, loss = model.new_regression(), _UnexplainedLoss(model.spread)
    optimiser = _TermStep(model.learning_rate, np.square(model.term_rarity).data)
    regression.mutate({"loss": loss, "optimizer": optimiser})
    for example, reported, weight, offset in zip(
        model.examples(terms),
        sample.reported.tolist(),
        sample.weight.tolist(),
        logit(expected).tolist(),
        strict=True,
    ):
        loss.offset = offset
        regression.learn_one(example, reported, w=weight)
    # Scores must compare across versions, so those of these texts keep their mean and spread.
    learned = model.with_weights_of(regression)
    (mean, spread), (new_mean, new_spread) = (
        each.mean_and_spread(terms, sample.weight) for each in (model, learned)
    )
    factor = spread / new_spread if len(sample.rows) >= _FEWEST_FOR_SPREAD else 1.0
    return learned.rescaled(factor, shift=mean - factor * new_mean)


class _UnexplainedLoss(optim.losses.Log):
    """Log loss on what a text's score adds to `offset`, the log-odds that behaviour gives."""

    def __init__(self, spread: float, offset: float = 0.0) -> None:
        super().__init__()
        self.spread, self.offset = spread, offset

    def __call__(self, y_true: Any, y_pred: Any) -> Any:
        return super().__call__(y_true, self.offset + self.spread * y_pred)

    def gradient(self, y_true: Any, y_pred: Any) -> Any:
        return super().gradient(y_true, self.offset + self.spread * y_pred)


class _TermStep(optim.base.Optimizer):
    """Gradient descent on TF-IDF, for a regression that holds each weight times its rarity."""

    def __init__(self, lr: float, squared_rarity: memoryview) -> None:
        super().__init__(lr)
        self.squared_rarity = squared_rarity

    def step(self, w: Any, g: Any) -> Any:
        rate, squared_rarity = self.learning_rate, self.squared_rarity
        for slot, gradient in g.items():
            w[slot] -= rate * squared_rarity[slot] * gradient
        return w


class _Descent:
    """Steepest descent of the log loss, with one column of weights for each column of `weight`."""

    def __init__(self, terms: csr_array, reported: Array, expected: Array, weight: Array) -> None:
        chance = expected.astype(np.float32)[:, None]
        self._terms, self._reported, self._weight = terms, reported[:, None], weight
        self._offset, self._curvature = logit(chance), chance * (1 - chance) * weight
        self._shares = weight / weight.sum(axis=0)
        self.weights = np.zeros((terms.shape[1], weight.shape[1]), np.float32)
        self.logits = np.zeros(weight.shape, np.float32)  # centred on the average text
        self.travelled = 0.0  # the sum of the step lengths

    def step(self) -> None:
        error = self._centred(expit(self.logits + self._offset) - self._reported) * self._weight
        gradient = self._terms.T @ error
        change = self._centred(self._terms @ gradient)
        best = _dots(error, change) / (_dots(self._curvature * change, change) + 1e-12)
        self.weights -= gradient * (_STEP_SHARE * best)
        self.logits -= change * (_STEP_SHARE * best)
        self.travelled += _STEP_SHARE * float(best.mean())

    def _centred(self, values: Array) -> Array:
        return values - _dots(values, self._shares)


def _dots(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->j", left, right)


def _term_matrix(terms: Terms, rarity: Array, slots: Array) -> csr_array:
    """TF-IDF as a sparse matrix with a column for each of `slots`, after an empty column 0."""
    column = np.zeros(TERM_SLOTS, np.int32)
    column[slots] = np.arange(1, len(slots) + 1)
    columns, bounds = column.take(terms.slots), np.append(0, terms.ends).astype(np.int32)
    values = tf_idf(terms, rarity) * (columns > 0)
    return csr_array((values, columns, bounds), (len(terms.ends), len(slots) + 1))
