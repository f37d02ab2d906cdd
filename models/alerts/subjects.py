"""Alerts on links and campaigns. Their rows hold keys only; ids are looked up to announce."""

import numpy as np

from shillwatch.models.alerts.outgoing import alert_id, alerts_from, iso_times
from shillwatch.models.alerts.verdicts import revise_alerts, revision_floor, stage_number
from shillwatch.models.arrays import Array, Rows
from shillwatch.models.schema.fields import PRODUCT, Field, Schema
from shillwatch.models.schema.ids import canonical_ids
from shillwatch.models.schema.messages import Alert, Reason, Stage
from shillwatch.models.sentences import filled
from shillwatch.models.state.rows import Kind
from shillwatch.models.state.store import Store


def are_of_link(schema: Schema, subjects: Rows, link: Field) -> Array:
    return (subjects["kind"] == Kind.LINK) & (subjects["field"] == schema.position(link))


def group_reasons(size: int, reported: int, flagged: int) -> list[Reason]:
    return [
        Reason(code, 0.0, filled(f"{{0}} of its {{1:review}} {{0:was/were}} {what}", count, size))
        for code, what, count in (
            ("reported_reviews", "reported", reported),
            ("flagged_reviews", "flagged and not reported", flagged),
        )
        if count
    ]


def _reasons(subjects: Rows) -> list[list[Reason]]:
    columns = (subjects[name].tolist() for name in ("size", "reported", "flagged"))
    return list(map(group_reasons, *columns))


def _surges(subjects: Rows) -> list[Reason]:
    surges = subjects["surge"]
    spans = iso_times(surges["start"]), iso_times(surges["end"])
    return [
        Reason(
            "surge",
            0.0,
            f"It got {size:,} reviews from {start[:10]} to {end[:10]}, where {usual:.1f} would be "
            "usual. This accuses nobody",
        )
        for size, usual, start, end in zip(subjects["size"], surges["usual"], *spans, strict=True)
    ]


def subject_alerts(store: Store, subjects: Rows) -> list[Alert]:
    """The alerts of subject rows that have one, by kind. A campaign's details are left empty."""
    alerts = []
    for link in (field for field in store.schema.fields if field.is_link):
        if len(rows := subjects.compress(are_of_link(store.schema, subjects, link))):
            ids = canonical_ids(link, store.content(rows["example"])[link.frame_column])
            alerts += _alerts(link.name, rows, ids.fill_null("").to_list())
    rows = subjects.compress(subjects["kind"] == Kind.CAMPAIGN)
    names = [alert_id("campaign", key) for key in rows["key"].tolist()]
    return alerts + _alerts("campaign", rows, names)


def _alerts(kind: str, rows: Rows, ids: list[str]) -> list[Alert]:
    reasons = [[surge] for surge in _surges(rows)] if kind == PRODUCT.name else _reasons(rows)
    return alerts_from(kind, rows, ids, rows["verdict"]["calibrated"], reasons)


def retract_subjects(store: Store, subjects: Rows, stage: Stage, time: float) -> list[Alert]:
    """Retract the open alerts of these rows, in place."""
    verdicts, nothing = subjects["verdict"], np.zeros(len(subjects), bool)
    retracted = revise_alerts(verdicts, nothing, nothing, revision_floor(store))
    verdicts["stage"][retracted], verdicts["time"][retracted] = stage_number(stage), time
    verdicts["score"][retracted] = 0
    return subject_alerts(store, subjects.compress(retracted))
