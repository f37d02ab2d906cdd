"""What a replay can fairly be graded against, and which scores may stand the test."""

from dataclasses import dataclass, fields
from typing import Literal

import numpy as np
import polars as pl

from shillwatch.replay.report.findings import Findings

# Even when every fake is reported, the last reports fall after the end of the log. So few
# hidden fakes are no test of finding them.
LEAST_HIDDEN_SHARE = 0.1

Basis = Literal["hidden_fakes", "reports", "nothing"]


@dataclass(frozen=True)
class Answers:
    """Reviews whose answer is known, in arrival order. No column shows a review's own label."""

    position: np.ndarray  # in the stream
    time: np.ndarray
    fake: np.ndarray
    reported: np.ndarray
    first_time: np.ndarray
    arrival: np.ndarray
    final: np.ndarray
    flagged: np.ndarray

    def __len__(self) -> int:
        return len(self.fake)

    def __getitem__(self, rows: slice | np.ndarray) -> "Answers":
        return Answers(*(getattr(self, column.name)[rows] for column in fields(self)))

    def later_half(self) -> "Answers":
        """The earlier half is the detector's time to learn."""
        return self[len(self) // 2 :]

    def graded(self, basis: Basis) -> "Answers":
        return self[np.flatnonzero(~self.reported)] if basis == "hidden_fakes" else self


def reviews_with_answers(findings: Findings) -> pl.DataFrame:
    """The reviews with `fake`, which is null where a truth is given and leaves the review out."""
    reviews, truth = findings.reviews, findings.truth
    if truth is None:
        return reviews.with_columns(fake="reported")
    truth = truth.select("review_id", pl.col("fake", "reported").cast(pl.Boolean))
    if not truth["review_id"].equals(reviews["review_id"]):
        ids = reviews.select("review_id")
        truth = ids.join(truth, on="review_id", how="left", maintain_order="left")
        if len(truth) > len(ids):  # an edited review has several rows in a dump
            truth = truth.group_by("review_id", maintain_order=True).max()
    return reviews.with_columns(
        fake=truth["fake"], reported=pl.col("reported") | truth["reported"].fill_null(False)
    )


def known_answers(reviews: pl.DataFrame, threshold: float) -> Answers:
    labelled = pl.col("reported") | pl.col("cleared")
    columns = reviews.select(
        "time",
        "fake",
        "reported",
        "first_time",
        arrival="arrival_score",
        final=pl.when(labelled).then("model_score").otherwise("score"),
        flagged=pl.when(labelled).then(pl.col("model_score") >= threshold).otherwise("flagged"),
    )
    known = columns.with_row_index("position").drop_nulls("fake")
    return Answers(**{column.name: column.to_numpy() for column in known.iter_columns()})


def choose_basis(answers: Answers) -> Basis:
    later = answers.later_half()
    hidden = np.count_nonzero(later.fake & ~later.reported)
    if hidden and hidden >= LEAST_HIDDEN_SHARE * np.count_nonzero(later.fake):
        return "hidden_fakes"
    return "reports" if answers.fake.any() else "nothing"
