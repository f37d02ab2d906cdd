"""The base learners, with one setting for all methods. Each returns margins: above 0 is fake."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.svm import LinearSVC

from shillwatch.models.arrays import Array

Classifier = Callable[[csr_array | Array], Array]

_FEW_FEATURES = 100


def logistic(features: csr_array | Array, among: Array, positive: Array) -> Classifier:
    """Logistic regression, trained on the rows `among`."""
    model = LogisticRegression(C=3, solver="liblinear", **_solver(features))
    return _trained(model, features, among, positive)


def linear_svm(features: csr_array, among: Array, positive: Array) -> Classifier:
    model = LinearSVC(C=1, **_solver(features))
    return _trained(model, features, among, positive)


def naive_bayes(counts: csr_array, positive: Array, negative: Array) -> Array:
    """Every review's log-odds, after each counted towards the two classes with these weights."""
    if not (counts.shape[1] and positive.any() and negative.any()):
        return _majority(positive.sum(), negative.sum())(counts)
    model = MultinomialNB(alpha=0.2)  # a whole count for each term would drown a small class
    for label, weights in enumerate((negative, positive)):
        with np.errstate(divide="ignore"):  # one class is still empty after the first step
            model.partial_fit(counts, np.full(len(weights), label), [0, 1], weights.astype(float))
    return np.diff(model.predict_joint_log_proba(counts)).ravel()


def _solver(features: csr_array | Array) -> dict[str, Any]:
    """The dual problem is many times quicker with text, and the primal without."""
    if features.shape[1] < _FEW_FEATURES:
        return {"dual": False}
    return {"dual": True, "tol": 0.5, "max_iter": 1000, "random_state": 0}


def _trained(model: Any, features: csr_array | Array, among: Array, positive: Array) -> Classifier:
    labels = positive[among]
    if labels.all() or not labels.any() or not features.shape[1]:
        return _majority(labels.sum(), (~labels).sum())
    model.fit(features[among], labels)
    return lambda rows: rows @ model.coef_[0] + model.intercept_[0]


def _majority(positives: float, negatives: float) -> Classifier:
    """All that can be learned from one class, or without features."""
    return lambda rows: np.full(rows.shape[0], np.log((positives + 0.5) / (negatives + 0.5)))
