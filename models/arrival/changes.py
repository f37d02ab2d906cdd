"""Scoring on arrival: everything that one batch changes, worked out from a few reads."""

from typing import NamedTuple

import numpy as np
import polars as pl

from shillwatch.models.alerts.verdicts import Opinion, adopt, revise, stage_number
from shillwatch.models.arrays import Array, Rows
from shillwatch.models.arrival.batch import Batch
from shillwatch.models.arrival.transitions import Step, apply_events, first_reviews
from shillwatch.models.graph.evidence import (
    arrival_evidence,
    blanked,
    pack_arrival_features,
)
from shillwatch.models.graph.nodes import Tally, main_node
from shillwatch.models.graph.trust import trusted_reviews
from shillwatch.models.learning.judging import judge
from shillwatch.models.learning.model import Model
from shillwatch.models.schema.fields import USER
from shillwatch.models.state.register import Register
from shillwatch.models.state.rows import State, content_columns, copy_rows, join_rows, put_rows
from shillwatch.models.state.store import Changes, Notices, Store, user_links
from shillwatch.models.state.trail import trail_entry


def batch_changes(
    store: Store, batch: Batch, stored: Rows, model: Model, register: Register, floor: int
) -> Changes:
    """`stored` has the rows of `batch.reviews.keys`."""
    schema = batch.schema
    text_scores = np.zeros(len(batch), np.float32)
    if model.text and batch.terms:
        text_scores[batch.with_text] = np.concatenate(list(map(model.text.score, batch.terms)))
    steps = apply_events(batch, stored, text_scores)
    trail = _trail(batch, stored["state"][batch.reviews.member] != State.ERASED)
    if not any(step.changed.any() for step in steps):
        return Changes(trail=trail)

    ledger = _ledger(steps)
    tally = Tally(schema, ledger.rows, ledger.signs)
    counts = store.counts(tally.keys)
    newcomers = first_reviews(steps, batch, tally.had_reviews(counts, main_node(USER)))
    ledger.rows["newcomer"] |= newcomers[batch.reviews.member[ledger.events]]

    reviews = ledger.rows.take(ledger.scored)
    counts_before = tally.before_each(counts, ledger.scored)
    evidence = arrival_evidence(schema, counts_before, reviews, model.since)
    if register.trusts:
        trusted = trusted_reviews(
            schema, reviews, lambda keys: store.rows("subjects", keys)["until"]
        )
        evidence = blanked(evidence, trusted)
    read = model.reading(schema, reviews, evidence)
    scores, reasons = judge(
        schema, model.arrival, model.arrival_unaided, read.evidence, read.groups
    )
    opinion = Opinion(
        scores=scores,
        reasons=reasons,
        threshold=model.arrival.threshold,
        alert_threshold=model.alert_threshold,
        calibrated=model.arrival.calibrated,
        model_version=model.version,
    )

    changes = Changes(counts=tally.deltas(), trail=trail)
    features = pack_arrival_features(schema, evidence, len(reviews))
    outcome = _Outcome(batch, stored, floor, changes)
    for step in steps:
        step.after["newcomer"] |= newcomers[batch.reviews.member[step.events]]
        places = ledger.events[ledger.scored].searchsorted(step.events[step.rewritten])
        outcome.add(step, opinion, features, places)
    outcome.finish(store)
    return changes


def _trail(batch: Batch, kept: Array) -> list[tuple[int, bytes]]:
    """Entries for what people did. A filter's plain report is in the review's row already."""
    if batch.is_review.all():
        return []
    signed = (batch.events["actor"].is_not_null() | batch.events["note"].is_not_null()).to_numpy()
    rows = np.flatnonzero(kept & ~batch.is_review & (batch.by_analyst | batch.is_delete | signed))
    events = batch.events[rows].iter_rows(named=True) if len(rows) else ()
    return list(zip(batch.key[rows].tolist(), map(trail_entry, events), strict=True))


class _Ledger(NamedTuple):
    """Old rows going out and new ones coming in, in the order of their events.

    An edit's old version leaves just before it is scored, so it is no neighbour of itself.
    """

    rows: Rows
    signs: Array
    events: Array  # the one that each row belongs to
    scored: Array  # the positions of the rows that need a score


def _ledger(steps: list[Step]) -> _Ledger:
    parts, places, scored = [], [], []
    for step in steps:
        counted = step.changed & (step.before["state"] == State.POSTED)
        parts += [step.before.compress(counted), step.after.compress(step.changed)]
        places += [2 * step.events[counted], 2 * step.events[step.changed] + 1]
        scored += [np.zeros(counted.sum(), bool), step.rewritten[step.changed]]
    place = np.concatenate(places)
    order = place.argsort()
    return _Ledger(
        rows=join_rows(parts).take(order),
        signs=place[order] % 2 * 2 - 1,
        events=place[order] // 2,
        scored=np.flatnonzero(np.concatenate(scored)[order]),
    )


class _Outcome:
    """Carries each review's verdict through the rounds of a batch, and collects what to write."""

    def __init__(self, batch: Batch, stored: Rows, floor: int, changes: Changes) -> None:
        self._batch, self._stored, self._floor, self._changes = batch, stored, floor, changes
        self._rows = copy_rows(stored)
        self._changed = np.zeros(len(stored), bool)
        self._content_event = np.full(len(stored), -1)
        self._first_round = True

    def add(self, step: Step, opinion: Opinion, features: dict[str, Array], places: Array) -> None:
        """`places` tells where the step's rewritten reviews stand in `opinion` and `features`."""
        batch, rows = self._batch, step.after
        reviews, rewritten = batch.reviews.member[step.events], np.flatnonzero(step.rewritten)
        if not self._first_round:
            for name in ("verdict", "prompted", *features):
                rows[name] = self._rows[name][reviews]
        self._first_round = False
        decided = step.changed & batch.by_analyst[step.events] & (step.before["analyst"] == 0)
        np.copyto(rows["prompted"], rows["verdict"]["flagged"], where=decided)

        chosen = opinion._replace(
            scores=opinion.scores[places], reasons=opinion.reasons.take(places, axis=0)
        )
        adopt(rows, rewritten, chosen)
        arrived = step.rewritten & (step.before["state"] == State.AWAITED)
        for name, values in features.items():
            rows[name][arrived] = values[places[arrived[rewritten]]]
        np.copyto(rows["verdict"]["arrival_score"], rows["verdict"]["model_score"], where=arrived)

        stages = np.select(
            [arrived, step.rewritten, batch.is_label[step.events]],
            [stage_number("arrival"), stage_number("edit"), stage_number("label")],
            stage_number("removal"),
        )
        verdicts, alerts = revise(
            rows, stages, batch.time[step.events], self._floor, step.rewritten
        )
        for announced, notices in (
            (verdicts, self._changes.verdicts),
            (alerts, self._changes.review_alerts),
        ):
            if announced.any():
                ids = batch.events["review_id"].gather(step.events[announced])
                notices.append(Notices(batch.schema, rows.compress(announced), ids))
        put_rows(self._rows, reviews, rows)
        self._changed[reviews] |= step.changed | verdicts | alerts
        self._content_event[reviews[rewritten]] = step.events[rewritten]

    def finish(self, store: Store) -> None:
        changes, rows = self._changes, self._rows
        rows["version"] += 1
        # In the order of the log, so that where batches end cannot reorder a store's sums.
        order = self._batch.reviews.first_rows().argsort()
        changes.rows["reviews"] = rows.take(order[self._changed[order]])
        events = np.sort(self._content_event[self._content_event >= 0])
        if len(events):
            changes.content = _content(store, self._batch, events)
        moved = rows["user"] != self._stored["user"]
        changes.linked, changes.unlinked = user_links(rows, moved), user_links(self._stored, moved)


def _content(store: Store, batch: Batch, events: Array) -> pl.DataFrame:
    """An event cannot carry a retired field, so an edit keeps what is stored of it."""
    keys, names = batch.key[events], content_columns(batch.schema).names()[1:]
    retired = {field.frame_column for field in batch.schema.site_fields if field.retired}
    content = batch.events[[name for name in names if name not in retired]][events]
    if kept := [name for name in names if name in retired]:
        content = content.hstack(store.content(keys)[kept])[names]
    return content.insert_column(0, pl.Series("key", keys))
