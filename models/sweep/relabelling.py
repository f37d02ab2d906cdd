"""Reliable labels, as in the CPU method of Li, Chen, Liu, Wei and Shao (ICDM 2014)."""

import numpy as np

from shillwatch.models.arrays import Array


def reliable_labels(scores: Array, coordinated: Array | bool = False) -> Array:
    """1 at or above the mean plus one standard deviation, -1 below the mean less one, else 0.
    A `coordinated` review is a reliable positive whatever its score.

    >>> reliable_labels(np.array([0.0, 0.5, 0.5, 0.5, 1.0])).tolist()
    [-1, 0, 0, 0, 1]
    """
    labels = np.zeros(len(scores), np.int8)
    if len(scores) and scores.min() < scores.max():
        mean, spread = scores.mean(dtype=float), scores.std(dtype=float)
        labels = (scores >= mean + spread).astype(np.int8) - (scores < mean - spread)
    return np.where(coordinated, np.int8(1), labels)
