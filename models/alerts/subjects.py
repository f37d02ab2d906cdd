"""Alerts on users, IPs and campaigns. Their rows hold keys only; ids are looked up to announce."""

import numpy as np

from shillwatch.models.alerts.outgoing import alert_id, alerts_from
from shillwatch.models.alerts.verdicts import revise_alerts, revision_floor, stage_number
from shillwatch.models.schema.ids import canonical_ids
from shillwatch.models.schema.messages import Alert, AlertKind, Reason, Stage
from shillwatch.models.sentences import filled
from shillwatch.models.state.rows import Kind, Rows
from shillwatch.models.state.store import Store

KIND_NAMES: dict[Kind, AlertKind] = {Kind.USER: "user", Kind.IP: "ip", Kind.CAMPAIGN: "campaign"}


def subject_ids(store: Store, kind: Kind, subjects: Rows) -> list[str]:
    if kind == Kind.CAMPAIGN:
        return [alert_id("campaign", key) for key in subjects["key"].tolist()]
    content = store.content(subjects["example"])
    ids = (
        canonical_ids("user", content["user_id"])
        if kind == Kind.USER
        else canonical_ids("ip", content["ip"])
    )
    return ids.fill_null("").to_list()


def _reasons(subjects: Rows) -> list[list[Reason]]:
    columns = (subjects[name].tolist() for name in ("size", "reported", "flagged"))
    return [
        [
            Reason(code, 0.0, filled(sentence, count, size))
            for code, sentence, count in (
                ("reported_reviews", "{0} of its {1:review} {0:was} reported", reported),
                (
                    "flagged_reviews",
                    "{0} of its {1:review} {0:was} flagged and not reported",
                    flagged,
                ),
            )
            if count
        ]
        for size, reported, flagged in zip(*columns, strict=True)
    ]


def subject_alerts(store: Store, subjects: Rows) -> list[Alert]:
    """The alerts of subject rows that have one, by kind. A campaign's details are left empty."""
    alerts = []
    for kind, name in KIND_NAMES.items():
        rows = subjects.compress(subjects["kind"] == kind)
        if len(rows):
            ids = subject_ids(store, kind, rows)
            alerts += alerts_from(name, rows, ids, rows["verdict"]["calibrated"], _reasons(rows))
    return alerts


def retract_subjects(store: Store, subjects: Rows, stage: Stage, time: float) -> list[Alert]:
    """Retract the open alerts of these rows, in place."""
    verdicts, nothing = subjects["verdict"], np.zeros(len(subjects), bool)
    retracted = revise_alerts(verdicts, nothing, nothing, revision_floor(store))
    verdicts["stage"][retracted], verdicts["time"][retracted] = stage_number(stage), time
    verdicts["score"][retracted] = 0
    return subject_alerts(store, subjects.compress(retracted))
