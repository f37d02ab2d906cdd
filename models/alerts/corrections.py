"""Correcting what consumers hold, where a state that went back no longer agrees with it."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Annotated, Self

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.campaign_details import add_campaign_details
from shillwatch.models.alerts.outgoing import alerts_from
from shillwatch.models.alerts.subjects import subject_alerts
from shillwatch.models.alerts.verdicts import revision_floor, stage_number
from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.schema.messages import Alert
from shillwatch.models.state.rows import Kind, State, Status, is_open, join_rows
from shillwatch.models.state.store import Changes, Notices, Store, TableName, until_committed

_AT_ONCE = 400
Revision = Annotated[int, msgspec.Meta(ge=0, lt=2**32 - 1)]


class HeldAlert(msgspec.Struct, gc=False):
    """What matters here of an alert's message."""

    alert_id: Annotated[str, msgspec.Meta(pattern="-[0-9a-f]{16}$")]
    revision: Revision
    status: str
    subject: str

    @classmethod
    def of(cls, alert: Alert) -> Self:
        return cls(alert.alert_id, alert.revision, alert.status, alert.subject)

    @property
    def kind(self) -> str:
        return self.alert_id.rpartition("-")[0]

    @property
    def key(self) -> int:
        return int(self.alert_id.rpartition("-")[2], 16)

    @property
    def table(self) -> TableName:
        return "reviews" if self.kind == "review" else "subjects"


def correct_verdicts(store: Store, revisions: Mapping[int, int]) -> int:
    """Announce the verdicts of which consumers hold a higher revision, which is given by the
    review's key. Tells how many that were."""
    keys = np.fromiter(revisions, np.uint64, len(revisions))
    held = np.fromiter(revisions.values(), np.uint32, len(revisions))
    parts = (slice(start, start + _AT_ONCE) for start in range(0, len(keys), _AT_ONCE))
    attempts = (partial(_verdict_changes, store, keys[part], held[part]) for part in parts)
    return sum(len(until_committed(store, each).rows.get("reviews", ())) for each in attempts)


def _verdict_changes(store: Store, keys: Keys, held: Array) -> Changes:
    floor, rows = revision_floor(store), store.rows("reviews", keys)
    behind = (rows["state"] == State.POSTED) & (rows["verdict"]["revision"] < held)
    rows = rows.compress(behind)
    rows["verdict"]["revision"] = np.maximum(held[behind], floor) + 1
    rows["version"] += 1
    ids = store.content(rows["key"])["review_id"]
    return Changes({"reviews": rows}, verdicts=[Notices(store.schema, rows, ids)])


def correct_alerts(store: Store, messages: Iterable[HeldAlert], now: float) -> int:
    """Retract or announce again what a consumer of these messages holds wrongly; tells how many."""
    latest: dict[str, HeldAlert] = {}
    for each in messages:
        if each.revision >= latest.get(each.alert_id, each).revision:
            latest[each.alert_id] = each
    by_kind: dict[str, list[HeldAlert]] = {}
    for each in latest.values():
        by_kind.setdefault(each.kind, []).append(each)
    corrected = 0
    for held in by_kind.values():
        for start in range(0, len(held), _AT_ONCE):
            attempt = partial(_alert_changes, store, held[start : start + _AT_ONCE], now)
            corrected += len(until_committed(store, attempt).rows[held[0].table])
    return corrected


def _alert_changes(store: Store, held: list[HeldAlert], now: float) -> Changes:
    """For alerts of one kind."""
    kind, table, floor = held[0].kind, held[0].table, revision_floor(store)
    rows = store.rows(table, np.array([each.key for each in held], np.uint64))
    revisions = np.array([each.revision for each in held], np.uint32)
    held_open = np.array([each.status != "retracted" for each in held])
    stored, stored_open = rows["verdict"]["alert_revision"], is_open(rows["verdict"])
    # A revision above the floor and above theirs is on its way to them.
    settled = stored <= np.maximum(revisions, floor)
    differs = (stored != revisions) | (stored_open != held_open)
    wrong = settled & differs & (stored_open | held_open | (revisions > floor))
    rows, subjects = rows.compress(wrong), pl.Series([each.subject for each in held]).filter(wrong)

    verdicts, stays_open = rows["verdict"], stored_open[wrong]
    verdicts["alert_revision"] = np.maximum(revisions[wrong], floor) + 1
    status = np.where(held_open[wrong], Status.UPDATED, Status.RAISED)
    verdicts["alert_status"] = np.where(stays_open, status, Status.RETRACTED)
    unknown = verdicts["time"] == 0
    verdicts["stage"][unknown], verdicts["time"][unknown] = stage_number("sweep"), now
    rows["version"] += 1
    if table == "reviews":
        # An erased user's ids are not published again.
        subjects = subjects.set(pl.Series(rows["state"] == State.ERASED), "")
        ids = store.content(rows["key"])["review_id"].fill_null(subjects)
        return Changes({table: rows}, review_alerts=[Notices(store.schema, rows, ids)])
    if kind == "campaign":
        rows["kind"] = Kind.CAMPAIGN
    else:
        has_left = store.counts(rows["key"])[:, COUNTERS.index("reviews")] == 0
        subjects = subjects.set(pl.Series(has_left), "")
        if link := store.schema.link(kind):
            rows["field"] = store.schema.position(link)
    closed, names = rows.compress(~stays_open), subjects.filter(~stays_open).to_list()
    retractions = alerts_from(
        kind, closed, names, closed["verdict"]["calibrated"], [[]] * len(names)
    )
    return Changes({table: rows}, alerts=retractions + _described(store, rows.compress(stays_open)))


def _described(store: Store, subjects: Rows) -> list[Alert]:
    alerts = subject_alerts(store, subjects)
    if len(campaigns := subjects["key"][subjects["kind"] == Kind.CAMPAIGN]):
        parts = [
            rows.compress(np.isin(rows["campaign"], campaigns)) for rows in store.scan("reviews")
        ]
        add_campaign_details(store, alerts, join_rows(parts))
    return alerts
