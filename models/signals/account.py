"""Signals of a review's account."""

import numpy as np
from numpy import log1p

from shillwatch.models.arrays import Array
from shillwatch.models.signals.definition import signal
from shillwatch.models.signals.shapes import (
    Features,
    excess,
    lift,
    most,
    none,
    report_features,
    some,
)


@signal(
    10,
    "The account has {0:other review}",
    shows=["user_reviews"],
    prior=(0.7, 0.2, -0.5),
    show_if=lambda reviews: reviews < 3,
    circumstantial=True,
)
def new_account(user_reviews: Array) -> Features:
    return user_reviews == 0, user_reviews == 1, log1p(np.minimum(user_reviews, 50))


@signal(
    11,
    "{0} of this account's {1:other review} {0:was/were} reported",
    shows=["user_reported", "user_reviews"],
    prior=(0.6, 1, 0),
    show_if=some,
)
def user_reports(user_reported: Array, user_reviews: Array, report_share: float) -> Features:
    return report_features(user_reported, user_reviews, report_share)


@signal(
    12,
    "{0} of this account's {1:other review} gave five stars",
    shows=["user_tops", "user_reviews"],
    prior=(0.5, 0),
    show_if=most,
)
def user_ratings(user_tops: Array, user_lows: Array, user_reviews: Array) -> Features:
    return excess(user_tops, user_reviews, 0.4), excess(user_lows, user_reviews, 0.25)


@signal(
    13,
    "The account's other reviews lie about {0:day} from this one",
    shows=["user_age", "user_reviews"],
    prior=(-0.2, 0.5),
    show_if=lambda age, reviews: (age < 14) & (reviews > 0),
    circumstantial=True,
)
def account_age(user_age: Array, user_reviews: Array) -> Features:
    return log1p(np.minimum(user_age, 1000)), (user_age < 1.5) & (user_reviews > 0)


@signal(
    14,
    "The account's other texts resemble reported reviews",
    shows=["user_text_score"],
    prior=(0.2,),
    show_if=some,
)
def user_wording(user_text_score: Array, user_reviews: Array) -> Features:
    return (user_text_score / 10 / (user_reviews + 1),)


@signal(
    15,
    "A new account that gives {0:star}",
    shows=["rating", "user_reviews"],
    prior=(0, 0),
    show_if=lambda rating, reviews: (reviews == 0) & (np.abs(rating - 3.5) > 1),
    circumstantial=True,
)
def extreme_newcomer(rating: Array, user_reviews: Array) -> Features:
    return (user_reviews == 0) & (rating > 4.5), (user_reviews == 0) & (rating < 2.5)


@signal(
    16,
    "The sweep suspects {0} of this account's {1:other review}",
    shows=["user_reliable_positive", "user_reviews"],
    prior=(0, 0),
    show_if=some,
)
def user_suspects(
    user_reliable_positive: Array, user_reliable_negative: Array, user_reviews: Array
) -> Features:
    return user_reliable_positive / (user_reviews + 1), user_reliable_negative / (user_reviews + 1)


@signal(
    17,
    "None of this account's reviews was cleared",
    shows=["user_cleared"],
    prior=(-2,),
    show_if=none,
    circumstantial=True,
)
def user_cleared(user_cleared: Array, user_reviews: Array) -> Features:
    return (user_cleared / (user_reviews + 1),)


@signal(
    53,
    "The account's other reviews drew {0:report} where their behaviour suggests {1:.1f}",
    shows=["user_reported", "user_expected"],
    prior=(0,),
    show_if=np.greater,
)
def user_surprise(user_reported: Array, user_expected: Array) -> Features:
    return (lift(user_reported, user_expected, 1, 0.3),)


@signal(
    54,
    "The account has written nothing else, before or in the {0:day} since",
    shows=["user_silence", "user_reviews"],
    prior=(0.1,),
    show_if=lambda silence, reviews: reviews == 0,
    circumstantial=True,
)
def abandoned_account(user_silence: Array, user_reviews: Array) -> Features:
    return ((user_reviews == 0) * (log1p(user_silence) - 4),)


@signal(
    18,
    "{0} of this account's {1:other review} {0:acts/act} together with others",
    shows=["user_coordinated", "user_reviews"],
    prior=(1.5,),
    show_if=some,
)
def user_coordination(user_coordinated: Array, user_reviews: Array) -> Features:
    return (user_coordinated / (user_reviews + 1),)
