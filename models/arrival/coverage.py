"""What an erasure covers of a review: all that happened to it up to its author's erasure."""

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.state.rows import FAKE, State, blank_rows, labels_of, put_rows

# What an erased review keeps: enough to tell a repeat from a review that is written anew.
_KEPT = (
    "version", "state", "time", "undated", "written", "edited", "authored", "rewritten", "stamp",
    "erased", "receipts", "deleted", "deleted_time", "filter", "filter_time", "analyst",
    "analyst_time", "reported_time", "audited",
)  # fmt: skip
_KEPT_OF_VERDICT = ("revision", "alert_status", "alert_revision", "stage", "time")


def content_time(reviews: Rows) -> Array:
    """Since when each review has had its present content."""
    return np.where(reviews["rewritten"] != 0, reviews["rewritten"], reviews["written"])


def erased_until(reviews: Rows) -> Array:
    """The time up to which each review's events are void, or 0."""
    return reviews["erased"] * (reviews["written"] <= reviews["erased"])


def apply_erasures(reviews: Rows) -> None:
    """Bring rows in line with their `erased`, in place."""
    if reviews["erased"].any():
        until = erased_until(reviews)
        covered = (until > 0) & (reviews["state"] == State.POSTED)
        anew = covered & (content_time(reviews) > until) & (reviews["authored"] > until)
        reviews["state"][gone := covered & ~anew] = State.ERASED
        for name in ("edited", "rewritten"):  # later edits that name nobody are forgotten
            np.copyto(reviews[name], np.minimum(reviews[name], reviews["authored"]), where=gone)
        _start_afresh(reviews, anew)
    strip_erased(reviews)


def strip_erased(reviews: Rows) -> None:
    if len(places := np.flatnonzero(reviews["state"] == State.ERASED)):
        whole = reviews.take(places)
        stripped = blank_rows(reviews.dtype, whole["key"])
        for name in _KEPT:
            stripped[name] = whole[name]
        for name in _KEPT_OF_VERDICT:
            stripped["verdict"][name] = whole["verdict"][name]
        put_rows(reviews, places, stripped)


def _start_afresh(reviews: Rows, anew: Array) -> None:
    """Their authors have written something else under the same id since the erasure."""
    until = reviews["erased"]
    np.copyto(reviews["time"], reviews["rewritten"], where=anew)
    for source in ("filter", "analyst"):
        reviews[source][anew & (reviews[f"{source}_time"] <= until)] = 0
    reviews["audited"] &= reviews["analyst"] != 0
    reviews["deleted"][anew & (reviews["deleted_time"] <= until)] = False
    labelled = np.maximum(reviews["filter_time"], reviews["analyst_time"])
    reported = labelled * (labels_of(reviews) == FAKE)
    np.copyto(reviews["reported_time"], reported, where=anew & (reviews["reported_time"] <= until))
