"""How unlikely a count is, in nats: the log of its likelihood ratio against what is usual."""

import numpy as np
from scipy.special import rel_entr

from shillwatch.models.arrays import Array

SURPRISING = 2  # odds of about 7 to 1
BEYOND_LUCK = 6  # about 400 to 1
# A group is accused when chance would give one like it on fewer than one site in e**4, about 50.
_MARGIN = 4


def needed_surprise(reviews: int) -> float:
    """A site has about as many groups to choose from as it has reviews."""
    return float(np.log(max(reviews, 100))) + _MARGIN


def count_surprise(count: Array, usual: Array) -> Array:
    """
    >>> count_surprise(np.array([10, 1]), np.array([1.0, 2.0])).round().tolist()
    [14.0, 0.0]
    """
    usual = np.maximum(usual, 1e-6)
    count = np.maximum(count, usual)
    return count * np.log(count / usual) - count + usual


def share_surprise(part: Array, whole: Array, usual: Array | float) -> Array:
    """
    >>> share_surprise(np.array([10, 4]), np.array([10, 10]), 0.5).round().tolist()
    [7.0, 0.0]
    """
    share = np.clip(part / np.maximum(whole, 1e-6), usual, 1)
    return whole * (rel_entr(share, usual) + rel_entr(1 - share, 1 - usual))


def towards_all(share: Array | float, step: float) -> Array:
    """A share that lies `step` of the way from this one to 1."""
    return np.asarray(share + step * (1 - share))
