"""Signals of a review's product."""

import numpy as np
from numpy import log1p

from shillwatch.models.signals.definition import signal
from shillwatch.models.signals.shapes import Features, lift, most, some
from shillwatch.models.state.rows import Array


@signal(
    30,
    "It gives {0:star} where others give {1:.1f}",
    *("rating", "product_rating"),
    prior=(0.2, 0, 0),
    telling=lambda rating, usual: np.abs(rating - usual) >= 1,
)
def rating_gap(rating: Array, product_rating: Array) -> Features:
    gap = rating - product_rating
    return np.abs(gap), np.minimum(gap, 0), product_rating


@signal(
    31,
    "The product has only {0:other review}",
    "product_reviews",
    prior=(-0.2,),
    telling=lambda reviews: reviews < 30,
)
def little_known_product(product_reviews: Array) -> Features:
    return (log1p(np.minimum(product_reviews, 2000)),)


@signal(
    32,
    "{0} of this product's {1:other review} {0:was} reported",
    *("product_reported", "product_reviews"),
    prior=(0.3,),
    telling=some,
)
def product_reports(
    product_reported: Array, product_reviews: Array, report_share: float
) -> Features:
    return (lift(product_reported, product_reviews, report_share, 1),)


@signal(
    33,
    "{0} of this product's {1:other review} came from new accounts",
    *("product_newcomers", "product_reviews"),
    prior=(0.2,),
    telling=most,
)
def product_accounts(
    product_newcomers: Array, product_reviews: Array, newcomer_share: float
) -> Features:
    return (lift(product_newcomers, product_reviews, newcomer_share, 3),)


@signal(
    34,
    "{0} of this product's {1:other review} in these months {0:was} reported",
    *("season_reported", "season_reviews"),
    prior=(0.3,),
    telling=some,
)
def season_reports(season_reported: Array, season_reviews: Array, report_share: float) -> Features:
    return (lift(season_reported, season_reviews, report_share, 1),)


@signal(
    35,
    "{0} of this product's {1:other review} in these months came from new accounts",
    *("season_newcomers", "season_reviews"),
    prior=(0,),
    telling=most,
)
def season_accounts(
    season_newcomers: Array, season_reviews: Array, newcomer_share: float
) -> Features:
    return (lift(season_newcomers, season_reviews, newcomer_share, 3),)


@signal(
    36,
    "The product got {0:other review} in the same three-day window, where {1:.1f} would be usual",
    *("burst_reviews", "burst_expected"),
    prior=(0.8,),
    telling=lambda reviews, usual: reviews > 2 * usual + 1,
)
def burst(burst_reviews: Array, burst_expected: Array) -> Features:
    return (np.maximum(lift(burst_reviews, burst_expected, 1, 2), 0),)


@signal(
    37,
    "{0} of the product's {1:other review} in the same three-day window rate it the same way",
    *("burst_alike", "burst_reviews"),
    prior=(1,),
    telling=most,
)
def burst_ratings(burst_alike: Array, burst_reviews: Array) -> Features:
    return (np.maximum(lift(burst_alike, burst_reviews, 0.4, 2), 0),)


@signal(
    41,
    "{0:other review} in the same three-day window pull the same way from the usual {1:.1f} stars",
    *("burst_alike", "product_rating"),
    prior=(0.2,),
    telling=lambda alike, usual: alike >= 2,
)
def burst_pull(
    burst_alike: Array, burst_reviews: Array, rating: Array, product_rating: Array
) -> Features:
    return (
        log1p(burst_alike) * burst_alike / (burst_reviews + 1) * np.abs(rating - product_rating),
    )


@signal(
    38,
    "{0} of the product's {1:other review} in the same three-day window came from new accounts",
    *("burst_newcomers", "burst_reviews"),
    prior=(0.2,),
    telling=most,
)
def burst_accounts(burst_newcomers: Array, burst_reviews: Array, newcomer_share: float) -> Features:
    return (lift(burst_newcomers, burst_reviews, newcomer_share, 2),)


@signal(
    39,
    "{0} of the product's {1:other review} in the same three-day window {0:was} reported",
    *("burst_reported", "burst_reviews"),
    prior=(0.3,),
    telling=some,
)
def burst_reports(burst_reported: Array, burst_reviews: Array, report_share: float) -> Features:
    return (lift(burst_reported, burst_reviews, report_share, 0.5),)


@signal(
    40,
    "The sweep suspects {0} of the product's {1:other review} in the same three-day window",
    *("burst_suspect", "burst_reviews"),
    prior=(0,),
    telling=some,
)
def burst_suspects(burst_suspect: Array, burst_reviews: Array) -> Features:
    return (burst_suspect / (burst_reviews + 2),)
