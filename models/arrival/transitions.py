"""How events change what is known of a review.

For one review and source the latest (time, content) wins. So a redelivered event changes nothing,
and the order of arrival does not matter.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.arrival.batch import Batch
from shillwatch.models.graph.groups import Groups
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.hashing import mix
from shillwatch.models.state.rows import (
    FAKE,
    GENUINE,
    Presence,
    State,
    copy_rows,
    presence_column,
    put_rows,
)


class Step(NamedTuple):
    """One round of a batch: its events, and their reviews before and after."""

    events: Array
    before: Rows
    after: Rows
    changed: Array
    rewritten: Array  # a new review or an edit, which needs a score


def apply_events(batch: Batch, stored: Rows, text_scores: Array) -> list[Step]:
    """Apply a batch to the stored rows of `batch.reviews.keys`, which stay as they are."""
    steps, current = [], copy_rows(stored)
    for events in batch.rounds:
        reviews = batch.reviews.member[events]
        before = current.take(reviews)
        after = copy_rows(before)
        alive = before["state"] != State.ERASED
        noted, rewritten = _apply_reviews(batch, events, after, alive, text_scores[events])
        labelled = _apply_labels(batch, events, after, alive)
        _void_outdated_approvals(after)
        deleted = batch.is_delete[events] & alive & ~before["deleted"]
        after["deleted"] |= deleted
        put_rows(current, reviews, after)
        steps.append(Step(events, before, after, noted | labelled | deleted, rewritten))
    return steps


def _apply_reviews(
    batch: Batch, events: Array, rows: Rows, alive: Array, text_scores: Array
) -> tuple[Array, Array]:
    """Tells which rows changed at all, and which have new content."""
    time = batch.time[events]
    version, stored = _version(batch.schema, batch.content)[events], _version(batch.schema, rows)
    first = batch.is_review[events] & (rows["state"] == State.AWAITED)
    later = (time > rows["edited"]) | ((time == rows["edited"]) & (version > stored))
    newer = first | (batch.is_review[events] & alive & later)
    rewritten = first | (newer & (version != stored))
    restamped = batch.is_review[events] & (rows["state"] == State.POSTED)
    restamped &= batch.content["stamp"][events] != rows["stamp"]
    # An original that comes after its edit shows that the stored version is an edit.
    was_an_edit = restamped & ~later & (rows["rewritten"] == 0)
    np.copyto(rows["rewritten"], rows["edited"], where=was_an_edit)
    if newer.any():
        np.copyto(rows["rewritten"], time, where=restamped & later)
        for name, values in batch.content.items():
            np.copyto(rows[name].T, values[events].T, where=rewritten)
        np.copyto(rows["text_score"], text_scores, where=rewritten)
        np.copyto(rows["edited"], time, where=newer)
        np.copyto(rows["time"], time, where=first)
        np.copyto(rows["undated"], batch.undated[events], where=first)
        rows["state"][first] = State.POSTED
    return newer | was_an_edit, rewritten


def _version(schema: Schema, reviews: Rows | Mapping[str, Array]) -> Array:
    """A number for each review's content. It is higher for one with more of the site's fields, so
    that sending a history again fills in the fields that were declared since."""
    hashes = reviews["stamp"].astype(np.uint64)
    given = np.zeros(len(hashes), np.uint64)
    for field in schema.declared:
        bits = np.ascontiguousarray(reviews[field.column]).view(np.uint64)
        has = bits != 0 if field.is_link else reviews[presence_column(field)] == Presence.GIVEN
        hashes ^= (mix(bits, field.seed) >> np.uint64(32)) * has
        given += has
    return given << np.uint64(32) | hashes


def _apply_labels(batch: Batch, events: Array, rows: Rows, alive: Array) -> Array:
    labelled = np.zeros(len(events), bool)
    offered = batch.is_label[events] & alive
    if not offered.any():
        return labelled
    time, label, by_analyst = batch.time[events], batch.label[events], batch.by_analyst[events]
    for source, own in (("filter", ~by_analyst), ("analyst", by_analyst)):
        held, since = rows[source], rows[f"{source}_time"]
        unset = (since == 0) & (held == 0)
        later = (time > since) | ((time == since) & (_leniency(label) > _leniency(held)))
        wins = offered & own & (later | (unset & (label != 0)))
        np.copyto(held, label, where=wins)
        np.copyto(since, time, where=wins)
        labelled |= wins
    first = labelled & (label == FAKE) & (rows["reported_time"] == 0)
    np.copyto(rows["reported_time"], time, where=first)
    np.copyto(rows["audited"], batch.audit[events] & (label != 0), where=labelled & by_analyst)
    return labelled


def _void_outdated_approvals(rows: Rows) -> None:
    """A `genuine` label covers the content that was seen, and no later edit."""
    if rows["rewritten"].any():
        for source in ("filter", "analyst"):
            outdated = (rows[source] == GENUINE) & (rows[f"{source}_time"] < rows["rewritten"])
            rows[source][outdated] = 0
        rows["audited"] &= rows["analyst"] != 0


def _leniency(labels: Array) -> Array:
    """At one and the same time, `none` beats `genuine`, which beats `fake`."""
    return 2 * (labels == 0) + (labels == GENUINE)


def first_reviews(steps: list[Step], batch: Batch, known_users: Keys) -> Array:
    """Which of `batch.reviews` are their account's first. `known_users` had one in store."""
    posted = np.zeros(len(batch), bool)
    for step in steps:
        posted[step.events] = step.rewritten & (step.before["state"] == State.AWAITED)
    users = Groups(batch.content["user"] * posted)
    new = (users.keys != 0) & ~np.isin(users.keys, known_users, assume_unique=True)
    first = np.zeros(len(batch.reviews.keys), bool)
    first[batch.reviews.member[users.first_rows()[new]]] = True
    return first
