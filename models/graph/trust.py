"""Which reviews have a trusted user, IP or declared link."""

from collections.abc import Callable

import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.evidence import Blanks
from shillwatch.models.schema.fields import Schema


def trusted_reviews(
    schema: Schema, reviews: Rows, trusted_until: Callable[[Keys], Array]
) -> Blanks:
    """All evidence of a link, for the reviews written while theirs is trusted.

    `trusted_until` looks up the subjects' `until`.
    """
    links = schema.actionable
    keys = np.concatenate([reviews[link.column] for link in links])
    trusted = trusted_until(keys).reshape(len(links), len(reviews)) > np.maximum(reviews["time"], 0)
    return {
        (link.column, ""): mask for link, mask in zip(links, trusted, strict=True) if mask.any()
    }
