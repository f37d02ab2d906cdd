"""A review with all that is known of it."""

from typing import Any, Literal

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.outgoing import alert_id, iso_times, verdicts_of
from shillwatch.models.arrays import Rows
from shillwatch.models.schema.fields import IP, PRODUCT, USER, Schema
from shillwatch.models.schema.ids import canonical_ids, review_key
from shillwatch.models.schema.messages import Verdict
from shillwatch.models.state.attributes import attribute_values
from shillwatch.models.state.rows import FAKE, GENUINE, Hit, are_stored, is_open
from shillwatch.models.state.store import Notices, Store

Decision = Literal["fake", "genuine"] | None
_DECISIONS: dict[int, Decision] = {FAKE: "fake", GENUINE: "genuine"}


class StoredReview(Verdict, kw_only=True):
    """A review's current verdict, with its content and the decisions on it."""

    user_id: str | None
    ip: str | None
    product_id: str | None
    links: dict[str, str]  # the declared ones that it has
    attributes: dict[str, bool | float | str]  # the same. A time is in ISO 8601
    rating: float | None
    text: str | None
    posted: str
    undated: bool  # `posted` is made up
    rules: list[str]  # the names of those that it met
    arrival_score: float
    model_score: float
    filter: Decision
    analyst: Decision
    deleted: bool
    alerted: bool
    campaign: str | None


def find_review(store: Store, review_id: str) -> StoredReview | None:
    rows = store.rows("reviews", np.array([review_key(review_id)], np.uint64))
    return next(iter(stored_reviews(store.schema, store, rows).values()), None)


def stored_reviews(schema: Schema, store: Store, rows: Rows) -> dict[int, StoredReview]:
    """Those of the rows that are still in the store, by key and in their order."""
    content = store.content(rows["key"].copy())
    kept = are_stored(rows, content["review_id"])
    rows, content = rows.compress(kept), content.filter(kept)
    verdicts = rows["verdict"]
    columns = {
        "user_id": canonical_ids(USER, content["user_id"]).to_list(),
        "ip": canonical_ids(IP, content["ip"]).to_list(),
        "product_id": canonical_ids(PRODUCT, content["product_id"]).to_list(),
        "links": _site_values(schema, rows, content, links=True),
        "attributes": _site_values(schema, rows, content, links=False),
        "rating": [tenths / 10 or None for tenths in rows["rating"].tolist()],
        "text": content["text"].to_list(),
        "posted": iso_times(rows["time"]),
        "undated": rows["undated"].tolist(),
        "rules": [[r.name for r in schema.rules if row[r.column] == Hit.YES] for row in rows],
        "arrival_score": verdicts["arrival_score"].astype(float).round(5).tolist(),
        "model_score": verdicts["model_score"].astype(float).round(5).tolist(),
        "filter": list(map(_DECISIONS.get, rows["filter"].tolist())),
        "analyst": list(map(_DECISIONS.get, rows["analyst"].tolist())),
        "deleted": rows["deleted"].tolist(),
        "alerted": is_open(verdicts).tolist(),
        "campaign": [
            alert_id("campaign", key) if key else None for key in rows["campaign"].tolist()
        ],
    }
    announced = map(
        msgspec.structs.asdict, verdicts_of(Notices(schema, rows, content["review_id"]))
    )
    return {
        key: StoredReview(**verdict, **dict(zip(columns, values, strict=True)))
        for key, verdict, *values in zip(
            rows["key"].tolist(), announced, *columns.values(), strict=True
        )
    }


def _site_values(
    schema: Schema, rows: Rows, content: pl.DataFrame, *, links: bool
) -> list[dict[str, Any]]:
    found: list[dict[str, Any]] = [{} for _ in rows]
    from_rows = attribute_values(schema, rows)
    for field in (field for field in schema.given if field.is_link == links):
        if field.has_ids:
            values = canonical_ids(field, content[field.frame_column])
        else:
            values = from_rows[field.frame_column]
        given = values.is_not_null().arg_true().to_list()
        known = values.drop_nulls()
        shown = iso_times(known.to_numpy()) if field.kind == "time" else known.to_list()
        for place, value in zip(given, shown, strict=True):
            found[place][field.name] = value
    return found
