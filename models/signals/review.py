"""Signals of the review itself."""

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.signals.definition import signal
from shillwatch.models.signals.shapes import Features, report_features, some


@signal(
    1, "The rating is {0:star}", shows=["rating"], prior=(0.3, 0.1, -0.3, 0.5), circumstantial=True
)
def stars(rating: Array) -> Features:
    return rating < 1.5, np.abs(rating - 2) <= 0.5, np.abs(rating - 3) < 0.5, rating > 4.5


@signal(
    2,
    "The text has only {0:character}",
    shows=["length"],
    prior=(-0.2,),
    show_if=lambda size: size < 100,
    circumstantial=True,
)
def text_length(length: Array) -> Features:
    return (np.clip(np.log(length / 100), -1.5, 1.5),)


@signal(
    3,
    "The wording resembles that of reported reviews",
    shows=["text_score"],
    prior=(0.4,),
    show_if=some,
)
def text_wording(text_score: Array) -> Features:
    return (text_score,)


@signal(
    4,
    "The text is a near-copy of {0:other review}",
    shows=["copy_reviews"],
    prior=(0, 1.4),
    show_if=some,
)
def copied_text(copy_reviews: Array) -> Features:
    # One copy is often a review that was posted twice; a template leaves many.
    return copy_reviews > 0, np.log(np.clip(copy_reviews, 1, 20))


@signal(
    5,
    "{0} of {1:near-copy} of this text {0:was/were} reported",
    shows=["copy_reported", "copy_reviews"],
    prior=(0.4, 0, 0),
    show_if=some,
)
def copy_reports(copy_reported: Array, copy_reviews: Array, report_share: float) -> Features:
    return report_features(copy_reported, copy_reviews, report_share)


@signal(
    6,
    "Its wording resembles reported reviews, and little else is known",
    shows=["text_score"],
    prior=(0, 0, 0),
    show_if=some,
)
def lone_wording(
    text_score: Array, rating: Array, user_reviews: Array, source_reviews: Array
) -> Features:
    return (
        text_score * (source_reviews == 0),
        text_score * (user_reviews == 0),
        text_score * (rating > 4.5),
    )


COORDINATED = 7


@signal(
    COORDINATED,
    "It acts together with {0:other review} in a way that chance does not explain",
    shows=["coordinated_with"],
    prior=(0,),
    show_if=some,
)
def coordinated(coordinated_with: Array) -> Features:
    # Beside what this weight learns, the sweep gives every such review a least score.
    return (coordinated_with > 0,)


@signal(8, "", shows=["unwatched_discount"], prior=(1,), show_if=some)
def unwatched_kind(unwatched_discount: Array) -> Features:
    # It never speaks against a review. Audits and decisions on such reviews correct its weight.
    return (unwatched_discount,)
