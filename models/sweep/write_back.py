"""Writes what a sweep found, where it differs from the store. Anything newer in the store wins."""

from functools import partial

import numpy as np

from shillwatch.models.alerts.campaign_details import describe_campaigns
from shillwatch.models.alerts.subjects import subject_alerts
from shillwatch.models.alerts.verdicts import (
    NOTICEABLE,
    Opinion,
    adopt,
    revise,
    revise_alerts,
    revision_floor,
    stage_number,
)
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import count_changes
from shillwatch.models.schema.messages import Alert
from shillwatch.models.state.rows import (
    FAKE,
    SUBJECT,
    Array,
    Kind,
    Rows,
    blank_rows,
    copy_rows,
    is_open,
    join_rows,
)
from shillwatch.models.state.store import Changes, Notices, Store, until_committed
from shillwatch.models.sweep.run import Sweep


def write_back(
    store: Store, sweep: Sweep, subjects: Rows, model_version: int, rows_at_once: int
) -> None:
    """Commit in pieces of `rows_at_once`."""
    differing = np.flatnonzero(_differs(sweep))
    for block in np.split(differing, range(16_384, len(differing), 16_384)):
        reasons = sweep.reasons(block)
        for start in range(0, len(block), rows_at_once):
            piece = slice(start, start + rows_at_once)
            attempt = partial(
                _review_changes, store, sweep, block[piece], reasons[piece], model_version
            )
            until_committed(store, attempt)
    wanted = _wanted_subjects(sweep, subjects)
    for start in range(0, len(wanted), rows_at_once):
        until_committed(
            store, partial(_subject_changes, store, sweep, wanted[start : start + rows_at_once])
        )


def _differs(sweep: Sweep) -> Array:
    reviews, scorer, scores = sweep.reviews, sweep.inference.scorers.review, sweep.model_scores
    verdicts = reviews["verdict"]
    shown = np.where(sweep.labels == 0, verdicts["score"], verdicts["model_score"])
    return (
        (np.abs(scores - shown) > NOTICEABLE)
        | ((scores >= scorer.threshold) != verdicts["model_flagged"])
        | ((scores >= sweep.alert_threshold) != verdicts["model_alerted"])
        | ((verdicts["calibrated"] != scorer.calibrated) & verdicts["flagged"])
        | (sweep.reliable != reviews["reliable"])
        | (sweep.campaigns != reviews["campaign"])
    )


def _review_changes(
    store: Store, sweep: Sweep, rows: Array, reasons: Array, version: int
) -> Changes:
    before = store.rows("reviews", sweep.reviews["key"][rows])
    current = before["version"] == sweep.reviews["version"][rows]
    before, rows, reasons = (
        before.compress(current),
        rows[current],
        reasons.compress(current, axis=0),
    )
    after, scorer = copy_rows(before), sweep.inference.scorers.review
    after["version"] += 1
    after["reliable"], after["campaign"] = sweep.reliable[rows], sweep.campaigns[rows]
    thresholds = scorer.threshold, sweep.alert_threshold
    opinion = Opinion(sweep.model_scores[rows], reasons, *thresholds, scorer.calibrated, version)
    adopt(after, np.arange(len(after)), opinion)
    recalibrated = (before["verdict"]["calibrated"] != scorer.calibrated) & (
        sweep.labels[rows] == 0
    )
    verdicts, alerts = revise(
        after, stage_number("sweep"), sweep.now, revision_floor(store), recalibrated
    )
    relabelled = before["reliable"] != after["reliable"]
    announced = after.compress(verdicts)
    ids = store.content(announced["key"])["review_id"]
    return Changes(
        rows={"reviews": after},
        counts=count_changes(before.compress(relabelled), after.compress(relabelled)),
        verdicts=[Notices(announced, ids)],
        review_alerts=[Notices(announced.compress(alerts[verdicts]), ids.filter(alerts[verdicts]))],
    )


def _wanted_subjects(sweep: Sweep, stored: Rows) -> Rows:
    """Rows for the subjects that deserve an alert (`flagged`), or have one and no longer do."""
    groups = {Kind.CAMPAIGN: Groups(sweep.campaigns)}
    groups |= {
        Kind[kind.upper()]: sweep.graph.groups[kind]
        for kind in ("user", "ip")
        if kind in sweep.graph.groups
    }
    alerted = stored.compress(is_open(stored["verdict"]))
    trusted = stored["key"][stored["until"] > sweep.now]
    parts = [
        _summaries(sweep, kind, members, alerted["key"], trusted)
        for kind, members in groups.items()
    ]
    gone = alerted.compress(
        ~np.isin(alerted["key"], np.concatenate([part["key"] for part in parts]))
    )
    gone["verdict"]["flagged"], gone["verdict"]["score"] = False, 0
    return join_rows([*parts, gone])


def _summaries(sweep: Sweep, kind: Kind, groups: Groups, alerted: Array, trusted: Array) -> Rows:
    """A subject's score is the share of its reviews that are expected to be fake."""
    scores = groups.totals(sweep.scores) / groups.sizes
    deserving = scores >= sweep.policy.threshold
    flagged = groups.totals(sweep.flagged)
    deserving &= flagged >= 2  # or it would only repeat the alert on one review
    deserving &= (groups.keys != 0) & ~np.isin(groups.keys, trusted)
    chosen = np.flatnonzero(deserving | np.isin(groups.keys, alerted))
    rows = blank_rows(SUBJECT, groups.keys[chosen])
    rows["kind"], rows["size"] = kind, groups.sizes[chosen]
    rows["example"] = sweep.reviews["key"][groups.first_rows()[chosen]]
    rows["reported"] = groups.totals(sweep.labels == FAKE)[chosen]
    rows["flagged"] = flagged[chosen] - rows["reported"]
    rows["verdict"]["score"], rows["verdict"]["flagged"] = scores[chosen], deserving[chosen]
    return rows


def _subject_changes(store: Store, sweep: Sweep, wanted: Rows) -> Changes:
    rows = store.rows("subjects", wanted["key"])
    verdicts, score = rows["verdict"], wanted["verdict"]["score"]
    # Not on an example that was erased meanwhile, nor on a subject that has just been trusted.
    example = store.rows("reviews", wanted["example"])
    named = (example["user"] == rows["key"]) | (example["ip"] == rows["key"])
    named |= example["campaign"] == rows["key"]
    alerted = wanted["verdict"]["flagged"] & (rows["until"] <= sweep.now)
    alerted &= named | is_open(verdicts)
    moved = (np.abs(score - verdicts["score"]) > NOTICEABLE) | (rows["size"] != wanted["size"])
    announced = revise_alerts(verdicts, alerted, moved & named, revision_floor(store))
    for name in ("kind", "size", "reported", "flagged"):
        rows[name] = wanted[name]
    np.copyto(rows["example"], wanted["example"], where=named)
    verdicts["score"], verdicts["flagged"] = score, alerted
    verdicts["stage"], verdicts["time"] = stage_number("sweep"), sweep.now
    verdicts["calibrated"] = sweep.inference.scorers.review.calibrated
    rows["version"] += 1
    rows = rows.compress(announced)
    alerts = subject_alerts(store, rows)
    _add_campaign_details(store, sweep, rows.compress(rows["kind"] == Kind.CAMPAIGN), alerts)
    return Changes(rows={"subjects": rows}, alerts=alerts)


def _add_campaign_details(store: Store, sweep: Sweep, campaigns: Rows, alerts: list[Alert]) -> None:
    if not len(campaigns):  # most commits have none, and the search below reads every review
        return
    inside = np.flatnonzero(np.isin(sweep.campaigns, campaigns["key"]))
    if not len(inside):
        return
    members = sweep.reviews.take(inside)
    members["campaign"] = sweep.campaigns[inside]
    details = describe_campaigns(store, members)
    on_campaigns = (alert for alert in alerts if alert.kind == "campaign")
    for key, alert in zip(campaigns["key"].tolist(), on_campaigns, strict=True):
        if alert.status != "retracted":
            alert.campaign = details.get(key)
