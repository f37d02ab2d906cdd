"""Evidence: named columns of plain facts about reviews, from which signals are computed.

A count never includes the review itself. On arrival it covers earlier reviews; in a sweep, all.
NaN means that the review has no such node, or that the node is trusted.
"""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from shillwatch.models.graph.nodes import BURST_DAYS, COPY_NODES, DAY, SEASON_DAYS, product_days
from shillwatch.models.state.rows import SEEN_SLOTS, Array, Rows

Evidence = dict[str, Array]

# What a review row keeps of its arrival, by slot. A stored format: only ever append to it.
SEEN = (
    *("rating", "length", "wording"),
    *("user_reviews", "user_reported", "user_cleared", "user_suspect", "user_sound"),
    *("user_tops", "user_lows", "user_wording", "user_age"),
    *("ip_reviews", "ip_reported", "ip_cleared", "ip_suspect", "ip_sound"),
    *("ip_tops", "ip_lows", "ip_wording", "ip_accounts"),
    *("subnet_reviews", "subnet_reported", "subnet_newcomers"),
    *("product_reviews", "product_reported", "product_newcomers", "product_rating"),
    *("season_reviews", "season_reported", "season_newcomers"),
    *("burst_reviews", "burst_reported", "burst_suspect", "burst_newcomers"),
    *("burst_alike", "burst_expected"),
    *("copy_reviews", "copy_reported", "copy_suspect"),
    *("chorus_reviews", "chorus_reported"),
)
_LARGEST_SEEN = 60_000  # slots are 16-bit floats


def own_evidence(reviews: Rows) -> Evidence:
    rating, length = reviews["rating"].astype(np.float32), reviews["length"].astype(np.float32)
    evidence = {}
    if rating.any():
        evidence["rating"] = np.where(rating > 0, rating / 10, np.nan)
    if length.any():
        evidence["length"] = np.where(length > 0, length, np.nan)
        evidence["wording"] = np.where(length > 0, reviews["wording"], np.nan)
    return evidence


def pooled(counts: Mapping[str, Array]) -> Evidence:
    """Node counters as evidence: copies over all bands, and a subnet without the review's IP."""
    evidence = dict(counts)
    for name in counts:
        kind, _, counter = name.partition("_")
        if kind == COPY_NODES[0]:
            bands = (evidence.pop(f"{band}_{counter}") for band in COPY_NODES)
            evidence[f"copy_{counter}"] = reduce(np.maximum, bands)
        elif kind == "subnet" and f"ip_{counter}" in counts:
            evidence[name] = counts[name] - counts[f"ip_{counter}"]
    return evidence


def product_evidence(
    evidence: Evidence, reviews: Rows, start: float, now: Array | float
) -> Evidence:
    """What follows from the product's counters, for a log that runs from `start` to `now`."""
    derived: Evidence = {}
    if "product_reviews" in evidence:
        rated = evidence["product_rated"]
        derived["product_rating"] = evidence["product_stars"] / np.where(
            rated > 0, 10 * rated, np.nan
        )
    if "burst_reviews" in evidence:
        rating = evidence.get("rating", np.float32("nan"))
        tops, lows = (
            (rating > 4.5) * evidence["burst_tops"],
            (rating < 3.5) * evidence["burst_lows"],
        )
        burst, season = (
            _days_open(reviews, span, start, now) for span in (BURST_DAYS, SEASON_DAYS)
        )
        elsewhen = evidence["season_reviews"] - evidence["burst_reviews"]
        expected = elsewhen / np.maximum(season - burst, 0.1) * burst
        derived["burst_alike"] = tops + lows
        derived["burst_expected"] = np.where(season > 1.5 * BURST_DAYS, expected, np.nan)
    return derived


def _days_open(reviews: Rows, span: int, start: float, now: Array | float) -> Array:
    """How many days of each review's window the log covers. The others were not quiet: unseen."""
    times = reviews["time"].copy()
    days = product_days(reviews["product"], times)
    before = days - np.floor(days / span) * span
    logged, passed = np.maximum(times - start, 0) / DAY, np.maximum(now - times, 0) / DAY
    return (np.minimum(before, logged) + np.minimum(passed, span - before)).astype(np.float32)


def dated(values: Array, reviews: Rows) -> Array:
    """Evidence from times, blank where a time is made up."""
    return np.where(reviews["undated"], np.nan, values)


def arrival_evidence(counts: Mapping[str, Array], reviews: Rows, start: float) -> Evidence:
    evidence = own_evidence(reviews) | pooled(counts)
    evidence |= product_evidence(evidence, reviews, start, reviews["time"])
    if "user_reviews" in evidence:
        earlier = evidence["user_reviews"]
        mean_day = evidence["user_days"] / np.maximum(earlier, 1)
        today = np.floor(reviews["time"] / DAY).astype(np.float32)
        evidence["user_age"] = dated(np.abs(today - mean_day) * (earlier > 0), reviews)
    if "ip_reviews" in evidence:
        evidence["ip_accounts"] = evidence["ip_newcomers"]
    return {name: evidence[name] for name in SEEN if name in evidence}


def without_trusted(evidence: Evidence, kind: str, trusted: Array) -> Evidence:
    """Blank what a trusted user or IP would hold against its reviews."""
    prefixes = ("ip_", "chorus_", "subnet_") if kind == "ip" else ("user_",)
    return {
        name: np.where(trusted, np.nan, values) if name.startswith(prefixes) else values
        for name, values in evidence.items()
    }


def pack_seen(evidence: Evidence, size: int) -> Array:
    seen = np.full((SEEN_SLOTS, size), np.nan, np.float16)
    for name, values in evidence.items():
        seen[SEEN.index(name)] = np.clip(values, -_LARGEST_SEEN, _LARGEST_SEEN)
    return seen.T


def unpack_seen(seen: Array) -> Evidence:
    columns = zip(SEEN, seen.T.astype(np.float32, order="C"), strict=False)
    return {name: values for name, values in columns if not np.isnan(values).all()}


def subset(evidence: Evidence, rows: Array | slice) -> Evidence:
    return {name: values[rows] for name, values in evidence.items()}
