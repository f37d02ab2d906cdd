"""River's logistic regression, taught by reports alone and fitted in mini-batches."""

import importlib.util
import sys
from typing import Any

import numpy as np
import polars as pl

from shillwatch.models.learning.scorer import sigmoid, unreported_chance
from shillwatch.models.state.rows import Array


def _import_when_used(name: str) -> None:
    spec = importlib.util.find_spec(name)
    if name not in sys.modules and spec and spec.loader:
        spec.loader = importlib.util.LazyLoader(spec.loader)
        sys.modules[name] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        parent, _, child = name.rpartition(".")
        setattr(sys.modules[parent], child, module)


# River's linear models pull in its distributions and so scipy.stats: two thirds of their import.
_import_when_used("river.proba")

from river import linear_model, optim  # noqa: E402

_LONGEST_STEP = 1.5  # in log-odds, for an average review
_MOST_HALVINGS = 10
_NEAR = 0.3
_SETTLED = 0.03


class ReportLoss(optim.losses.BinaryLoss):
    """The likelihood of reports, when a fake is reported only with the chance `exposure`.

    The model's output then is the chance of being fake, not of being reported. With an exposure
    of 1 this is the usual log loss. `offset` holds the log-odds that learning starts from.
    """

    def __init__(self, exposure: Array, offset: Array) -> None:
        self.exposure = exposure
        self.offset = offset

    def __call__(self, y_true: Any, y_pred: Any) -> Any:
        chance = self.exposure * sigmoid(y_pred + self.offset)
        return -np.log(np.where(y_true, chance, 1 - chance))

    def gradient(self, y_true: Any, y_pred: Any) -> Any:
        fake = sigmoid(y_pred + self.offset)
        return fake - np.where(y_true, 1, unreported_chance(fake, self.exposure))

    def curvature(self, y_pred: Array) -> Array:
        """The Fisher information of each example."""
        fake = sigmoid(y_pred + self.offset)
        return self.exposure * fake * (1 - fake) * (1 - unreported_chance(fake, self.exposure))

    def mean_func(self, y_pred: Any) -> Any:
        return sigmoid(y_pred + self.offset)


class NewtonStep(optim.base.Optimizer):
    """Fisher scoring, with a ridge that pulls the weights towards a prior.

    It settles in a few steps on correlated features, where AdaGrad needs hundreds.
    """

    def __init__(
        self,
        features: Array,
        reported: Array,
        weight: Array,
        loss: ReportLoss,
        ridge: Array,
        pull: Array,  # where the prior lies, seen from the start
    ) -> None:
        super().__init__(lr=1.0)
        self.features, self.reported, self.weight, self.loss = features, reported, weight, loss
        self.ridge, self.pull = ridge, pull
        self.logits = np.zeros(len(weight))  # what the steps so far have added
        self.hessian = np.diag(ridge)
        self.last_step = np.inf
        self._cost = self._cost_at(np.zeros(len(pull)), self.logits)

    def _step_with_dict(self, w: Any, g: Any) -> Any:
        moved = np.array([w[name] for name in g])
        if self.last_step > _NEAR:  # after a short step, the last curvature still serves
            curvature = self.weight * self.loss.curvature(self.logits)
            scaled = np.multiply(self.features, np.sqrt(curvature)[:, None], dtype=np.float32)
            self.hessian = scaled.T @ scaled + np.diag(self.ridge)
        mean_gradient = np.array(list(g.values()))
        gradient = mean_gradient * len(self.weight) + self.ridge * (moved - self.pull)
        step = np.linalg.solve(self.hessian, gradient)
        change = self.features @ step
        self.last_step = float(np.sqrt(np.mean(change * change)))
        share = self._downhill_share(moved, step, change)
        self.logits = self.logits - share * change
        for name, amount in zip(g, share * step, strict=True):
            w[name] -= amount
        return w

    def _downhill_share(self, moved: Array, step: Array, change: Array) -> float:
        """How much of a step to take. Whole steps can swing for ever over a rare, sure feature."""
        share = _LONGEST_STEP / max(self.last_step, _LONGEST_STEP)
        for _ in range(_MOST_HALVINGS):
            cost = self._cost_at(moved - share * step, self.logits - share * change)
            if cost <= self._cost:
                self._cost = cost
                return share
            share /= 2
        return 0

    def _cost_at(self, moved: Array, logits: Array) -> float:
        penalty = self.ridge @ np.square(moved - self.pull) / 2
        return float(self.weight @ self.loss(self.reported, logits) + penalty)


class Regression:
    """Moves the weights `start` to fit a mini-batch. The intercept is a feature of ones."""

    def __init__(
        self,
        features: Array,
        reported: Array,
        exposure: Array,
        weight: Array,
        *,
        start: Array,
        prior: Array,
        ridge: Array,
        steps: int,
    ) -> None:
        self._features, self._reported = features, reported
        self._loss = ReportLoss(exposure, features @ start)
        self._newton = NewtonStep(features, reported, weight, self._loss, ridge, prior - start)
        model = linear_model.LogisticRegression(self._newton, self._loss, intercept_lr=0)
        frame = pl.from_numpy(features, orient="row")
        labels, weights = pl.Series(reported), pl.Series(weight)
        for _ in range(steps):
            model.learn_many(frame, labels, weights)
            if self._newton.last_step < _SETTLED:
                break
        moved = np.array([model.weights[name] for name in frame.columns])
        self.weights = start + moved

    def held_out_logits(self) -> Array:
        """Each example's log-odds had it been left out of the fit, by one Newton step back."""
        moved, weight = self._newton.logits, self._newton.weight
        inverse = np.linalg.inv(self._newton.hessian).astype(np.float32)
        columns = self._features.T.astype(np.float32)
        leverage = weight * _dots(inverse @ columns, columns)
        room = np.maximum(1 - leverage * self._loss.curvature(moved), 0.2)
        shift = self._loss.gradient(self._reported, moved) * leverage / room
        return self._loss.offset + moved + shift


class TermRegression(linear_model.LogisticRegression):
    """River's regression for sparse mini-batches, which its own `learn_many` does not take.

    It fits one column of weights for each column of `weight`, such as the folds of a sample.
    """

    def __init__(self, terms: Any, reported: Array, expected: Array, weight: Array) -> None:
        """`expected` is each text's chance of a report before its terms are looked at."""
        chance = expected.astype(np.float32)[:, None]
        loss = ReportLoss(np.ones(1, np.float32), np.log(chance / (1 - chance)))
        super().__init__(optim.SGD(0.7), loss)
        self._terms, self._reported, self._weight = terms, reported[:, None], weight
        self._shares = weight / weight.sum(axis=0)
        self._curvature = chance * (1 - chance) * weight
        self.term_weights = np.zeros((terms.shape[1], weight.shape[1]), np.float32)
        self.logits = np.zeros(weight.shape, np.float32)  # centred on the average text

    def learn_step(self) -> None:
        """One step of steepest descent, a little short of the best length."""
        error = self._centred(self.loss.gradient(self._reported, self.logits)) * self._weight
        gradient = self._terms.T @ error
        change = self._centred(self._terms @ gradient)
        length = _dots(error, change) / (_dots(self._curvature * change, change) + 1e-12)
        self.optimizer.step(self.term_weights, gradient * length)  # in place
        self.logits -= self.optimizer.learning_rate * length * change

    def _centred(self, values: Array) -> Array:
        return values - _dots(values, self._shares)


def _dots(left: Array, right: Array) -> Array:
    return np.einsum("ij,ij->j", left, right)
