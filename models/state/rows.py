"""The fixed-width rows that a store keeps. They hold hashed keys, never an id or a text.

These layouts are a stored format: changing one needs a new FORMAT_VERSION and a migration.
"""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from functools import cache, reduce
from typing import Any, get_args

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.schema.fields import BUILT_IN, Field, Schema
from shillwatch.models.schema.messages import Stage

FORMAT_VERSION = 4

COPY_BANDS = 3
SKETCH_HASHES = 16
REASONS_KEPT = 3
RECEIPTS_KEPT = 4
STAGES: tuple[Stage, ...] = get_args(Stage)

# The evidence that a row keeps as it was on arrival, for the arrival model to learn from: that of
# the review itself, and that of each field by its kind.
_ARRIVAL_FEATURES = {
    "review": "rating length text_score copy_reviews copy_reported copy_reliable_positive",
    "author": """user_reviews user_reported user_cleared user_reliable_positive
        user_reliable_negative user_tops user_lows user_text_score user_age""",
    "source": """source_reviews source_reported source_cleared source_reliable_positive
        source_reliable_negative source_tops source_lows source_text_score source_accounts
        same_rating_reviews same_rating_reported""",
    "subnet": "subnet_reviews subnet_reported subnet_newcomers",
    "target": """target_reviews target_reported target_newcomers target_rating
        season_reviews season_reported season_newcomers
        burst_reviews burst_reported burst_reliable_positive burst_newcomers burst_alike
        burst_expected""",
    "category": "category_reviews category_reported",
}
REVIEW_FEATURES = tuple(_ARRIVAL_FEATURES["review"].split())


class State(IntEnum):
    AWAITED = 0  # unknown, or known only through a label that came first
    POSTED = 1
    ERASED = 2  # without its ids and text


class Status(IntEnum):
    NONE = 0
    RAISED = 1
    UPDATED = 2
    RETRACTED = 3


class Kind(IntEnum):
    """Of a subject row."""

    LINK = 0
    CAMPAIGN = 2
    TOMBSTONE = 3


class Presence(IntEnum):
    """Of an attribute in a review."""

    UNKNOWN = 0  # it was not declared when the review came
    MISSING = 1
    GIVEN = 2


class Hit(IntEnum):
    """Whether a review met a rule."""

    UNKNOWN = 0  # the rule was not declared when the review came
    NO = 1
    YES = 2


FAKE, UNLABELLED, GENUINE = 1, 0, -1
LABELS = {"fake": FAKE, "genuine": GENUINE, "none": UNLABELLED}

# A signal's number, 0 for none, and the position of its field. `values` fill its sentence.
REASON = np.dtype([("signal", "u1"), ("field", "u1"), ("weight", "<f2"), ("values", "<f4", 2)])

VERDICT = np.dtype(
    [
        ("revision", "<u4"),
        ("score", "<f4"),  # as last published: 1 or 0 while the review is labelled
        ("model_score", "<f4"),  # what the model says, whatever the review's own label
        ("arrival_score", "<f4"),
        ("flagged", "?"),
        ("model_flagged", "?"),
        ("model_alerted", "?"),
        ("calibrated", "?"),
        ("stage", "u1"),
        ("model_version", "<u4"),
        ("time", "<f8"),
        ("alert_status", "u1"),
        ("alert_revision", "<u4"),
        ("reasons", REASON, REASONS_KEPT),
    ]
)

# Every row starts with its key and the number of times that it was written.
_HEAD = [("key", "<u8"), ("version", "<u4")]

# What every review has. `review_type` adds the columns of the schema's fields. Except for `time`
# and `reported_time`, times are effective ones: see arrival/timing.py.
_REVIEW = [
    *_HEAD,
    ("state", "u1"),
    ("deleted", "?"),
    ("time", "<f8"),  # the earliest that any of its versions gives
    ("undated", "?"),  # its time is made up
    ("written", "<f8"),  # the time of the first version
    ("edited", "<f8"),  # of the latest version
    ("authored", "<f8"),  # of the latest version that names a user
    ("stamp", "<u4"),  # a hash of that version's built-in links, rating and text
    ("rewritten", "<f8"),  # when an edit last changed the stamp; 0 if none has
    ("copies", "<u8", COPY_BANDS),  # near-copies of a text share one of these
    ("sketch", "<u2", SKETCH_HASHES),  # rewordings of a text share many of these
    ("rating", "u1"),  # in tenths of a star; 0 is none
    ("length", "<u2"),
    ("text_score", "<f4"),  # by the text model, on arrival
    ("newcomer", "?"),  # its account had no review before
    ("filter", "i1"),
    ("filter_time", "<f8"),
    ("analyst", "i1"),
    ("analyst_time", "<f8"),
    ("reported_time", "<f8"),  # of the first fake label, which a repeat does not move
    ("audited", "?"),  # the analyst drew it at random
    ("prompted", "?"),  # the analyst decided after the model had flagged it
    ("reliable", "i1"),  # the sweep's label: evidence for neighbours, never truth
    ("campaign", "<u8"),
    ("review/arrival_features", "<u2", len(REVIEW_FEATURES)),
    ("verdict", VERDICT),
]

# Zeros in nearly every review. They follow the built-in fields, so that a store can leave them off.
_RARE = [
    ("ignored", "?"),  # a rule keeps it out of the evidence
    ("deleted_time", "<f8"),
    ("erased", "<f8"),  # when its author was last erased
    ("receipts", "<u4", RECEIPTS_KEPT),  # of the latest events that their time does not identify
]

# When a target got its unusually many reviews, and how many would have been usual.
SURGE = np.dtype([("start", "<f8"), ("end", "<f8"), ("usual", "<f4")])

# A link's value or a campaign that has an alert or is trusted; or an erased user's tombstone.
SUBJECT = np.dtype(
    [
        *_HEAD,
        ("kind", "u1"),
        ("field", "u1"),  # a link's position in the schema
        ("decided", "<f8"),  # when it was last trusted, or erased
        ("until", "<f8"),  # trusted until then; or the erasure that has been carried out in full
        ("example", "<u8"),  # one of its reviews, whose content holds the subject's id
        ("size", "<u4"),  # how many reviews it has
        ("reported", "<u4"),  # how many of them are labelled fake
        ("flagged", "<u4"),  # how many of the others are flagged
        ("surge", SURGE),
        ("verdict", VERDICT),
        ("receipts", "<u4", RECEIPTS_KEPT),
    ]
)


def subnet_column(link: Field) -> str:
    return f"{link.column}/subnet"


def presence_column(attribute: Field) -> str:
    return f"{attribute.column}/presence"


def features_column(scope: str) -> str:
    """`scope` is a field's column, or "review"."""
    return f"{scope}/arrival_features"


def arrival_features(field: Field) -> tuple[str, ...]:
    kinds = [field.kind, "subnet"] if field.addresses else [field.kind]
    return tuple(name for kind in kinds for name in _ARRIVAL_FEATURES.get(kind, "").split())


@cache
def review_type(schema: Schema) -> np.dtype[Any]:
    """Each field's columns follow those of the one before, and zeros mean that it is absent.
    So a row of an earlier schema is brought up to date by adding zeros at its end."""
    columns: list[Any] = list(_REVIEW)
    for field in schema.fields:
        if field.then:
            columns.append((field.column, "u1"))  # a Hit
            continue
        columns.append((field.column, "<u8" if field.has_ids else "<f8"))
        if field.addresses:
            columns.append((subnet_column(field), "<u8"))
        if not field.is_link:
            columns.append((presence_column(field), "u1"))
        if features := arrival_features(field):
            columns.append((features_column(field.column), "<u2", len(features)))
        if field == BUILT_IN[-1]:
            columns += _RARE
    return np.dtype(columns)


@cache
def content_columns(schema: Schema) -> pl.Schema:
    """What a store keeps of a review as text. Like a row, it grows at its end."""
    names = ["review_id", "user_id", "ip", "product_id", "text"]
    names += [field.frame_column for field in schema.site_fields if field.has_ids]
    return pl.Schema({"key": pl.UInt64()} | dict.fromkeys(names, pl.String()))


def labels_of(reviews: Rows) -> Array:
    """FAKE, GENUINE or UNLABELLED for each review. An analyst outranks the filter."""
    return np.where(reviews["analyst"] != UNLABELLED, reviews["analyst"], reviews["filter"])


def leniency(labels: Any) -> Any:
    """At one and the same time, `none` beats `genuine`, which beats `fake`."""
    return 2 * (labels == UNLABELLED) + (labels == GENUINE)


def are_stored(reviews: Rows, ids: pl.Series) -> Array:
    """`ids` come from a read of the content, which an erasure may have come before."""
    return (reviews["state"] == State.POSTED) & ids.is_not_null().to_numpy()


def are_evidence(reviews: Rows) -> Array:
    """Which reviews count on their nodes, are learned from and are swept."""
    return (reviews["state"] == State.POSTED) & ~reviews["ignored"]


def rule_alerts(schema: Schema, reviews: Rows) -> Array:
    """Which reviews met a rule that raises an alert."""
    hits = (reviews[rule.column] == Hit.YES for rule in schema.rules if rule.then == "alert")
    return reduce(np.logical_or, hits, np.zeros(len(reviews), bool))


def authors_of(reviews: Rows) -> Keys:
    """Each review's user. A review without one counts as an author of its own."""
    return np.where(reviews["user"] != 0, reviews["user"], reviews["key"])


def is_open(verdicts: Rows) -> Array:
    status = verdicts["alert_status"]
    return (status == Status.RAISED) | (status == Status.UPDATED)


def blank_rows(dtype: np.dtype[Any], keys: Keys) -> Rows:
    rows = np.zeros(len(keys), dtype)
    rows["key"] = keys
    return rows


def put_rows(table: Rows, positions: Array, rows: Rows) -> None:
    """`table[positions] = rows`."""
    _whole(table)[positions] = _whole(rows)


def copy_rows(rows: Rows) -> Rows:
    return _whole(rows).copy().view(rows.dtype)


def differing(rows: Rows, others: Rows) -> Array:
    return (_bytes(rows) != _bytes(others)).any(axis=1)


def join_rows(parts: Sequence[Rows]) -> Rows:
    return np.concatenate([_whole(part) for part in parts]).view(parts[0].dtype)


def widened(rows: Rows, dtype: np.dtype[Any]) -> Rows:
    """The rows in the layout of a later schema."""
    wide = np.zeros((len(rows), dtype.itemsize), np.uint8)
    wide[:, : rows.itemsize] = _bytes(rows)
    return wide.view(dtype)[:, 0]


def without_columns(dtype: np.dtype[Any], names: Sequence[str]) -> np.dtype[Any]:
    return np.dtype([(name, dtype[name]) for name in dtype.names or () if name not in names])


def copy_by_name(old: Rows, new: Rows, renamed: Mapping[str, str]) -> None:
    """Copy every column that both layouts have, those inside columns too."""
    for name in old.dtype.names or ():
        if (now := renamed.get(name, name)) in (new.dtype.names or ()):
            if old[name].dtype.names:
                copy_by_name(old[name], new[now], renamed)
            else:
                new[now] = old[name]


def _bytes(rows: Rows) -> Array:
    return _whole(rows).view(np.uint8).reshape(len(rows), rows.itemsize)


def _whole(rows: Rows) -> Array:
    """Rows as opaque bytes. NumPy copies records field by field, which is many times slower."""
    return rows.view(f"V{rows.dtype.itemsize}")
