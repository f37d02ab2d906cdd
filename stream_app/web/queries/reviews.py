"""A review with all that is known of it."""

from typing import Literal

import msgspec
import numpy as np

from shillwatch.models.alerts.outgoing import alert_id, iso_times, verdicts_of
from shillwatch.models.schema.ids import canonical_ids, entity_key
from shillwatch.models.schema.messages import Verdict
from shillwatch.models.state.rows import FAKE, GENUINE, Rows, State, is_open
from shillwatch.models.state.store import Notices, Store

Decision = Literal["fake", "genuine"] | None
_DECISIONS: dict[int, Decision] = {FAKE: "fake", GENUINE: "genuine"}


class StoredReview(Verdict, kw_only=True):
    """A review's current verdict, with its content and the decisions on it."""

    user_id: str | None
    ip: str | None
    product_id: str | None
    rating: float | None
    text: str | None
    posted: str
    arrival_score: float
    model_score: float
    filter: Decision
    analyst: Decision
    deleted: bool
    alerted: bool
    campaign: str | None


def find_review(store: Store, review_id: str) -> StoredReview | None:
    rows = store.rows("reviews", np.array([entity_key("review", review_id)], np.uint64))
    return next(iter(stored_reviews(store, rows).values()), None)


def stored_reviews(store: Store, rows: Rows) -> dict[int, StoredReview]:
    """Those of the rows that are still in the store, by key and in their order."""
    content = store.content(rows["key"].copy())
    kept = content["review_id"].is_not_null().to_numpy() & (rows["state"] == State.POSTED)
    rows, content = rows.compress(kept), content.filter(kept)
    verdicts = rows["verdict"]
    columns = {
        "user_id": canonical_ids("user", content["user_id"]).to_list(),
        "ip": canonical_ids("ip", content["ip"]).to_list(),
        "product_id": canonical_ids("product", content["product_id"]).to_list(),
        "rating": [tenths / 10 or None for tenths in rows["rating"].tolist()],
        "text": content["text"].to_list(),
        "posted": iso_times(rows["time"]),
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
    announced = map(msgspec.structs.asdict, verdicts_of(Notices(rows, content["review_id"])))
    return {
        key: StoredReview(**verdict, **dict(zip(columns, values, strict=True)))
        for key, verdict, *values in zip(
            rows["key"].tolist(), announced, *columns.values(), strict=True
        )
    }
