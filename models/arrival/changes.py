"""Scoring on arrival: everything that one batch changes, worked out from a few reads."""

import numpy as np
import polars as pl

from shillwatch.models.alerts.verdicts import Opinion, adopt, revise, stage_number
from shillwatch.models.arrival.batch import Batch
from shillwatch.models.arrival.transitions import Step, apply_events, mark_newcomers
from shillwatch.models.arrival.trust import Marks
from shillwatch.models.graph.evidence import arrival_evidence, pack_seen, without_trusted
from shillwatch.models.graph.nodes import COUNTERS, Tally
from shillwatch.models.learning.model import Model
from shillwatch.models.learning.scorer import sigmoid, strongest_reasons
from shillwatch.models.state.rows import (
    CONTENT_SCHEMA,
    Array,
    Rows,
    State,
    copy_rows,
    join_rows,
    put_rows,
)
from shillwatch.models.state.store import Changes, Notices, Store, user_links
from shillwatch.models.state.trail import review_trail


def score_batch(store: Store, batch: Batch, model: Model, marks: Marks, floor: int) -> Changes:
    stored = store.rows("reviews", batch.reviews.keys)
    wording = np.zeros(len(batch), np.float32)
    if model.text and batch.terms:
        wording[batch.with_text] = np.concatenate([model.text.score(t) for t in batch.terms])
    steps = apply_events(batch, stored, wording)
    trail = review_trail(batch, stored["state"][batch.reviews.member] != State.ERASED)
    if not any(step.changed.any() for step in steps):
        return Changes(trail=trail)
    mark_newcomers(
        steps, batch, store.counts(batch.content["user"])[:, COUNTERS.index("reviews")] > 0
    )

    entries, signs, scored, events = _ledger(steps)
    tally = Tally(entries, signs)
    reviews = entries.take(scored)
    evidence = arrival_evidence(
        tally.before_each(store.counts(tally.keys), scored), reviews, model.since
    )
    for kind in ("user", "ip"):
        if (trusted := marks.trusted(reviews[kind], reviews["time"])).any():
            evidence = without_trusted(evidence, kind, trusted)
    scorer, parts = model.arrival, model.arrival.parts(evidence)
    opinion = Opinion(
        sigmoid(scorer.logits(parts, len(reviews))),
        strongest_reasons(parts, evidence, len(reviews)),
        *(scorer.threshold, model.alert_threshold, scorer.calibrated, model.version),
    )

    changes = Changes(counts=tally.deltas(), trail=trail)
    outcome = _Outcome(batch, stored, floor, changes)
    seen = pack_seen(evidence, len(reviews))
    for step in steps:
        outcome.add(step, opinion, seen, events.searchsorted(step.events[step.rewritten]))
    outcome.finish()
    return changes


def _ledger(steps: list[Step]) -> tuple[Rows, Array, Array, Array]:
    """Old rows going out and new ones coming in, in the order of their events.

    An edit's old version leaves just before it is scored, so it is no neighbour of itself.
    Returns the rows, their signs, which of them need a score, and the events of those.
    """
    parts, places, scored = [], [], []
    for step in steps:
        counted = step.changed & (step.before["state"] == State.POSTED)
        parts += [step.before.compress(counted), step.after.compress(step.changed)]
        places += [2 * step.events[counted], 2 * step.events[step.changed] + 1]
        scored += [np.zeros(counted.sum(), bool), step.rewritten[step.changed]]
    place = np.concatenate(places)
    order = place.argsort()
    place, needs_score = place[order], np.flatnonzero(np.concatenate(scored)[order])
    return join_rows(parts).take(order), place % 2 * 2 - 1, needs_score, place[needs_score] // 2


class _Outcome:
    """Carries each review's verdict through the rounds of a batch, and collects what to write."""

    def __init__(self, batch: Batch, stored: Rows, floor: int, changes: Changes) -> None:
        self._batch, self._stored, self._floor, self._changes = batch, stored, floor, changes
        self._rows = copy_rows(stored)
        self._changed = np.zeros(len(stored), bool)
        self._content_event = np.full(len(stored), -1)
        self._first_round = True

    def add(self, step: Step, opinion: Opinion, seen: Array, scores: Array) -> None:
        batch, rows = self._batch, step.after
        reviews, rewritten = batch.reviews.member[step.events], np.flatnonzero(step.rewritten)
        if not self._first_round:
            for name in ("verdict", "seen", "prompted"):
                rows[name] = self._rows[name][reviews]
        self._first_round = False
        decided = step.changed & batch.by_analyst[step.events] & (step.before["analyst"] == 0)
        np.copyto(rows["prompted"], rows["verdict"]["flagged"], where=decided)

        chosen = opinion._replace(
            scores=opinion.scores[scores], reasons=opinion.reasons.take(scores, axis=0)
        )
        adopt(rows, rewritten, chosen)
        arrived = step.rewritten & (step.before["state"] == State.AWAITED)
        rows["seen"][arrived] = seen[scores[arrived[rewritten]]]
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
                notices.append(Notices(rows.compress(announced), ids))
        put_rows(self._rows, reviews, rows)
        self._changed[reviews] |= step.changed | verdicts | alerts
        self._content_event[reviews[rewritten]] = step.events[rewritten]

    def finish(self) -> None:
        changes, rows = self._changes, self._rows
        rows["version"] += 1
        # In the order of the log, so that where batches end cannot reorder a store's sums.
        order = self._batch.reviews.first_rows().argsort()
        changes.rows["reviews"] = rows.take(order[self._changed[order]])
        events = np.sort(self._content_event[self._content_event >= 0])
        if len(events):
            content = self._batch.events[list(CONTENT_SCHEMA)[1:]][events]
            changes.content = content.insert_column(0, pl.Series("key", self._batch.key[events]))
        moved = rows["user"] != self._stored["user"]
        changes.linked, changes.unlinked = user_links(rows, moved), user_links(self._stored, moved)
