"""What a method is given, and what it answers."""

from dataclasses import dataclass
from typing import NamedTuple

from shillwatch.models.arrays import Array


@dataclass(frozen=True)
class Task:
    """All that a method learns of the labels. The reviews outside `training` are the test set."""

    training: Array
    positive: Array  # the reported reviews of the training set; its others are unlabelled
    seed: int

    @property
    def unlabelled(self) -> Array:
        return self.training & ~self.positive


class Prediction(NamedTuple):
    """For every review. Scores need only rank."""

    scores: Array
    flagged: Array

    @classmethod
    def from_margins(cls, margins: Array) -> "Prediction":
        return cls(margins, margins > 0)
