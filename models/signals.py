"""Every signal: its name, its sentence for moderators, its day-one weights and its formula.

A formula's parameters name its evidence (models.evidence, models.hindsight). A signal is used
wherever that evidence exists, so one that needs hindsight counts in the sweep only.
In a sentence, `{0:review}` gives "1 review" or "2 reviews".
"""

from collections.abc import Sequence

import numpy as np
from numpy import log1p

from models.records import Array
from models.signal import SIGNALS, signal

__all__ = ["SIGNALS"]

Features = Sequence[Array]


def _some(count: Array, *_: Array) -> Array:
    return count > 0


def _most(part: Array, whole: Array) -> Array:
    return (part >= 2) & (2 * part > whole)


def _lift(hits: Array, tries: Array, usual: float, patience: float) -> Array:
    """The log of a rate over the usual one, which takes `patience` expected hits to move."""
    return np.log((hits + patience) / (tries * usual + patience))


def _excess(hits: Array, tries: Array, usual: float) -> Array:
    """A share less the usual one, shrunk towards zero where there are few tries."""
    return (hits - tries * usual) / (tries + 1)


def _small(reviews: Array) -> Array:
    """1 for a home or an account farm, falling to 0 for a gateway with hundreds of reviews."""
    return 1 / (1 + np.square(reviews / 150))


def _reports(reported: Array, reviews: Array, usual: float) -> Features:
    above = reported > reviews * usual
    return _lift(reported, reviews, usual, 0.25), above * _small(reviews), above * log1p(reported)


# The review itself


@signal(1, "The rating is {0:star}", "rating", prior=(0.6, 0.3, -0.3, 0.5))
def stars(rating: Array) -> Features:
    return rating < 1.5, np.abs(rating - 2) <= 0.5, np.abs(rating - 3) < 0.5, rating > 4.5


@signal(
    2, "The text has only {0:character}", "length", prior=(-0.2,), telling=lambda size: size < 100
)
def text_length(length: Array) -> Features:
    return (np.clip(np.log(length / 100), -1.5, 1.5),)


@signal(3, "The wording resembles that of reported reviews", prior=(0.4,))
def text_wording(wording: Array) -> Features:
    return (wording,)


@signal(
    4, "The text is a near-copy of {0:other review}", "copy_reviews", prior=(0, 1), telling=_some
)
def copied_text(copy_reviews: Array) -> Features:
    # One copy is often a review that was posted twice; a template leaves many.
    return copy_reviews > 0, np.log(np.clip(copy_reviews, 1, 20))


@signal(
    5,
    "{0} of {1:near-copy} of this text {0:was} reported",
    *("copy_reported", "copy_reviews"),
    prior=(0.4, 0, 0),
    telling=_some,
)
def copy_reports(copy_reported: Array, copy_reviews: Array, report_share: float) -> Features:
    return _reports(copy_reported, copy_reviews, report_share)


@signal(6, "Its wording resembles reported reviews, and little else is known", prior=(0, 0, 0))
def lone_wording(wording: Array, rating: Array, user_reviews: Array, ip_reviews: Array) -> Features:
    return wording * (ip_reviews == 0), wording * (user_reviews == 0), wording * (rating > 4.5)


# Its account


@signal(
    10,
    "The account has {0:other review}",
    "user_reviews",
    prior=(0.7, 0.2, -0.5),
    telling=lambda reviews: reviews < 3,
)
def new_account(user_reviews: Array) -> Features:
    return user_reviews == 0, user_reviews == 1, log1p(np.minimum(user_reviews, 50))


@signal(
    11,
    "{0} of this account's {1:other review} {0:was} reported",
    *("user_reported", "user_reviews"),
    prior=(0.6, 1, 0),
    telling=_some,
)
def user_reports(user_reported: Array, user_reviews: Array, report_share: float) -> Features:
    return _reports(user_reported, user_reviews, report_share)


@signal(
    12,
    "{0} of this account's {1:other review} gave five stars",
    *("user_tops", "user_reviews"),
    prior=(0.5, 0),
    telling=_most,
)
def user_ratings(user_tops: Array, user_lows: Array, user_reviews: Array) -> Features:
    return _excess(user_tops, user_reviews, 0.4), _excess(user_lows, user_reviews, 0.25)


@signal(
    13,
    "The account's other reviews lie about {0:day} from this one",
    *("user_age", "user_reviews"),
    prior=(-0.1, 0.5),
    telling=lambda age, reviews: (age < 14) & (reviews > 0),
)
def account_age(user_age: Array, user_reviews: Array) -> Features:
    return log1p(np.minimum(user_age, 1000)), (user_age < 1.5) & (user_reviews > 0)


@signal(14, "The account's other texts resemble reported reviews", prior=(0.2,))
def user_wording(user_wording: Array, user_reviews: Array) -> Features:
    return (user_wording / 10 / (user_reviews + 1),)


@signal(
    15,
    "A new account that gives {0:star}",
    *("rating", "user_reviews"),
    prior=(0, 0.3),
    telling=lambda rating, reviews: (reviews == 0) & (np.abs(rating - 3.5) > 1),
)
def extreme_newcomer(rating: Array, user_reviews: Array) -> Features:
    return (user_reviews == 0) & (rating > 4.5), (user_reviews == 0) & (rating < 2.5)


@signal(
    16,
    "The sweep suspects {0} of this account's {1:other review}",
    *("user_suspect", "user_reviews"),
    prior=(0, 0),
    telling=_some,
)
def user_suspects(user_suspect: Array, user_sound: Array, user_reviews: Array) -> Features:
    return user_suspect / (user_reviews + 1), user_sound / (user_reviews + 1)


@signal(17, "None of this account's reviews was cleared", prior=(-2,))
def user_cleared(user_cleared: Array, user_reviews: Array) -> Features:
    return (user_cleared / (user_reviews + 1),)


# Its address


@signal(
    20,
    "{0:other account} wrote from this IP",
    "ip_accounts",
    prior=(0.5, 0.5, 0.5, 0.3, 0),
    telling=_some,
)
def shared_ip(ip_accounts: Array, ip_reviews: Array) -> Features:
    small = _small(ip_reviews)
    steps = [small * (ip_accounts >= accounts) for accounts in (1, 2, 4, 9)]
    return *steps, 1 - small


@signal(
    21,
    "{0} of {1:other review} from this IP {0:was} reported",
    *("ip_reported", "ip_reviews"),
    prior=(0.6, 0.3, 0),
    telling=_some,
)
def ip_reports(ip_reported: Array, ip_reviews: Array, report_share: float) -> Features:
    return _reports(ip_reported, ip_reviews, report_share)


@signal(
    22,
    "{0} of {1:other review} from this IP gave five stars",
    *("ip_tops", "ip_reviews"),
    prior=(1, -0.5),
    telling=_most,
)
def ip_ratings(ip_tops: Array, ip_lows: Array, ip_reviews: Array) -> Features:
    return _excess(ip_tops, ip_reviews, 0.4), _excess(ip_lows, ip_reviews, 0.25)


@signal(23, "Other texts from this IP resemble reported reviews", prior=(0.4,))
def ip_wording(ip_wording: Array, ip_reviews: Array) -> Features:
    return (ip_wording / 10 / (ip_reviews + 1),)


@signal(
    24,
    "The rating follows a pattern among the {0:other review} from this IP",
    "ip_reviews",
    prior=(-0.3, 0),
    telling=_some,
)
def ip_pattern(rating: Array, ip_accounts: Array, ip_reviews: Array) -> Features:
    crowd = log1p(ip_accounts) * _small(ip_reviews)
    return crowd * (np.abs(rating - 2.5) < 1), crowd * (rating > 4.5)


@signal(
    25,
    "The sweep suspects {0} of {1:other review} from this IP",
    *("ip_suspect", "ip_reviews"),
    prior=(0, 0),
    telling=_some,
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
    telling=_some,
)
def subnet_reports(subnet_reported: Array, subnet_reviews: Array, report_share: float) -> Features:
    return _reports(subnet_reported, subnet_reviews, report_share)


@signal(
    28,
    "{0} of {1:review} from neighbouring addresses came from new accounts",
    *("subnet_newcomers", "subnet_reviews"),
    prior=(0.5, 0),
    telling=_most,
)
def subnet_accounts(
    subnet_newcomers: Array, subnet_reviews: Array, newcomer_share: float
) -> Features:
    return _lift(subnet_newcomers, subnet_reviews, newcomer_share, 5), log1p(subnet_reviews)


@signal(
    29,
    "{0} of {1:other review} from this IP with the same rating {0:was} reported",
    *("chorus_reported", "chorus_reviews"),
    prior=(0.3, 0, 0),
    telling=_some,
)
def chorus_reports(chorus_reported: Array, chorus_reviews: Array, report_share: float) -> Features:
    return _reports(chorus_reported, chorus_reviews, report_share)


# Its product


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
    telling=_some,
)
def product_reports(
    product_reported: Array, product_reviews: Array, report_share: float
) -> Features:
    return (_lift(product_reported, product_reviews, report_share, 1),)


@signal(
    33,
    "{0} of this product's {1:other review} came from new accounts",
    *("product_newcomers", "product_reviews"),
    prior=(0.2,),
    telling=_most,
)
def product_accounts(
    product_newcomers: Array, product_reviews: Array, newcomer_share: float
) -> Features:
    return (_lift(product_newcomers, product_reviews, newcomer_share, 3),)


@signal(
    34,
    "{0} of this product's {1:other review} in these months {0:was} reported",
    *("season_reported", "season_reviews"),
    prior=(0.3,),
    telling=_some,
)
def season_reports(season_reported: Array, season_reviews: Array, report_share: float) -> Features:
    return (_lift(season_reported, season_reviews, report_share, 1),)


@signal(
    35,
    "{0} of this product's {1:other review} in these months came from new accounts",
    *("season_newcomers", "season_reviews"),
    prior=(0,),
    telling=_most,
)
def season_accounts(
    season_newcomers: Array, season_reviews: Array, newcomer_share: float
) -> Features:
    return (_lift(season_newcomers, season_reviews, newcomer_share, 3),)


@signal(
    36,
    "The product got {0:other review} within three days, where {1:.1f} would be usual",
    *("burst_reviews", "burst_expected"),
    prior=(0.8,),
    telling=lambda reviews, usual: reviews > 2 * usual + 1,
)
def burst(burst_reviews: Array, burst_expected: Array) -> Features:
    return (np.maximum(_lift(burst_reviews, burst_expected, 1, 2), 0),)


@signal(
    37,
    "{0} of the product's {1:other review} within three days rate it the same way",
    *("burst_alike", "burst_reviews"),
    prior=(1,),
    telling=_most,
)
def burst_ratings(burst_alike: Array, burst_reviews: Array) -> Features:
    return (np.maximum(_lift(burst_alike, burst_reviews, 0.4, 2), 0),)


@signal(
    41,
    "{0:other review} within three days pull the same way from the usual {1:.1f} stars",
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
    "{0} of the product's {1:other review} within three days came from new accounts",
    *("burst_newcomers", "burst_reviews"),
    prior=(0.2,),
    telling=_most,
)
def burst_accounts(burst_newcomers: Array, burst_reviews: Array, newcomer_share: float) -> Features:
    return (_lift(burst_newcomers, burst_reviews, newcomer_share, 2),)


@signal(
    39,
    "{0} of the product's {1:other review} within three days {0:was} reported",
    *("burst_reported", "burst_reviews"),
    prior=(0.3,),
    telling=_some,
)
def burst_reports(burst_reported: Array, burst_reviews: Array, report_share: float) -> Features:
    return (_lift(burst_reported, burst_reviews, report_share, 0.5),)


@signal(
    40,
    "The sweep suspects {0} of the product's {1:other review} within three days",
    *("burst_suspect", "burst_reviews"),
    prior=(0,),
    telling=_some,
)
def burst_suspects(burst_suspect: Array, burst_reviews: Array) -> Features:
    return (burst_suspect / (burst_reviews + 2),)


# Two steps away, which only the sweep sees


@signal(50, "The other accounts on this IP look like spammers", prior=(0,))
def ip_company(ip_user_score: Array) -> Features:
    return (ip_user_score,)


@signal(51, "The account also writes from suspicious addresses", prior=(0,))
def user_company(user_ip_score: Array) -> Features:
    return (user_ip_score,)


@signal(
    52,
    "This IP's other reviews drew {0:report} where their behaviour suggests {1:.1f}",
    *("ip_reported", "ip_expected"),
    prior=(0, 0),
    telling=np.greater,
)
def ip_surprise(ip_reported: Array, ip_expected: Array) -> Features:
    return _lift(ip_reported, ip_expected, 1, 0.3), _lift(ip_reported, ip_expected, 1, 2)


@signal(
    53,
    "The account's other reviews drew {0:report} where their behaviour suggests {1:.1f}",
    *("user_reported", "user_expected"),
    prior=(0,),
    telling=np.greater,
)
def user_surprise(user_reported: Array, user_expected: Array) -> Features:
    return (_lift(user_reported, user_expected, 1, 0.3),)


@signal(
    54,
    "The account has written nothing else, before or in the {0:day} since",
    *("user_silence", "user_reviews"),
    prior=(0.1,),
    telling=lambda silence, reviews: reviews == 0,
)
def abandoned_account(user_silence: Array, user_reviews: Array) -> Features:
    return ((user_reviews == 0) * (log1p(user_silence) - 4),)


@signal(
    55,
    "{0:other account} reviewed the same two products in the same fortnight",
    "user_lockstep",
    prior=(1,),
    telling=lambda accounts: accounts >= 2,
)
def lockstep(user_lockstep: Array, season_reviews: Array) -> Features:
    # Between two busy products, a few accounts keep step by chance.
    return (np.maximum(_lift(user_lockstep, season_reviews, 0.01, 1), 0),)
