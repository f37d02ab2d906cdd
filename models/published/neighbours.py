"""Features from the current labels of a node's neighbours."""

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.graph.groups import Groups


def label_features(positives: Array, reviews: Array) -> Array:
    """Of some reviews: how many are positive, how many not, and which way they lean.

    All are 0 where there are no reviews, or no such node.

    >>> label_features(np.array([3, 0, np.nan]), np.array([3, 0, np.nan])).round(2).tolist()
    [[1.39, 0.0, 0.75], [0.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
    """
    negatives = reviews - positives
    lean = (positives - negatives) / (reviews + 1)
    return np.nan_to_num(np.column_stack([np.log1p(positives), np.log1p(negatives), lean]))


def sibling_labels(nodes: Groups, labels: Array) -> Array:
    """For each review, features of the other reviews of its node. Its own label is left out."""
    return label_features(nodes.others(labels), nodes.other_rows())
