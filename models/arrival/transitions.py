"""How events change what is known of a review.

For one review and source the latest (time, content) wins. So a redelivered event changes nothing,
and the order of arrival does not matter.
"""

from typing import NamedTuple

import numpy as np

from shillwatch.models.arrival.batch import Batch
from shillwatch.models.graph.groups import Groups
from shillwatch.models.state.rows import FAKE, GENUINE, Array, Rows, State, copy_rows, put_rows


class Step(NamedTuple):
    """One round of a batch: its events, and their reviews before and after."""

    events: Array
    before: Rows
    after: Rows
    changed: Array
    rewritten: Array  # a new review or an edit, which needs a score


def apply_events(batch: Batch, stored: Rows, wording: Array) -> list[Step]:
    """Apply a batch to the stored rows of `batch.reviews.keys`, which stay as they are."""
    steps, current = [], copy_rows(stored)
    for events in batch.rounds:
        reviews = batch.reviews.member[events]
        before = current.take(reviews)
        after = copy_rows(before)
        alive = before["state"] != State.ERASED
        newer, rewritten = _apply_reviews(batch, events, after, alive, wording[events])
        labelled = _apply_labels(batch, events, after, alive)
        deleted = batch.is_delete[events] & alive & ~before["deleted"]
        after["deleted"] |= deleted
        put_rows(current, reviews, after)
        steps.append(Step(events, before, after, newer | labelled | deleted, rewritten))
    return steps


def _apply_reviews(
    batch: Batch, events: Array, rows: Rows, alive: Array, wording: Array
) -> tuple[Array, Array]:
    time, stamp = batch.time[events], batch.content["stamp"][events]
    first = batch.is_review[events] & (rows["state"] == State.AWAITED)
    later = (time > rows["edited"]) | ((time == rows["edited"]) & (stamp > rows["stamp"]))
    newer = first | (batch.is_review[events] & alive & later)
    rewritten = first | (newer & (stamp != rows["stamp"]))
    if newer.any():
        for name, values in batch.content.items():
            np.copyto(rows[name].T, values[events].T, where=rewritten)
        np.copyto(rows["wording"], wording, where=rewritten)
        np.copyto(rows["edited"], time, where=newer)
        np.copyto(rows["time"], time, where=first)
        np.copyto(rows["undated"], batch.undated[events], where=first)
        rows["state"][first] = State.POSTED
    return newer, rewritten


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


def _leniency(labels: Array) -> Array:
    """At one and the same time, `none` beats `genuine`, which beats `fake`."""
    return 2 * (labels == 0) + (labels == GENUINE)


def mark_newcomers(steps: list[Step], batch: Batch, known_users: Array) -> None:
    """Mark each account's first review. `known_users` tells, by event, who had one in store."""
    posted = np.zeros(len(batch), bool)
    for step in steps:
        posted[step.events] = step.rewritten & (step.before["state"] == State.AWAITED)
    users = Groups(batch.content["user"] * posted)
    first = users.first_rows()[users.keys != 0]
    newcomers = np.zeros(len(batch.reviews.keys), bool)
    newcomers[batch.reviews.member[first[~known_users[first]]]] = True
    for step in steps:
        marked = newcomers[batch.reviews.member[step.events]]
        step.before["newcomer"] |= marked
        step.after["newcomer"] |= marked
