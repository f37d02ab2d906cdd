"""Scoring on arrival: everything that one batch changes, worked out from a few reads."""

from collections.abc import Callable

import numpy as np
import polars as pl

from shillwatch.models.alerts.verdicts import Opinion, adopt, revise, stage_number
from shillwatch.models.arrays import Array, Rows
from shillwatch.models.arrival.batch import Batch
from shillwatch.models.arrival.coverage import erased_until, strip_erased
from shillwatch.models.arrival.notes import without_erased_users
from shillwatch.models.arrival.removal import add_consequences
from shillwatch.models.arrival.tombstones import erasure_times
from shillwatch.models.arrival.transitions import Step, apply_events
from shillwatch.models.graph.evidence import (
    arrival_evidence,
    blanked,
    pack_arrival_features,
    rule_evidence,
)
from shillwatch.models.graph.nodes import Tally, main_node
from shillwatch.models.graph.trust import trusted_reviews
from shillwatch.models.learning.judging import judge
from shillwatch.models.learning.model import Model
from shillwatch.models.rules import rule_hits
from shillwatch.models.schema.fields import USER
from shillwatch.models.state.register import Register
from shillwatch.models.state.rows import (
    GENUINE,
    State,
    content_columns,
    copy_rows,
    join_rows,
    put_rows,
    rule_alerts,
)
from shillwatch.models.state.store import Changes, Notices, Store
from shillwatch.models.state.trail import (
    Entries,
    encoded,
    left_by_erasure,
    read_trail,
    trail_entry,
)

Columns = dict[str, Array]


def batch_changes(
    store: Store, batch: Batch, stored: Rows, model: Model, register: Register, floor: int
) -> Changes:
    """`stored` has the rows of `batch.reviews.keys`."""
    schema = batch.schema
    text_scores = np.zeros(len(batch), np.float32)
    if model.text and batch.terms:
        text_scores[batch.with_text] = np.concatenate(list(map(model.text.score, batch.terms)))
    erasures = erasure_times(store, register, batch.content["user"])
    steps = apply_events(batch, stored, text_scores, erasures, _covered(store, batch, stored))
    trail = encoded(without_erased_users(store, register, _trail(batch, steps)))
    if not any(step.changed.any() for step in steps):
        return Changes(trail=trail)

    ledger = _Ledger(steps)
    tally = Tally(schema, ledger.rows, ledger.signs)
    counts = store.counts(tally.keys)
    ledger.mark_newcomers(batch, tally.are_first(counts, main_node(USER), ledger.scored))

    reviews = ledger.rows.take(ledger.scored)
    counts_before = tally.before_each(counts, ledger.scored)
    evidence = arrival_evidence(schema, counts_before, reviews, model.since)
    if register.trusts:
        trusted = trusted_reviews(schema, reviews, lambda keys: store.rows("subjects", keys))
        evidence = blanked(evidence, trusted)
    hits = {}
    if rules := [rule for rule in schema.rules if rule.then != "ignore"]:
        hits = rule_hits(schema, rules, batch.events[ledger.scored_events], evidence)
        for column, values in hits.items():
            reviews[column] = values
        evidence |= rule_evidence(schema, reviews)
    read = model.reading(schema, reviews, evidence)
    scores, reasons = judge(
        schema, model.arrival, model.arrival_unaided, read.evidence, read.groups
    )
    opinion = Opinion(
        scores=scores,
        reasons=reasons,
        ruled=rule_alerts(schema, reviews),
        threshold=model.arrival.threshold,
        alert_threshold=model.alert_threshold,
        calibrated=model.arrival.calibrated,
        model_version=model.version,
    )

    changes = Changes(counts=tally.deltas(), trail=trail)
    features = pack_arrival_features(schema, evidence, len(reviews))
    outcome = _Outcome(batch, stored, floor, changes)
    for step in steps:
        outcome.add(step, opinion, features, hits, ledger.places(step.events[step.scored]))
    outcome.finish(store)
    return changes


def _covered(store: Store, batch: Batch, stored: Rows) -> Array:
    """For the approved reviews that the batch may edit, the stamp that the approval names."""
    stamps, approved = np.zeros(len(stored), np.uint32), stored["analyst"] == GENUINE
    if approved.any():
        approved &= batch.reviews.totals(batch.is_review) > 0
    if approved.any():
        keys = stored["key"][approved]
        latest = {key: each.stamp for key, each in read_trail(store, keys) if each.is_decision}
        stamps[approved] = [latest.get(key, 0) for key in keys.tolist()]
    return stamps


def _trail(batch: Batch, steps: list[Step]) -> Entries:
    """Entries for what people did. A filter's plain report is in the review's row already."""
    if batch.is_review.all():
        return []
    signed = (batch.events["actor"].is_not_null() | batch.events["note"].is_not_null()).to_numpy()
    wanted = ~batch.is_review & (batch.by_analyst | batch.is_delete | signed)
    if not wanted.any():
        return []
    void_until = np.zeros(len(batch.reviews.keys))  # as the whole batch leaves each review
    for step in steps:
        wanted[step.events] &= step.fresh
        until = np.where(step.after["state"] == State.ERASED, np.inf, erased_until(step.after))
        void_until[batch.reviews.member[step.events]] = until
    void = batch.timing.effective <= void_until[batch.reviews.member]
    return _entries(batch, wanted & ~void) + left_by_erasure(_entries(batch, wanted & void))


def _entries(batch: Batch, chosen: Array) -> Entries:
    rows = np.flatnonzero(chosen)
    events, times = batch.events[rows].iter_rows(named=True), batch.timing.effective[rows].tolist()
    return list(zip(batch.key[rows].tolist(), map(trail_entry, events, times), strict=True))


class _Ledger:
    """Old rows going out and new ones coming in, in the order of their events.

    An edit's old version leaves just before it is scored, so it is no neighbour of itself.
    """

    def __init__(self, steps: list[Step]) -> None:
        self._steps = steps
        self._leaving = [step.changed & (step.before["state"] == State.POSTED) for step in steps]
        place = self._pick(lambda step: (2 * step.events, 2 * step.events + 1), np.concatenate)
        self._order = place.argsort()
        self.rows = self._pick(lambda step: (step.before, step.after), join_rows).take(self._order)
        self.signs = place[self._order] % 2 * 2 - 1
        scored = self._pick(lambda step: (np.zeros_like(step.scored), step.scored), np.concatenate)
        self.scored = np.flatnonzero(scored[self._order])  # the rows that need a score
        self.scored_events = place[self._order][self.scored] // 2

    def places(self, events: Array) -> Array:
        """Where these events stand among the scored rows."""
        return self.scored_events.searchsorted(events)

    def mark_newcomers(self, batch: Batch, are_first: Array) -> None:
        """In the steps too. `are_first` tells which scored rows are their account's only one."""
        marks = np.zeros(len(batch.reviews.keys), bool)
        for number, step in enumerate(self._steps):
            reviews = batch.reviews.member[step.events]
            if number:
                step.before["newcomer"] = marks[reviews]
            newcomer = step.before["newcomer"] & (step.after["state"] == State.POSTED)
            joining = step.attributed & (step.before["user"] == 0)
            newcomer[joining] = are_first[self.places(step.events[joining])]
            step.after["newcomer"] = marks[reviews] = newcomer
        marked = self._pick(lambda s: (s.before["newcomer"], s.after["newcomer"]), np.concatenate)
        self.rows["newcomer"] = marked[self._order]

    def _pick(
        self, sides: Callable[[Step], tuple[Array, Array]], join: Callable[[list[Array]], Array]
    ) -> Array:
        """Something of every row that leaves or comes, given for all of a step's reviews."""
        parts = []
        for step, leaving in zip(self._steps, self._leaving, strict=True):
            before, after = sides(step)
            parts += [before.compress(leaving), after.compress(step.changed)]
        return join(parts)


class _Outcome:
    """Carries each review's verdict through the rounds of a batch, and collects what to write."""

    def __init__(self, batch: Batch, stored: Rows, floor: int, changes: Changes) -> None:
        self._batch, self._stored, self._floor, self._changes = batch, stored, floor, changes
        self._rows = copy_rows(stored)
        self._changed = np.zeros(len(stored), bool)
        # The events that each review has its content and its user from, where that is new.
        self._content_event, self._user_event = np.full((2, len(stored)), -1)
        self._first_round = True

    def add(
        self, step: Step, opinion: Opinion, features: Columns, hits: Columns, places: Array
    ) -> None:
        """`places` tells where the step's scored reviews stand in the other three."""
        batch, rows = self._batch, step.after
        reviews, scored = batch.reviews.member[step.events], np.flatnonzero(step.scored)
        if not self._first_round:
            for name in ("verdict", "prompted", *features, *hits):
                rows[name] = self._rows[name][reviews]
            strip_erased(rows)
        self._first_round = False
        decided = step.changed & batch.by_analyst[step.events] & (step.before["analyst"] == 0)
        np.copyto(rows["prompted"], rows["verdict"]["model_flagged"], where=decided)

        adopt(rows, scored, opinion.of(places))
        for name, values in hits.items():
            rows[name][scored] = values[places]
        arrived = step.arrived
        for name, values in features.items():
            rows[name][arrived] = values[places[arrived[scored]]]
        np.copyto(rows["verdict"]["arrival_score"], rows["verdict"]["model_score"], where=arrived)

        stages = np.select(
            [arrived, step.scored, batch.is_label[step.events]],
            [stage_number("arrival"), stage_number("edit"), stage_number("label")],
            stage_number("removal"),
        )
        times = np.where(arrived, batch.time[step.events], batch.timing.effective[step.events])
        verdicts, alerts = revise(rows, stages, times, self._floor, step.scored)
        for announced, notices in (
            (verdicts, self._changes.verdicts),
            (alerts, self._changes.review_alerts),
        ):
            if announced.any():
                ids = batch.events["review_id"].gather(step.events[announced])
                notices.append(Notices(batch.schema, rows.compress(announced), ids))
        put_rows(self._rows, reviews, rows)
        self._changed[reviews] |= step.changed | verdicts | alerts
        self._content_event[reviews[step.rewritten]] = step.events[step.rewritten]
        self._user_event[reviews[step.attributed]] = step.events[step.attributed]

    def finish(self, store: Store) -> None:
        changes, rows = self._changes, self._rows
        rows["version"] += 1
        # In the order of the log, so that where batches end cannot reorder a store's sums.
        order = self._batch.reviews.first_rows().argsort()
        changes.rows["reviews"] = rows.take(order[self._changed[order]])
        renewed = (self._content_event >= 0) | (self._user_event >= 0)
        if len(reviews := order[(renewed & (rows["state"] == State.POSTED))[order]]):
            changes.content = self._content(store, reviews)
        latest = float(self._batch.timing.effective.max())
        add_consequences(store, changes, self._stored, rows, latest)

    def _content(self, store: Store, reviews: Array) -> pl.DataFrame:
        """What no event of the batch gave stays as it is stored: a retired field, which an event
        cannot carry, or the user or all else where they come from different versions."""
        batch, keys = self._batch, self._rows["key"][reviews]
        retired = {field.frame_column for field in batch.schema.site_fields if field.retired}
        content_event, user_event = self._content_event[reviews], self._user_event[reviews]
        user_event = np.where(self._rows["user"][reviews] == 0, content_event, user_event)
        names = content_columns(batch.schema).names()[1:]
        if not retired and (content_event == user_event).all():
            return batch.events[names][content_event].insert_column(0, pl.Series("key", keys))
        content = store.content(keys)
        for name in set(names) - retired:
            events = user_event if name == USER.key else content_event
            given = batch.events[name].gather(events.clip(0))
            content = content.with_columns(given.zip_with(pl.Series(events >= 0), content[name]))
        return content
