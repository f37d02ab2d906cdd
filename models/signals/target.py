"""Signals of what a review is about: its product, or a declared target."""

import numpy as np
from numpy import log1p

from shillwatch.models.arrays import Array
from shillwatch.models.signals.definition import signal
from shillwatch.models.signals.shapes import Features, lift, most, some


@signal(
    30,
    "It gives {0:star} where this {field}'s other reviews give {1:.1f}",
    shows=["rating", "target_rating"],
    prior=(0.2, 0, 0),
    show_if=lambda rating, usual: np.abs(rating - usual) >= 1,
    circumstantial=True,
)
def rating_gap(rating: Array, target_rating: Array) -> Features:
    gap = rating - target_rating
    return np.abs(gap), np.minimum(gap, 0), target_rating


@signal(
    31,
    "The {field} has only {0:other review}",
    shows=["target_reviews"],
    prior=(-0.2,),
    show_if=lambda reviews: reviews < 30,
    circumstantial=True,
)
def little_known_target(target_reviews: Array) -> Features:
    return (log1p(np.minimum(target_reviews, 2000)),)


@signal(
    32,
    "{0} of this {field}'s {1:other review} {0:was/were} reported",
    shows=["target_reported", "target_reviews"],
    prior=(0.3,),
    show_if=some,
)
def target_reports(target_reported: Array, target_reviews: Array, report_share: float) -> Features:
    return (lift(target_reported, target_reviews, report_share, 1),)


@signal(
    33,
    "{0} of this {field}'s {1:other review} came from new accounts",
    shows=["target_newcomers", "target_reviews"],
    prior=(0.2,),
    show_if=most,
)
def target_accounts(
    target_newcomers: Array, target_reviews: Array, newcomer_share: float
) -> Features:
    return (lift(target_newcomers, target_reviews, newcomer_share, 3),)


@signal(
    34,
    "{0} of this {field}'s {1:other review} in these months {0:was/were} reported",
    shows=["season_reported", "season_reviews"],
    prior=(0.3,),
    show_if=some,
)
def season_reports(season_reported: Array, season_reviews: Array, report_share: float) -> Features:
    return (lift(season_reported, season_reviews, report_share, 1),)


@signal(
    35,
    "{0} of this {field}'s {1:other review} in these months came from new accounts",
    shows=["season_newcomers", "season_reviews"],
    prior=(0,),
    show_if=most,
)
def season_accounts(
    season_newcomers: Array, season_reviews: Array, newcomer_share: float
) -> Features:
    return (lift(season_newcomers, season_reviews, newcomer_share, 3),)


@signal(
    36,
    "The {field} got {0:other review} in the same three-day window, where {1:.1f} would be usual",
    shows=["burst_reviews", "burst_expected"],
    prior=(0.8,),
    show_if=lambda reviews, usual: reviews > 2 * usual + 1,
)
def burst(burst_reviews: Array, burst_expected: Array) -> Features:
    return (np.maximum(lift(burst_reviews, burst_expected, 1, 2), 0),)


@signal(
    37,
    "{0} of the {field}'s {1:other review} in the same three-day window rate it the same way",
    shows=["burst_alike", "burst_reviews"],
    prior=(1,),
    show_if=most,
)
def burst_ratings(burst_alike: Array, burst_reviews: Array) -> Features:
    return (np.maximum(lift(burst_alike, burst_reviews, 0.4, 2), 0),)


@signal(
    41,
    "{0:other review} in the same three-day window pull the same way from the {field}'s usual "
    "{1:.1f} stars",
    shows=["burst_alike", "target_rating"],
    prior=(0.2,),
    show_if=lambda alike, usual: alike >= 2,
)
def burst_pull(
    burst_alike: Array, burst_reviews: Array, rating: Array, target_rating: Array
) -> Features:
    return (
        log1p(burst_alike) * burst_alike / (burst_reviews + 1) * np.abs(rating - target_rating),
    )


@signal(
    38,
    "{0} of the {field}'s {1:other review} in the same three-day window came from new accounts",
    shows=["burst_newcomers", "burst_reviews"],
    prior=(0.2,),
    show_if=most,
)
def burst_accounts(burst_newcomers: Array, burst_reviews: Array, newcomer_share: float) -> Features:
    return (lift(burst_newcomers, burst_reviews, newcomer_share, 2),)


@signal(
    39,
    "{0} of the {field}'s {1:other review} in the same three-day window {0:was/were} reported",
    shows=["burst_reported", "burst_reviews"],
    prior=(0.3,),
    show_if=some,
)
def burst_reports(burst_reported: Array, burst_reviews: Array, report_share: float) -> Features:
    return (lift(burst_reported, burst_reviews, report_share, 0.5),)


@signal(
    40,
    "The sweep suspects {0} of the {field}'s {1:other review} in the same three-day window",
    shows=["burst_reliable_positive", "burst_reviews"],
    prior=(0,),
    show_if=some,
)
def burst_suspects(burst_reliable_positive: Array, burst_reviews: Array) -> Features:
    return (burst_reliable_positive / (burst_reviews + 2),)


@signal(
    55,
    "{0:other account} reviewed this {field} and the same other one in the same fortnight",
    shows=["target_lockstep"],
    prior=(1,),
    show_if=lambda accounts: accounts >= 2,
)
def lockstep(target_lockstep: Array, season_reviews: Array, user_reviews: Array) -> Features:
    # Between two busy targets, a few accounts keep step by chance. `user_reviews` is named so that
    # a trusted account has no such evidence.
    return (np.maximum(lift(target_lockstep, season_reviews, 0.01, 1), 0),)


@signal(
    42,
    "{0} of the {field}'s {1:other review} in the same three-day window {0:acts/act} together",
    shows=["burst_coordinated", "burst_reviews"],
    prior=(0,),
    show_if=some,
)
def burst_coordination(burst_coordinated: Array, burst_reviews: Array) -> Features:
    return (burst_coordinated / (burst_reviews + 2),)
