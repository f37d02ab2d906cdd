"""What differs between a live service that has come to rest and a calm run of its events."""

from collections.abc import Collection, Mapping
from contextlib import closing
from typing import Any

import msgspec
import polars as pl

from benchmarks.service_rig import all_rows, fold, read_topic
from shillwatch.models.alerts.outgoing import review_alerts_of
from shillwatch.models.alerts.subjects import subject_alerts
from shillwatch.models.detector import Detector
from shillwatch.models.graph.nodes import COUNTERS, count_changes
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import State, is_open
from shillwatch.models.state.store import Notices, Store
from shillwatch.stream_app.redis import open_store
from shillwatch.stream_app.settings import Settings

# The other counters depend on the models, or on which review of an account came first.
_FROM_EVENTS = ("reviews", "reported", "cleared", "tops", "lows", "rated", "stars", "days")
Messages = Mapping[str, Mapping[str, Any]]


def audit(
    settings: Settings,
    events: pl.DataFrame,
    history_reviews: Collection[str] = (),
    history_alerts: Messages | None = None,
) -> dict[str, int]:
    """A restored history publishes neither its verdicts nor its alerts."""
    verdicts = read_topic(settings, settings.scores_topic)
    alerts = read_topic(settings, settings.alerts_topic)
    with closing(open_store(settings)) as store:
        Detector(calm := MemoryStore(store.schema)).process(events)
        expected, reviews = all_rows(calm), all_rows(store)
        nodes, calm_counts = count_changes(store.schema, expected[:0], expected)
        exact = list(map(COUNTERS.index, _FROM_EVENTS))
        miscounted = store.counts(nodes)[:, exact] != calm_counts[:, exact]
        own_nodes, own_counts = count_changes(store.schema, reviews[:0], reviews)
        unfounded = store.counts(own_nodes) != own_counts
        stored, stored_alerts = _revisions(store), _open_alerts(store)
    latest = {name: each["revision"] for name, each in fold(verdicts, "review_id").items()}
    wanted = _revisions(calm).keys()
    return {
        "reviews that the state lacks": len(wanted - stored.keys()),
        "reviews that the state should not have": len(stored.keys() - wanted),
        "reviews without a verdict": len(wanted - latest.keys() - set(history_reviews)),
        "last verdicts that differ from the state": sum(
            latest.get(id_, 0) > at if id_ in history_reviews else latest.get(id_) != at
            for id_, at in stored.items()
        ),
        "counts that differ from a calm run": int(miscounted.sum()),
        "counters that differ from their reviews": int(unfounded.sum()),
        "alerts that differ from the state": len(
            differing_alerts(fold(alerts, "alert_id"), stored_alerts, history_alerts or {})
        ),
        "revisions with two contents": _ambiguous(verdicts, "review_id")
        + _ambiguous(alerts, "alert_id"),
    }


def differing_alerts(folded: Messages, shown: Messages, history: Messages) -> set[tuple]:
    """Between what a consumer holds open, and the open alerts that the state or the API shows."""

    def summaries(alerts: Messages) -> set[tuple]:
        still_open = (each for each in alerts.values() if each["status"] != "retracted")
        return {(each["alert_id"], each["revision"], each["subject"]) for each in still_open}

    unpublished = {name: each for name, each in history.items() if name not in folded}
    return (summaries(folded) ^ summaries(shown)) - summaries(unpublished)


def _revisions(store: Store) -> dict[str, int]:
    rows = all_rows(store)
    rows = rows[rows["state"] == State.POSTED]
    ids = store.content(rows["key"])["review_id"]
    return dict(zip(ids, rows["verdict"]["revision"].tolist(), strict=True))


def _open_alerts(store: Store) -> Messages:
    reviews, subjects = (
        rows[is_open(rows["verdict"])] for rows in (all_rows(store), all_rows(store, "subjects"))
    )
    ids = store.content(reviews["key"])["review_id"]
    alerts = review_alerts_of(Notices(store.schema, reviews, ids)) + subject_alerts(store, subjects)
    return {alert.alert_id: msgspec.structs.asdict(alert) for alert in alerts}


def _ambiguous(messages: list[dict[str, Any]], name: str) -> int:
    first: dict[tuple[str, int], dict[str, Any]] = {}
    return sum(first.setdefault((m[name], m["revision"]), m) != m for m in messages)
