"""Evidence: named columns of plain facts about reviews, from which signals are computed.

A count never includes the review itself. On arrival it covers earlier reviews; in a sweep, all.
NaN means that the review has no such node, or that the node is trusted or commonplace.
"""

from collections.abc import Iterator
from functools import cache

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.nodes import (
    BURST_DAYS,
    DAY,
    NODE_COUNTERS,
    SEASON_DAYS,
    Counts,
    NodeType,
    target_days,
)
from shillwatch.models.schema.fields import USER, Field, Schema
from shillwatch.models.state.rows import (
    REVIEW_FEATURES,
    Presence,
    arrival_features,
    features_column,
    presence_column,
)

# A fact is named by its scope, which is a field's column or REVIEW, and by a name that is the
# same for every field of one kind: ("ip", "source_reviews").
Fact = tuple[str, str]
Evidence = dict[Fact, Array]
REVIEW = "review"
RATING = REVIEW, "rating"
TEXT_SCORE = REVIEW, "text_score"
# The reviews for which some evidence does not count, by its scope and the start of its name.
Blanks = dict[Fact, Array]
TEXT_FACTS = (TEXT_SCORE, (REVIEW, "length"), (REVIEW, "copy_"))

# All that a signal may name: the counters of nodes, and these.
_DERIVED = """rating length text_score coordinated_with unwatched_discount
    user_age user_silence user_expected user_coordinated
    source_accounts source_expected source_accounts_score source_elsewhere_score source_coordinated
    source_reported_nearby target_rating target_lockstep burst_alike burst_expected
    burst_coordinated attribute_given boolean_value number_value time_before rule_hit"""
EVIDENCE_NAMES = frozenset(_DERIVED.split()) | {
    f"{kind}_{counter}" for kind, counters in NODE_COUNTERS.items() for counter in counters
}

_LARGEST_STORED = 60_000  # arrival features are 16-bit floats


def own_evidence(schema: Schema, reviews: Rows) -> Evidence:
    rating, length = reviews["rating"].astype(np.float32), reviews["length"].astype(np.float32)
    evidence = _attribute_evidence(schema, reviews)
    if rating.any():
        evidence[RATING] = np.where(rating > 0, rating / 10, np.nan)
    if length.any():
        evidence[REVIEW, "length"] = np.where(length > 0, length, np.nan)
        evidence[TEXT_SCORE] = np.where(length > 0, reviews["text_score"], np.nan)
    return evidence


def rule_evidence(schema: Schema, reviews: Rows) -> Evidence:
    as_number = np.array([np.nan, 0, 1], np.float32)  # by Hit
    signals = (rule for rule in schema.rules if rule.then == "signal")
    return {(rule.column, "rule_hit"): as_number[reviews[rule.column]] for rule in signals}


def _attribute_evidence(schema: Schema, reviews: Rows) -> Evidence:
    evidence = rule_evidence(schema, reviews)
    for field in schema.given:
        if field.is_link:
            continue
        presence = reviews[presence_column(field)]
        given = presence == Presence.GIVEN
        facts = {"attribute_given": np.where(presence == Presence.UNKNOWN, np.nan, given)}
        if not field.has_ids and given.any():
            value = np.where(given, reviews[field.column], np.nan)
            if field.kind == "time":  # the calendar itself is no evidence, but an age is
                facts["time_before"] = dated(reviews["time"] - value, reviews)
            else:
                facts[f"{field.kind}_value"] = value
        evidence |= {(field.column, name): each.astype(np.float32) for name, each in facts.items()}
    return evidence


def node_evidence(counts: Counts) -> Evidence:
    """Counters as evidence: copies over all bands, and a subnet without the review's address."""
    evidence: Evidence = {}
    for (node, counter), values in counts.items():
        fact = REVIEW if node.kind == "copy" else node.scope, f"{node.kind}_{counter}"
        if node.kind == "subnet":
            values = values - counts[NodeType(node.scope, "source"), counter]
        evidence[fact] = np.maximum(evidence[fact], values) if fact in evidence else values
    return evidence


def target_evidence(
    schema: Schema, evidence: Evidence, reviews: Rows, start: float, now: Array | float
) -> Evidence:
    """What follows from the counters of targets, for a log that runs from `start` to `now`."""
    derived: Evidence = {}
    rating = evidence.get(RATING, np.float32("nan"))
    for link in (link for link in schema.links if link.kind == "target"):
        facts = {name: values for (scope, name), values in evidence.items() if scope == link.column}
        if "target_reviews" in facts:
            tenths = np.where(facts["target_rated"] > 0, 10 * facts["target_rated"], np.nan)
            derived[link.column, "target_rating"] = facts["target_stars"] / tenths
        if "burst_reviews" in facts:
            alike = (rating > 4.5) * facts["burst_tops"] + (rating < 3.5) * facts["burst_lows"]
            burst = _days_logged(link, reviews, BURST_DAYS, start, now)
            season = _days_logged(link, reviews, SEASON_DAYS, start, now)
            on_other_days = facts["season_reviews"] - facts["burst_reviews"]
            expected = on_other_days / np.maximum(season - burst, 0.1) * burst
            long_enough = season > 1.5 * BURST_DAYS
            derived[link.column, "burst_alike"] = alike
            derived[link.column, "burst_expected"] = np.where(long_enough, expected, np.nan)
    return derived


def _days_logged(link: Field, reviews: Rows, span: int, start: float, now: Array | float) -> Array:
    """How many days of each review's window the log covers. The others must not count as quiet."""
    times = reviews["time"].copy()
    days = target_days(reviews[link.column], times)
    before = days - np.floor(days / span) * span
    logged, passed = np.maximum(times - start, 0) / DAY, np.maximum(now - times, 0) / DAY
    return (np.minimum(before, logged) + np.minimum(passed, span - before)).astype(np.float32)


def dated(values: Array, reviews: Rows) -> Array:
    """Evidence from times, blank where a time is made up."""
    return np.where(reviews["undated"], np.nan, values)


def arrival_evidence(schema: Schema, counts: Counts, reviews: Rows, start: float) -> Evidence:
    own, evidence = own_evidence(schema, reviews), node_evidence(counts)
    evidence |= target_evidence(schema, own | evidence, reviews, start, reviews["time"])
    if (earlier := evidence.get((USER.column, "user_reviews"))) is not None:
        age = np.abs(evidence[USER.column, "user_days"]) / np.maximum(earlier, 1)
        evidence[USER.column, "user_age"] = dated(age, reviews)
    for link in schema.links:
        if (newcomers := evidence.get((link.column, "source_newcomers"))) is not None:
            evidence[link.column, "source_accounts"] = newcomers
    # Only what a row keeps, since the model learns from that.
    kept = ((scope, name) for scope, names in _stored_features(schema) for name in names)
    return own | {fact: evidence[fact] for fact in kept if fact in evidence}


def blanked(evidence: Evidence, blanks: Blanks) -> Evidence:
    evidence = dict(evidence)
    for (scope, start), reviews in blanks.items():
        if reviews.any():
            for fact in [
                fact for fact in evidence if fact[0] == scope and fact[1].startswith(start)
            ]:
                evidence[fact] = np.where(reviews, np.nan, evidence[fact])
    return evidence


def with_blanks(blanks: Blanks, more: Blanks) -> Blanks:
    return blanks | {fact: reviews | blanks.get(fact, False) for fact, reviews in more.items()}


def _stored_features(schema: Schema) -> Iterator[tuple[str, tuple[str, ...]]]:
    yield REVIEW, REVIEW_FEATURES
    for field in schema.active:
        if names := arrival_features(field):
            yield field.column, names


@cache
def arrival_fact_names(schema: Schema) -> dict[Fact, str]:
    """What a review has on arrival beside its own fields, by the names that users see.

    >>> [arrival_fact_names(Schema())["ip", name] for name in ("source_lows", "subnet_reviews")]
    ['ip_lows', 'ip_subnet_reviews']
    """
    names = {(REVIEW, name): name for name in REVIEW_FEATURES}
    for field in schema.active:
        for name in arrival_features(field):
            first, _, rest = name.partition("_")
            own = rest if first in (field.kind, field.column) else name
            names[field.column, name] = f"{field.name}_{own}"
    return names


def pack_arrival_features(schema: Schema, evidence: Evidence, size: int) -> dict[str, Array]:
    """Columns of review rows. Every bit is inverted, so that a row's zeros read as NaN."""
    columns = {}
    for scope, names in _stored_features(schema):
        values = np.full((len(names), size), np.nan, np.float16)
        for slot, name in enumerate(names):
            if (scope, name) in evidence:
                values[slot] = np.clip(evidence[scope, name], -_LARGEST_STORED, _LARGEST_STORED)
        columns[features_column(scope)] = ~values.view(np.uint16).T
    return columns


def stored_arrival_evidence(schema: Schema, reviews: Rows) -> Evidence:
    """The evidence that these reviews were scored by on arrival."""
    evidence = _attribute_evidence(schema, reviews)
    for scope, names in _stored_features(schema):
        bits = np.invert(reviews[features_column(scope)].T, order="C")
        columns = zip(names, bits.view(np.float16).astype(np.float32), strict=True)
        evidence |= {(scope, name): each for name, each in columns if not np.isnan(each).all()}
    return evidence


def subset(evidence: Evidence, rows: Array | slice) -> Evidence:
    return {fact: values[rows] for fact, values in evidence.items()}
