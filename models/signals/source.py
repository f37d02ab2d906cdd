"""Signals of where a review came from: its IP, its subnet, or a declared source."""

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
    smallness,
    some,
)


@signal(
    20,
    "At least {0:account} wrote other reviews from this {field}",
    shows=["source_accounts"],
    prior=(0.5, 0.5, 0.5, 0.3, 0),
    show_if=some,
)
def shared_source(source_accounts: Array, source_reviews: Array) -> Features:
    small = smallness(source_reviews)
    steps = [small * (source_accounts >= accounts) for accounts in (1, 2, 4, 9)]
    return *steps, 1 - small


@signal(
    21,
    "{0} of {1:other review} from this {field} {0:was/were} reported",
    shows=["source_reported", "source_reviews"],
    prior=(0.6, 0.3, 0),
    show_if=some,
)
def source_reports(source_reported: Array, source_reviews: Array, report_share: float) -> Features:
    return report_features(source_reported, source_reviews, report_share)


@signal(
    22,
    "{0} of {1:other review} from this {field} gave five stars",
    shows=["source_tops", "source_reviews"],
    prior=(1, -0.5),
    show_if=most,
)
def source_ratings(source_tops: Array, source_lows: Array, source_reviews: Array) -> Features:
    return excess(source_tops, source_reviews, 0.4), excess(source_lows, source_reviews, 0.25)


@signal(
    23,
    "Other texts from this {field} resemble reported reviews",
    shows=["source_text_score"],
    prior=(0.4,),
    show_if=some,
)
def source_wording(source_text_score: Array, source_reviews: Array) -> Features:
    return (source_text_score / 10 / (source_reviews + 1),)


@signal(
    24,
    "The rating follows a pattern among the {0:other review} from this {field}",
    shows=["source_reviews"],
    prior=(-0.3, 0),
    show_if=some,
)
def source_pattern(rating: Array, source_accounts: Array, source_reviews: Array) -> Features:
    crowd = log1p(source_accounts) * smallness(source_reviews)
    return crowd * (np.abs(rating - 2.5) < 1), crowd * (rating > 4.5)


@signal(
    25,
    "The sweep suspects {0} of {1:other review} from this {field}",
    shows=["source_reliable_positive", "source_reviews"],
    prior=(0, 0),
    show_if=some,
)
def source_suspects(
    source_reliable_positive: Array, source_reliable_negative: Array, source_reviews: Array
) -> Features:
    return source_reliable_positive / (source_reviews + 1), source_reliable_negative / (
        source_reviews + 1
    )


@signal(
    26,
    "No review from this {field} was cleared",
    shows=["source_cleared"],
    prior=(-2,),
    show_if=none,
    circumstantial=True,
)
def source_cleared(source_cleared: Array, source_reviews: Array) -> Features:
    return (source_cleared / (source_reviews + 1),)


@signal(
    27,
    "{0} of {1:review} from addresses near this {field} {0:was/were} reported",
    shows=["subnet_reported", "subnet_reviews"],
    prior=(0.4, 0, 0),
    show_if=some,
)
def subnet_reports(subnet_reported: Array, subnet_reviews: Array, report_share: float) -> Features:
    return report_features(subnet_reported, subnet_reviews, report_share)


@signal(
    28,
    "{0} of {1:review} from addresses near this {field} came from new accounts",
    shows=["subnet_newcomers", "subnet_reviews"],
    prior=(0.5, 0),
    show_if=most,
)
def subnet_accounts(
    subnet_newcomers: Array, subnet_reviews: Array, newcomer_share: float
) -> Features:
    return lift(subnet_newcomers, subnet_reviews, newcomer_share, 5), log1p(subnet_reviews)


@signal(
    29,
    "{0} of {1:other review} from this {field} with the same rating {0:was/were} reported",
    shows=["same_rating_reported", "same_rating_reviews"],
    prior=(0.3, 0, 0),
    show_if=some,
)
def same_rating_reports(
    same_rating_reported: Array, same_rating_reviews: Array, report_share: float
) -> Features:
    return report_features(same_rating_reported, same_rating_reviews, report_share)


@signal(
    50,
    "The other accounts on this {field} look like spammers",
    shows=["source_accounts_score"],
    prior=(0,),
    show_if=some,
)
def source_company(source_accounts_score: Array) -> Features:
    return (source_accounts_score,)


@signal(
    51,
    "The account also writes from another {field} that looks suspicious",
    shows=["source_elsewhere_score"],
    prior=(0,),
    show_if=some,
)
def user_company(source_elsewhere_score: Array, user_reviews: Array) -> Features:
    # `user_reviews` is named so that a trusted account has no such evidence.
    return (source_elsewhere_score,)


@signal(
    52,
    "This {field}'s other reviews drew {0:report} where their behaviour suggests {1:.1f}",
    shows=["source_reported", "source_expected"],
    prior=(0, 0),
    show_if=np.greater,
)
def source_surprise(source_reported: Array, source_expected: Array) -> Features:
    return lift(source_reported, source_expected, 1, 0.3), lift(
        source_reported, source_expected, 1, 2
    )


@signal(
    56,
    "{0} of {1:other review} from this {field} {0:acts/act} together with others",
    shows=["source_coordinated", "source_reviews"],
    prior=(1,),
    show_if=some,
)
def source_coordination(source_coordinated: Array, source_reviews: Array) -> Features:
    return (source_coordinated / (source_reviews + 1),)


@signal(
    57,
    "{0:review} from this {field} at about the same time, or of the same target, {0:was/were} "
    "reported",
    shows=["source_reported_nearby"],
    prior=(-1.2,),
    show_if=some,
)
def source_incident(source_reported_nearby: Array, source_reported: Array) -> Features:
    # People share addresses. It takes back what reports of another time and target have added.
    return ((source_reported_nearby == 0) * log1p(np.minimum(source_reported, 8)),)
