"""River's logistic regression, with a loss for learning from reports alone and a Newton optimiser.

Both are River's own extension points, so the regression itself is River's class, unchanged.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from river import optim
from river.linear_model import LogisticRegression

from shillwatch.models.arrays import Array

# Lengths of a step, as the root mean square of what it adds to the examples' log-odds.
_LONGEST_STEP = 1.5
_SHORT_STEP = 0.3  # after such a step, the last curvature still serves
_LAST_STEP = 0.03
_MOST_STEPS = 8
_MOST_HALVINGS = 10
_FEWER_THAN_A_FRAME = 32  # so many examples are scored sooner than a frame of them is built


def sigmoid(logits: Array) -> Array:
    return 1 / (1 + np.exp(-np.clip(logits, -30, 30)))


def unreported_chance(fake: Array, exposure: Array) -> Array:
    """The chance of being fake, given no report where a fake gets one with chance `exposure`."""
    return fake * (1 - exposure) / np.maximum(1 - fake * exposure, 1e-6)


class _Assign(optim.base.Optimizer):
    """An optimiser is River's one way to write a model's weights. This one loads stored ones."""

    def __init__(self, weights: Mapping[Any, float]) -> None:
        super().__init__(lr=0)
        self.weights = weights

    def step(self, w: Any, g: Any) -> Any:
        w.update(self.weights)
        return w


def regression_with(weights: dict[Any, float], intercept: float = 0.0) -> LogisticRegression:
    """
    >>> regression_with({"copies": 2.0}, intercept=-2.0).predict_proba_one({"copies": 1})
    {False: 0.5, True: 0.5}
    """
    regression = LogisticRegression(_Assign(weights), intercept_init=intercept, intercept_lr=0)
    regression.learn_one(weights, False, w=0)
    regression.mutate({"optimizer": optim.SGD()})
    return regression


def as_frame(features: Array, names: Sequence[str]) -> pl.DataFrame:
    """A matrix with a row for each feature, as the frame that River takes."""
    return pl.DataFrame(features.T, list(names), orient="row")


def chances_of(regression: LogisticRegression, features: Array, names: Sequence[str]) -> Array:
    if features.shape[1] <= _FEWER_THAN_A_FRAME:
        examples: Any = (dict(zip(names, values, strict=True)) for values in features.T.tolist())
        return np.array([regression.predict_proba_one(example)[True] for example in examples])
    chances: Any = regression.predict_proba_many(as_frame(features, names))
    return chances["True"].to_numpy()


class ReportLoss(optim.losses.BinaryLoss):
    """The likelihood of reports, when a fake is reported only with the chance `exposure`.

    The model's output then is the chance of being fake, not of being reported. With an exposure
    of 1 this is the usual log loss.
    """

    def __init__(self, exposure: Array) -> None:
        self.exposure = exposure

    def __call__(self, y_true: Any, y_pred: Any) -> Any:
        chance = self.exposure * sigmoid(y_pred)
        return -np.log(np.where(y_true, chance, 1 - chance))

    def gradient(self, y_true: Any, y_pred: Any) -> Any:
        fake = sigmoid(y_pred)
        return fake - np.where(y_true, 1, unreported_chance(fake, self.exposure))

    def curvature(self, y_pred: Array) -> Array:
        """The Fisher information of each example."""
        fake = sigmoid(y_pred)
        return self.exposure * fake * (1 - fake) * (1 - unreported_chance(fake, self.exposure))

    def mean_func(self, y_pred: Any) -> Any:
        return sigmoid(y_pred)


class MiniBatch(NamedTuple):
    names: Sequence[str]
    features: Array  # a row for each name, and a column for each example
    reported: Array
    exposure: Array
    weight: Array


class Prior(NamedTuple):
    """What is believed of the weights before a mini-batch: a normal distribution."""

    mean: Array
    precision: Array  # the inverse of its covariance matrix


class NewtonStep(optim.base.Optimizer):
    """Fisher scoring on one mini-batch, held towards a prior.

    It settles in a few steps on correlated features, where AdaGrad needs hundreds. Afterwards
    `precision` is that of the new weights, which makes them the prior of the next mini-batch.
    """

    def __init__(self, batch: MiniBatch, loss: ReportLoss, prior: Prior) -> None:
        super().__init__(lr=1.0)
        self.batch, self.loss, self.prior = batch, loss, prior
        self.precision = prior.precision
        self.step_length = np.inf

    def step(self, w: Any, g: Any) -> Any:
        batch, prior = self.batch, self.prior
        weights = np.array([w[name] for name in batch.names])
        logits = weights @ batch.features
        if self.step_length > _SHORT_STEP:
            curvature = batch.weight * self.loss.curvature(logits)
            scaled = np.multiply(batch.features, np.sqrt(curvature), dtype=np.float32)
            self.precision = scaled @ scaled.T + prior.precision
        gradient = np.array([g[name] for name in batch.names]) * len(logits)  # River gives a mean
        step = np.linalg.solve(self.precision, gradient + prior.precision @ (weights - prior.mean))
        change = step @ batch.features
        self.step_length = float(np.sqrt(np.mean(change * change)))

        # Whole steps can swing for ever over a feature that is rare and nearly certain.
        share, cost = (
            _LONGEST_STEP / max(self.step_length, _LONGEST_STEP),
            self._cost(weights, logits),
        )
        for _ in range(_MOST_HALVINGS):
            if self._cost(weights - share * step, logits - share * change) <= cost:
                w.update(dict(zip(batch.names, (weights - share * step).tolist(), strict=True)))
                break
            share /= 2
        return w

    def held_out_logits(self, weights: Array) -> Array:
        """Each example's log-odds had it been left out of the fit, by one Newton step back."""
        batch, logits = self.batch, weights @ self.batch.features
        features = batch.features.astype(np.float32)
        spread = np.linalg.inv(self.precision).astype(np.float32) @ features
        leverage = batch.weight * np.einsum("ij,ij->j", spread, features)
        room = np.maximum(1 - leverage * self.loss.curvature(logits), 0.2)
        return logits + self.loss.gradient(batch.reported, logits) * leverage / room

    def _cost(self, weights: Array, logits: Array) -> float:
        away = weights - self.prior.mean
        penalty = away @ self.prior.precision @ away / 2
        return float(self.batch.weight @ self.loss(self.batch.reported, logits) + penalty)


def learn_reports(
    regression: LogisticRegression, batch: MiniBatch, prior: Prior, steps: int = _MOST_STEPS
) -> NewtonStep:
    """Teach a regression one mini-batch. Its intercept is a feature of ones."""
    loss = ReportLoss(batch.exposure)
    optimiser = NewtonStep(batch, loss, prior)
    regression.mutate({"loss": loss, "optimizer": optimiser})
    frame = as_frame(batch.features, batch.names)
    reported, weight = pl.Series(batch.reported), pl.Series(batch.weight)
    for _ in range(steps):
        regression.learn_many(frame, reported, weight)
        if optimiser.step_length < _LAST_STEP:
            break
    return optimiser
