"""Pieces of formulas that several signals share."""

from collections.abc import Sequence

import numpy as np
from numpy import log1p

from shillwatch.models.arrays import Array

Features = Sequence[Array]


def some(count: Array, *_: Array) -> Array:
    return count > 0


def none(count: Array) -> Array:
    return count == 0


def most(part: Array, whole: Array) -> Array:
    return (part >= 2) & (2 * part > whole)


def lift(hits: Array, tries: Array, usual: float, patience: float) -> Array:
    """The log of a rate over the usual one, which takes `patience` expected hits to move."""
    return np.log((hits + patience) / (tries * usual + patience))


def excess(hits: Array, tries: Array, usual: float) -> Array:
    """A share less the usual one, shrunk towards zero where there are few tries."""
    return (hits - tries * usual) / (tries + 1)


def smallness(reviews: Array) -> Array:
    """1 for a home or an account farm, falling to 0 for a source with hundreds of reviews."""
    return 1 / (1 + np.square(reviews / 150))


def report_features(reported: Array, reviews: Array, usual: float) -> Features:
    above = reported > reviews * usual
    return lift(reported, reviews, usual, 0.25), above * smallness(reviews), above * log1p(reported)
