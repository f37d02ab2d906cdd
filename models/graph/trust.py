"""Which reviews have a trusted user, IP or declared link."""

from collections.abc import Callable

import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.evidence import Blanks
from shillwatch.models.schema.fields import Schema


def trusted_reviews(
    schema: Schema, reviews: Rows, subjects_of: Callable[[Keys], Rows], clock: float = 0
) -> Blanks:
    """All evidence of a link, for the reviews written before the end of its trust. Once a trust
    has run out by the `clock`, those written before it was given count again."""
    links = schema.actionable
    subjects = subjects_of(np.concatenate([reviews[link.column] for link in links]))
    given, until = (subjects[name].reshape(len(links), -1) for name in ("decided", "until"))
    written = np.maximum(reviews["time"], 0)
    trusted = (written < until) & ~(have_run_out(given, until, clock) & (written < given))
    return {
        (link.column, ""): mask for link, mask in zip(links, trusted, strict=True) if mask.any()
    }


def have_run_out(given: Array, until: Array, clock: float) -> Array:
    """A trust that was given for a time already past never ran."""
    return (given < until) & (until <= clock)
