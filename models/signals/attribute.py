"""Signals of a site's attributes and rules. Their meaning is unknown: all start with no weight."""

from statistics import NormalDist

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.signals.definition import signal
from shillwatch.models.signals.shapes import Features, lift, some

# Where the site's values are measured: at even steps of a normal distribution's standard score.
_STANDARD_SCORES = np.linspace(-2.5, 2.5, 21)
QUANTILE_LEVELS = [NormalDist().cdf(score) for score in _STANDARD_SCORES]


def _by_rank(values: Array, quantiles: list[float]) -> Features:
    """A line over the values' standard scores that may bend at the median and in either tail.

    So neither the unit nor an outlier matters, and both ends may be suspect.
    """
    distinct, place, ties = np.unique(quantiles, return_inverse=True, return_counts=True)
    middles = np.bincount(place, _STANDARD_SCORES) / ties
    score = np.interp(values, distinct, middles).astype(np.float32)
    return score, np.abs(score), np.maximum(score - 1, 0), np.minimum(score + 1, 0)


@signal(60, "Its {field} is {0:given/missing}", shows=["attribute_given"], prior=(0,))
def attribute_presence(attribute_given: Array) -> Features:
    return (attribute_given,)


@signal(61, "Its {field} is {0:true/false}", shows=["boolean_value"], prior=(0,))
def boolean(boolean_value: Array) -> Features:
    return (boolean_value,)


@signal(62, "Its {field} is {0:,.7g}", shows=["number_value"], prior=(0, 0, 0, 0))
def number(number_value: Array, quantiles: list[float]) -> Features:
    return _by_rank(number_value, quantiles)


@signal(
    63,
    "Its {field} is {0:before or after} it was written",
    shows=["time_before"],
    prior=(0, 0, 0, 0),
)
def time(time_before: Array, quantiles: list[float]) -> Features:
    return _by_rank(time_before, quantiles)


@signal(
    64,
    "{0} of {1:other review} with the same {field} {0:was/were} reported",
    shows=["category_reported", "category_reviews"],
    prior=(0,),
    show_if=some,
)
def category(category_reported: Array, category_reviews: Array, report_share: float) -> Features:
    # One weight serves any number of values, so a category that says nothing adds no noise.
    return (lift(category_reported, category_reviews, report_share, 2),)


@signal(65, "{field}", shows=["rule_hit"], prior=(0,), show_if=lambda hit: hit > 0)
def rule(rule_hit: Array) -> Features:
    return (rule_hit,)
