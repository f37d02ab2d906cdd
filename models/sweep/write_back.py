"""Writes what a sweep found, where it differs from the store. Anything newer in the store wins."""

from functools import partial

import numpy as np

from shillwatch.models.alerts.campaign_details import add_campaign_details
from shillwatch.models.alerts.subjects import subject_alerts
from shillwatch.models.alerts.verdicts import (
    Opinion,
    Standing,
    adopt,
    has_moved,
    revise,
    revise_alerts,
    revision_floor,
    stage_number,
)
from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.nodes import count_changes
from shillwatch.models.state.campaign_history import departure_notes, mergers
from shillwatch.models.state.register import REGISTER, read_register
from shillwatch.models.state.rows import (
    Kind,
    copy_rows,
    is_open,
    rule_alerts,
)
from shillwatch.models.state.store import Changes, Notices, Store, until_committed
from shillwatch.models.sweep.run import Sweep
from shillwatch.models.sweep.wanted_subjects import wanted_subjects

_EXPLAINED_AT_ONCE = 16_384


def write_back(
    store: Store, sweep: Sweep, subjects: Rows, model_version: int, rows_at_once: int
) -> None:
    """Commit in pieces of `rows_at_once`."""
    differing = np.flatnonzero(_differs(sweep))
    merged = mergers(sweep.reviews["campaign"].copy(), sweep.campaigns)
    for block in np.split(differing, range(_EXPLAINED_AT_ONCE, len(differing), _EXPLAINED_AT_ONCE)):
        reasons = sweep.scoring.reasons(block)
        for start in range(0, len(block), rows_at_once):
            piece = slice(start, start + rows_at_once)
            attempt = partial(
                _review_changes, store, sweep, block[piece], reasons[piece], model_version, merged
            )
            until_committed(store, attempt)
    wanted = wanted_subjects(sweep, subjects)
    for start in range(0, len(wanted), rows_at_once):
        until_committed(
            store, partial(_subject_changes, store, sweep, wanted[start : start + rows_at_once])
        )


def _differs(sweep: Sweep) -> Array:
    reviews, scorer, scores = sweep.reviews, sweep.inference.scorers.review, sweep.model_scores
    verdicts = reviews["verdict"]
    shown = np.where(sweep.labels == 0, verdicts["score"], verdicts["model_score"])
    before = Standing(shown, verdicts["model_flagged"], verdicts["model_alerted"])
    alerted = (scores >= sweep.alert_threshold) | rule_alerts(sweep.graph.schema, reviews)
    now = Standing(scores, scores >= scorer.threshold, alerted)
    return (
        now.differs_from(before)
        | ((verdicts["calibrated"] != scorer.calibrated) & verdicts["flagged"])
        | (sweep.reliable != reviews["reliable"])
        | (sweep.campaigns != reviews["campaign"])
    )


def _review_changes(
    store: Store, sweep: Sweep, rows: Array, reasons: Array, version: int, merged: dict[int, int]
) -> Changes:
    schema, before = store.schema, store.rows("reviews", sweep.reviews["key"][rows])
    current = before["version"] == sweep.reviews["version"][rows]
    before, rows, reasons = (
        before.compress(current),
        rows[current],
        reasons.compress(current, axis=0),
    )
    after, scorer = copy_rows(before), sweep.inference.scorers.review
    after["version"] += 1
    after["reliable"], after["campaign"] = sweep.reliable[rows], sweep.campaigns[rows]
    opinion = Opinion(
        scores=sweep.model_scores[rows],
        reasons=reasons,
        ruled=rule_alerts(schema, after),
        threshold=scorer.threshold,
        alert_threshold=sweep.alert_threshold,
        calibrated=scorer.calibrated,
        model_version=version,
    )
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
        counts=count_changes(schema, before.compress(relabelled), after.compress(relabelled)),
        trail=departure_notes(before, after, merged),
        verdicts=[Notices(schema, announced, ids)],
        review_alerts=[
            Notices(schema, announced.compress(alerts[verdicts]), ids.filter(alerts[verdicts]))
        ],
    )


def _subject_changes(store: Store, sweep: Sweep, wanted: Rows) -> Changes:
    _, register = read_register(store)  # or an alert might name a user who is erased meanwhile
    rows = store.rows("subjects", wanted["key"])
    verdicts, score = rows["verdict"], wanted["verdict"]["score"]
    # Not on an example that was erased meanwhile, nor on a subject that has just been trusted.
    example = store.rows("reviews", wanted["example"])
    columns = ["campaign", *(link.column for link in store.schema.alertable)]
    named = np.any([example[column] == rows["key"] for column in columns], axis=0)
    alerted = wanted["verdict"]["flagged"] & (rows["until"] <= sweep.clock)
    alerted &= named | is_open(verdicts)
    moved = has_moved(score, verdicts["score"]) | (rows["size"] != wanted["size"])
    moved |= rows["surge"]["start"] != wanted["surge"]["start"]
    announced = revise_alerts(verdicts, alerted, moved & named, revision_floor(store))
    for name in ("kind", "field", "size", "reported", "flagged", "surge"):
        rows[name] = wanted[name]
    np.copyto(rows["example"], wanted["example"], where=named)
    verdicts["score"], verdicts["flagged"] = score, alerted
    verdicts["stage"], verdicts["time"] = stage_number("sweep"), sweep.now
    verdicts["calibrated"] = sweep.inference.scorers.review.calibrated
    rows["version"] += 1
    rows = rows.compress(announced)
    alerts = subject_alerts(store, rows)
    if len(campaigns := rows["key"][rows["kind"] == Kind.CAMPAIGN]):
        inside = np.flatnonzero(np.isin(sweep.campaigns, campaigns))
        members = sweep.reviews.take(inside)
        members["campaign"] = sweep.campaigns[inside]
        add_campaign_details(store, alerts, members)
    return Changes(rows={"subjects": rows}, alerts=alerts, expected={REGISTER: register})
