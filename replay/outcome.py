"""The state at the end of a replay, as a table of reviews and the alerts that are still open."""

import numpy as np
import polars as pl

from shillwatch.models.alerts.campaign_details import add_campaign_details
from shillwatch.models.alerts.outgoing import alert_id, reason_texts, rule_reasons
from shillwatch.models.alerts.subjects import subject_alerts
from shillwatch.models.alerts.verdicts import overruled
from shillwatch.models.arrays import Array, Rows
from shillwatch.models.schema.messages import Alert
from shillwatch.models.state.attributes import attribute_values
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import (
    FAKE,
    GENUINE,
    State,
    are_evidence,
    is_open,
    labels_of,
    rule_alerts,
)
from shillwatch.models.sweep.run import Sweep

# Besides every flagged review, this many of the best-scored others get their reasons written out.
_ALSO_EXPLAINED = 1_000
_EXPLAINED_AT_ONCE = 8_192


def review_table(store: MemoryStore, sweep: Sweep | None) -> pl.DataFrame:
    """The `reviews` of replay.report.Findings, but for their ids and texts: see `with_content`."""
    rows = store.tables["reviews"].all
    posted = rows["state"] == State.POSTED
    rows = rows if posted.all() else rows.compress(posted)
    verdicts, labels = rows["verdict"], labels_of(rows)
    # The store keeps a score until it has moved noticeably; the sweep has the exact one.
    model_scores, swept = verdicts["model_score"].copy(), are_evidence(rows) & bool(sweep)
    if sweep:
        model_scores[swept] = sweep.model_scores
    scores, flagged = overruled(labels, model_scores), verdicts["flagged"].copy()
    explained = flagged | rule_alerts(store.schema, rows)
    explained[_best(np.where(flagged, -1, scores), _ALSO_EXPLAINED)] = True
    chosen = np.flatnonzero(explained)
    reasons: list[str] = []
    place_in_sweep = swept.cumsum() - 1
    for piece in np.array_split(chosen, len(chosen) // _EXPLAINED_AT_ONCE + 1):
        stored = verdicts["reasons"][piece]
        if sweep:
            stored[swept[piece]] = sweep.scoring.reasons(place_in_sweep[piece[swept[piece]]])
        reasons += reason_texts(store.schema, stored)
    for place, ruled in rule_reasons(store.schema, rows.take(chosen)).items():
        reasons[place] = "; ".join(filter(None, [*(each.text for each in ruled), reasons[place]]))
    in_campaign = np.flatnonzero(rows["campaign"])
    campaigns = [alert_id("campaign", key) for key in rows["campaign"][in_campaign].tolist()]
    columns = {
        "key": rows["key"].copy(),
        "rating": pl.Series(rows["rating"] / 10).replace(0, None),
        "time": rows["time"].copy(),
        "arrival_score": verdicts["arrival_score"].copy(),
        "score": scores,
        "model_score": model_scores,
        "flagged": flagged,
        "alerted": is_open(verdicts),
        "reported": labels == FAKE,
        "cleared": labels == GENUINE,
        "first_time": rows["newcomer"].copy(),
        "reasons": _sparse(len(rows), chosen, reasons).fill_null(""),
        "campaign": _sparse(len(rows), in_campaign, campaigns),
    }
    columns |= attribute_values(store.schema, rows)
    return pl.DataFrame(columns).sort("time", maintain_order=True)


def with_content(store: MemoryStore, table: pl.DataFrame) -> pl.DataFrame:
    return store.content(table["key"].to_numpy()).drop("key").hstack(table.drop("key"))


def _best(scores: Array, count: int) -> Array:
    return (
        np.argpartition(-scores, count)[:count] if len(scores) > count else np.arange(len(scores))
    )


def _sparse(size: int, rows: Array, texts: list[str]) -> pl.Series:
    places = np.zeros(size, np.uint32)
    places[rows] = np.arange(1, len(rows) + 1)
    return pl.Series([None, *texts], dtype=pl.String).gather(places)


def open_subject_alerts(store: MemoryStore) -> list[Alert]:
    subjects = store.tables["subjects"].all
    reviews: Rows = store.tables["reviews"].all
    alerts = subject_alerts(store, subjects.compress(is_open(subjects["verdict"])))
    add_campaign_details(store, alerts, reviews.compress(reviews["campaign"] != 0))
    return alerts
