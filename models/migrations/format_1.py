"""Format 1, as version 0.1.0 wrote it, and how it becomes format 2. Its tables must not change."""

from typing import Any

import msgspec
import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.evidence import REVIEW, Fact, pack_arrival_features
from shillwatch.models.migrations import format_2
from shillwatch.models.schema.fields import IP, PRODUCT, USER, Field, Schema
from shillwatch.models.state.rows import Kind, copy_by_name, subnet_column
from shillwatch.models.state.store import TableName

_REASON = [("code", "u1"), ("weight", "<f2"), ("values", "<f4", 2)]
_VERDICT = [
    ("revision", "<u4"), ("score", "<f4"), ("model_score", "<f4"), ("arrival_score", "<f4"),
    ("flagged", "?"), ("model_flagged", "?"), ("model_alerted", "?"), ("calibrated", "?"),
    ("stage", "u1"), ("model_version", "<u4"), ("time", "<f8"), ("alert_status", "u1"),
    ("alert_revision", "<u4"), ("reasons", _REASON, 3),
]  # fmt: skip
_REVIEW: list[Any] = [
    ("key", "<u8"), ("version", "<u4"), ("state", "u1"), ("deleted", "?"), ("time", "<f8"),
    ("undated", "?"), ("edited", "<f8"), ("stamp", "<u4"), ("user", "<u8"), ("ip", "<u8"),
    ("subnet", "<u8"), ("product", "<u8"), ("copies", "<u8", 3), ("rating", "u1"),
    ("length", "<u2"), ("wording", "<f4"), ("newcomer", "?"), ("filter", "i1"),
    ("filter_time", "<f8"), ("analyst", "i1"), ("analyst_time", "<f8"), ("reported_time", "<f8"),
    ("audited", "?"), ("prompted", "?"), ("reliable", "i1"), ("campaign", "<u8"),
    ("seen", "<f2", 44), ("verdict", _VERDICT),
]  # fmt: skip
_SUBJECT: list[Any] = [
    ("key", "<u8"), ("version", "<u4"), ("kind", "u1"), ("marked", "<f8"), ("until", "<f8"),
    ("example", "<u8"), ("size", "<u4"), ("reported", "<u4"), ("flagged", "<u4"),
    ("verdict", _VERDICT),
]  # fmt: skip
_RENAMED = {
    "subnet": subnet_column(IP),
    "wording": "text_score",
    "marked": "decided",
    "code": "signal",
}
_USER_KIND, _IP_KIND = 0, 1

# What the slots of `seen` held, in their order and under today's names.
_SEEN_BY_SCOPE = (
    (REVIEW, "rating length text_score"),
    (USER.column, "user_reviews user_reported user_cleared user_reliable_positive"),
    (USER.column, "user_reliable_negative user_tops user_lows user_text_score user_age"),
    (IP.column, "source_reviews source_reported source_cleared source_reliable_positive"),
    (IP.column, "source_reliable_negative source_tops source_lows source_text_score"),
    (IP.column, "source_accounts subnet_reviews subnet_reported subnet_newcomers"),
    (PRODUCT.column, "target_reviews target_reported target_newcomers target_rating"),
    (PRODUCT.column, "season_reviews season_reported season_newcomers burst_reviews"),
    (PRODUCT.column, "burst_reported burst_reliable_positive burst_newcomers burst_alike"),
    (PRODUCT.column, "burst_expected"),
    (REVIEW, "copy_reviews copy_reported copy_reliable_positive"),
    (IP.column, "same_rating_reviews same_rating_reported"),
)
_SEEN: list[Fact] = [(scope, name) for scope, names in _SEEN_BY_SCOPE for name in names.split()]

# Weights were stored under a signal's name, and reasons named no field. Here are each signal's
# number, which has stayed, and the field that it is bound to now.
_SIGNALS: dict[Field, dict[str, int]] = {
    USER: {
        "stars": 1, "text_length": 2, "text_wording": 3, "copied_text": 4, "copy_reports": 5,
        "new_account": 10, "user_reports": 11, "user_ratings": 12, "account_age": 13,
        "user_wording": 14, "extreme_newcomer": 15, "user_suspects": 16, "user_cleared": 17,
        "user_surprise": 53, "abandoned_account": 54,
    },
    IP: {
        "lone_wording": 6, "shared_ip": 20, "ip_reports": 21, "ip_ratings": 22, "ip_wording": 23,
        "ip_pattern": 24, "ip_suspects": 25, "ip_cleared": 26, "subnet_reports": 27,
        "subnet_accounts": 28, "chorus_reports": 29, "ip_company": 50, "user_company": 51,
        "ip_surprise": 52,
    },
    PRODUCT: {
        "rating_gap": 30, "little_known_product": 31, "product_reports": 32,
        "product_accounts": 33, "season_reports": 34, "season_accounts": 35, "burst": 36,
        "burst_ratings": 37, "burst_accounts": 38, "burst_reports": 39, "burst_suspects": 40,
        "burst_pull": 41, "lockstep": 55,
    },
}  # fmt: skip
_SCHEMA = Schema()


def row_type(schema: Schema, table: TableName) -> np.dtype[Any]:
    return np.dtype(_REVIEW if table == "reviews" else _SUBJECT)


def upgrade_rows(schema: Schema, table: TableName, old: Rows) -> Rows:
    rows = np.zeros(len(old), format_2.row_type(schema, table))
    copy_by_name(old, rows, _RENAMED)
    reasons = rows["verdict"]["reasons"]
    reasons["field"], reasons["values"] = (
        _field_positions()[reasons["signal"]],
        reasons["values"].round(1),
    )
    if table == "subjects":
        rows["field"][old["kind"] == _IP_KIND] = _SCHEMA.position(IP)
        rows["kind"][np.isin(old["kind"], (_USER_KIND, _IP_KIND))] = Kind.LINK
    else:
        evidence = dict(zip(_SEEN, old["seen"].T, strict=False))  # its last slots were spare
        for column, values in pack_arrival_features(_SCHEMA, evidence, len(old)).items():
            rows[column] = values
    return rows


def _field_positions() -> Array:
    """By signal number."""
    positions = np.zeros(256, np.uint8)
    for field, numbers in _SIGNALS.items():
        positions[list(numbers.values())] = _SCHEMA.position(field)
    return positions


def upgrade_value(name: str, stored: bytes) -> bytes:
    if not name.startswith("model:"):
        return stored
    model = msgspec.msgpack.decode(stored)
    del model["text_reports"]
    model["arrival"] = _scorer(model["arrival"])
    if sweep := model["sweep"]:
        model["sweep"] = {
            "behaviour": _scorer(sweep["behaviour"]),
            "links": {USER.column: _scorer(sweep["user"]), IP.column: _scorer(sweep["ip"])},
            "review": _scorer(sweep["review"]),
        }
    return msgspec.msgpack.encode(model)


def _scorer(old: dict[str, Any]) -> dict[str, Any]:
    weights: dict[str, float] = {}
    centres: dict[str, float] = {}
    for field, numbers in _SIGNALS.items():
        for name, number in numbers.items():
            if part := old["weights"].get(name):
                features = [f"{number} {field.column} {n}" for n in range(len(part["slopes"]))]
                weights |= dict(zip(features, part["slopes"], strict=True))
                centres |= dict(zip(features, part["centres"], strict=True))
    weights["intercept"] = old.pop("intercept")
    return old | {"weights": weights, "centres": centres}
