"""Signals of a review's IP and subnet."""

import numpy as np
from numpy import log1p

from shillwatch.models.signals.definition import signal
from shillwatch.models.signals.shapes import (
    Features,
    excess,
    lift,
    most,
    report_features,
    smallness,
    some,
)
from shillwatch.models.state.rows import Array


@signal(
    20,
    "{0:other account} wrote from this IP",
    "ip_accounts",
    prior=(0.5, 0.5, 0.5, 0.3, 0),
    telling=some,
)
def shared_ip(ip_accounts: Array, ip_reviews: Array) -> Features:
    small = smallness(ip_reviews)
    steps = [small * (ip_accounts >= accounts) for accounts in (1, 2, 4, 9)]
    return *steps, 1 - small


@signal(
    21,
    "{0} of {1:other review} from this IP {0:was} reported",
    *("ip_reported", "ip_reviews"),
    prior=(0.6, 0.3, 0),
    telling=some,
)
def ip_reports(ip_reported: Array, ip_reviews: Array, report_share: float) -> Features:
    return report_features(ip_reported, ip_reviews, report_share)


@signal(
    22,
    "{0} of {1:other review} from this IP gave five stars",
    *("ip_tops", "ip_reviews"),
    prior=(1, -0.5),
    telling=most,
)
def ip_ratings(ip_tops: Array, ip_lows: Array, ip_reviews: Array) -> Features:
    return excess(ip_tops, ip_reviews, 0.4), excess(ip_lows, ip_reviews, 0.25)


@signal(23, "Other texts from this IP resemble reported reviews", prior=(0.4,))
def ip_wording(ip_wording: Array, ip_reviews: Array) -> Features:
    return (ip_wording / 10 / (ip_reviews + 1),)


@signal(
    24,
    "The rating follows a pattern among the {0:other review} from this IP",
    "ip_reviews",
    prior=(-0.3, 0),
    telling=some,
)
def ip_pattern(rating: Array, ip_accounts: Array, ip_reviews: Array) -> Features:
    crowd = log1p(ip_accounts) * smallness(ip_reviews)
    return crowd * (np.abs(rating - 2.5) < 1), crowd * (rating > 4.5)


@signal(
    25,
    "The sweep suspects {0} of {1:other review} from this IP",
    *("ip_suspect", "ip_reviews"),
    prior=(0, 0),
    telling=some,
)
def ip_suspects(ip_suspect: Array, ip_sound: Array, ip_reviews: Array) -> Features:
    return ip_suspect / (ip_reviews + 1), ip_sound / (ip_reviews + 1)


@signal(26, "No review from this IP was cleared", prior=(-2,))
def ip_cleared(ip_cleared: Array, ip_reviews: Array) -> Features:
    return (ip_cleared / (ip_reviews + 1),)


@signal(
    27,
    "{0} of {1:review} from neighbouring addresses {0:was} reported",
    *("subnet_reported", "subnet_reviews"),
    prior=(0.4, 0, 0),
    telling=some,
)
def subnet_reports(subnet_reported: Array, subnet_reviews: Array, report_share: float) -> Features:
    return report_features(subnet_reported, subnet_reviews, report_share)


@signal(
    28,
    "{0} of {1:review} from neighbouring addresses came from new accounts",
    *("subnet_newcomers", "subnet_reviews"),
    prior=(0.5, 0),
    telling=most,
)
def subnet_accounts(
    subnet_newcomers: Array, subnet_reviews: Array, newcomer_share: float
) -> Features:
    return lift(subnet_newcomers, subnet_reviews, newcomer_share, 5), log1p(subnet_reviews)


@signal(
    29,
    "{0} of {1:other review} from this IP with the same rating {0:was} reported",
    *("chorus_reported", "chorus_reviews"),
    prior=(0.3, 0, 0),
    telling=some,
)
def chorus_reports(chorus_reported: Array, chorus_reviews: Array, report_share: float) -> Features:
    return report_features(chorus_reported, chorus_reviews, report_share)


@signal(50, "The other accounts on this IP look like spammers", prior=(0,))
def ip_company(ip_user_score: Array) -> Features:
    return (ip_user_score,)


@signal(
    52,
    "This IP's other reviews drew {0:report} where their behaviour suggests {1:.1f}",
    *("ip_reported", "ip_expected"),
    prior=(0, 0),
    telling=np.greater,
)
def ip_surprise(ip_reported: Array, ip_expected: Array) -> Features:
    return lift(ip_reported, ip_expected, 1, 0.3), lift(ip_reported, ip_expected, 1, 2)
