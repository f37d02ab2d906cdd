"""The experiments. Only this module holds both the true labels and a method's answers."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array
from shillwatch.models.published import Prediction, Task
from shillwatch.replay.evaluation.grades import GRADES, grade
from shillwatch.replay.evaluation.methods import OWN, Method

FOLDS = 10
FULL_SHARE = (FOLDS - 1) / FOLDS
REPORTED_SHARES = (0.1, 0.3, 0.5)
DRAWS = 3  # of each smaller training set, and of each set of reports
HIDDEN_PARTS = 3


@dataclass(frozen=True)
class Trial:
    """One task, and the reviews on which it is graded."""

    share: float
    number: int
    task: Task
    graded: Array


def deal(size: int, parts: int, seed: int) -> Array:
    """Shuffle reviews into even parts. Labels play no part, so they cannot leak this way."""
    return np.random.default_rng(seed).permutation(size) % parts


def cross_validation(fake: Array, seed: int) -> Iterator[Trial]:
    """Train on one fold, on two, up to nine, and test on all the others."""
    folds = deal(len(fake), FOLDS, seed)
    for taken in range(1, FOLDS):
        for number in range(FOLDS if taken == FOLDS - 1 else DRAWS):
            first = number + 1 if taken == FOLDS - 1 else number * (FOLDS // DRAWS)
            training = (folds - first) % FOLDS < taken
            yield Trial(taken / FOLDS, number, Task(training, fake & training, seed), ~training)


def hidden_positives(fake: Array, seed: int) -> Iterator[Trial]:
    """Report some fakes, leave all else unlabelled, and grade on the unreported reviews."""
    everyone = np.ones(len(fake), bool)
    for share in REPORTED_SHARES:
        for number in range(DRAWS):
            fakes = np.random.default_rng([seed, number]).permutation(np.flatnonzero(fake))
            reported = np.zeros(len(fake), bool)
            reported[fakes[: round(share * len(fakes))]] = True
            yield Trial(share, number, Task(everyone, reported, seed), ~reported)


def predict(name: str, method: Method, task: Task) -> Prediction:
    """A method's answer. The published ones need a test set, so where there is none, they answer
    for the unreported reviews part by part: taught that a review is negative, they would repeat it.
    """
    if name == OWN or not task.training.all():
        return method(task)
    parts = deal(len(task.training), HIDDEN_PARTS, task.seed)
    scores, flagged = np.zeros(len(parts)), np.zeros(len(parts), bool)
    for part in range(HIDDEN_PARTS):
        tested = (parts == part) & ~task.positive
        answer = method(Task(~tested, task.positive, task.seed))
        scores[tested], flagged[tested] = answer.scores[tested], answer.flagged[tested]
    return Prediction(scores, flagged)


def run_trials(
    trials: list[Trial], methods: Mapping[str, Method], fake: Array, advance: Callable[[int], None]
) -> pl.DataFrame:
    """A row of grades for each method and trial."""
    rows = []
    for name, method in methods.items():
        for trial in trials:
            scores, flagged = predict(name, method, trial.task)
            grades = grade(fake[trial.graded], scores[trial.graded], flagged[trial.graded])
            rows.append({"method": name, "share": trial.share, "number": trial.number} | grades)
            advance(1)
    return pl.DataFrame(rows, schema_overrides=dict.fromkeys(GRADES, pl.Float64))
