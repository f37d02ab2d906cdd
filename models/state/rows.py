"""The fixed-width rows that a store keeps. They hold hashed keys, never an id or a text.

These layouts are a stored format: changing one needs a new FORMAT_VERSION and a migration.
"""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, get_args

import numpy as np
import polars as pl
from numpy.typing import NDArray

from shillwatch.models.schema.messages import Stage

FORMAT_VERSION = 1

Array = NDArray[Any]
Keys = NDArray[np.uint64]  # 0 stands for an absent entity, which is no node at all
Rows = NDArray[Any]

COPY_BANDS = 3
REASONS_KEPT = 3
SEEN_SLOTS = 44
STAGES: tuple[Stage, ...] = get_args(Stage)


class State(IntEnum):
    AWAITED = 0  # unknown, or known only through a label that came first
    POSTED = 1
    ERASED = 2


class Status(IntEnum):
    NONE = 0
    RAISED = 1
    UPDATED = 2
    RETRACTED = 3


class Kind(IntEnum):
    USER = 0
    IP = 1
    CAMPAIGN = 2
    TOMBSTONE = 3


FAKE, UNLABELLED, GENUINE = 1, 0, -1

# `code` is a position in the list of reasons, 0 for none; `values` fill its sentence.
REASON = np.dtype([("code", "u1"), ("weight", "<f2"), ("values", "<f4", 2)])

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

REVIEW = np.dtype(
    [
        *_HEAD,
        ("state", "u1"),
        ("deleted", "?"),
        ("time", "<f8"),
        ("undated", "?"),  # that time is made up
        ("edited", "<f8"),  # the time of the latest version, and
        ("stamp", "<u4"),  # a hash of its content
        ("user", "<u8"),
        ("ip", "<u8"),
        ("subnet", "<u8"),
        ("product", "<u8"),
        ("copies", "<u8", COPY_BANDS),  # near-copies of a text share one of these
        ("rating", "u1"),  # in tenths of a star; 0 is none
        ("length", "<u2"),
        ("wording", "<f4"),  # the text model's log-odds on arrival
        ("newcomer", "?"),  # its account had no review before
        ("filter", "i1"),
        ("filter_time", "<f8"),
        ("analyst", "i1"),
        ("analyst_time", "<f8"),
        ("reported_time", "<f8"),  # of the first fake label, which a repeat does not move
        ("audited", "?"),  # the analyst drew it at random
        ("prompted", "?"),  # the analyst decided after the detector had flagged it
        ("reliable", "i1"),  # the sweep's label: evidence for neighbours, never truth
        ("campaign", "<u8"),
        ("seen", "<f2", SEEN_SLOTS),  # the evidence as it was on arrival
        ("verdict", VERDICT),
    ]
)

# A user, an IP or a campaign that has an alert or is trusted; or an erased user's tombstone.
SUBJECT = np.dtype(
    [
        *_HEAD,
        ("kind", "u1"),
        ("marked", "<f8"),  # when it was last trusted, or erased
        ("until", "<f8"),  # trusted until then
        ("example", "<u8"),  # one of its reviews, whose content holds the subject's id
        ("size", "<u4"),  # its reviews,
        ("reported", "<u4"),  # those labelled fake,
        ("flagged", "<u4"),  # and the others that are flagged
        ("verdict", VERDICT),
    ]
)

CONTENT_SCHEMA = pl.Schema(
    {"key": pl.UInt64()}
    | {name: pl.String() for name in ("review_id", "user_id", "ip", "product_id", "text")}
)


def labels_of(reviews: Rows) -> Array:
    """FAKE, GENUINE or UNLABELLED for each review. An analyst outranks the filter."""
    return np.where(reviews["analyst"] != UNLABELLED, reviews["analyst"], reviews["filter"])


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


def join_rows(parts: Sequence[Rows]) -> Rows:
    return np.concatenate([_whole(part) for part in parts]).view(parts[0].dtype)


def _whole(rows: Rows) -> Array:
    """Rows as opaque bytes. NumPy copies records field by field, which is many times slower."""
    return rows.view(f"V{rows.dtype.itemsize}")
