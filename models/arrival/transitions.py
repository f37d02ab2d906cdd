"""How events change what is known of a review.

For one review and source the latest (effective time, content) wins. So a redelivered event changes
nothing, and the order of arrival does not matter.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.arrival.batch import Batch
from shillwatch.models.arrival.coverage import apply_erasures, content_time
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.hashing import mix
from shillwatch.models.state.rows import (
    FAKE,
    GENUINE,
    Presence,
    State,
    copy_rows,
    differing,
    leniency,
    presence_column,
    put_rows,
)


class Step(NamedTuple):
    """One round of a batch: its events, and their reviews before and after."""

    events: Array
    before: Rows
    after: Rows
    fresh: Array  # the event is no repeat of one with a receipt
    changed: Array
    rewritten: Array  # the review has the event's content now
    attributed: Array  # it has the event's user now, and had another or none
    arrived: Array  # it is new, or written anew after an erasure

    @property
    def scored(self) -> Array:
        return self.rewritten | self.attributed


def apply_events(
    batch: Batch, stored: Rows, text_scores: Array, erasures: Array, covered: Array
) -> list[Step]:
    """Apply a batch to the stored rows of `batch.reviews.keys`, which stay as they are.

    `erasures` tells for each event when the user that it names was erased. `covered` has for each
    row the stamp that its analyst's approval names, or 0.
    """
    steps, current, covered = [], copy_rows(stored), covered.copy()
    versions = content_version(batch.schema, batch.content)
    # With the version, this tells one event's content from another's.
    meaning = batch.is_review + 2 * batch.is_label + 4 * batch.by_analyst + 8 * (batch.label + 1)
    contents = mix(versions, meaning)
    for events in batch.rounds:
        reviews = batch.reviews.member[events]
        before = current.take(reviews)
        after = copy_rows(before)
        fresh = batch.timing.admit(after, events, contents[events])
        rewritten, named = _apply_reviews(batch, events, after, fresh, versions[events])
        np.copyto(after["text_score"], text_scores[events], where=rewritten)
        np.copyto(after["erased"], erasures[events], where=named)
        decided = _apply_labels(batch, events, after, fresh)
        covered[reviews[decided]] = batch.covered[events[decided]]
        _apply_deletions(batch, events, after, fresh)
        _void_outdated_approvals(after, covered[reviews])
        apply_erasures(after)
        put_rows(current, reviews, after)
        posted = after["state"] == State.POSTED
        steps.append(
            Step(
                events=events,
                before=before,
                after=after,
                fresh=fresh,
                changed=differing(before, after),
                rewritten=posted & rewritten,
                attributed=posted & (after["user"] != before["user"]),
                arrived=posted & (before["state"] != State.POSTED),
            )
        )
    return steps


def _apply_reviews(
    batch: Batch, events: Array, rows: Rows, fresh: Array, version: Array
) -> tuple[Array, Array]:
    """Tells which rows take the event's content, and which its user."""
    time, user = batch.timing.effective[events], batch.content["user"][events]
    is_erased = rows["state"] == State.ERASED
    # An edit that names nobody is still the erased person's, and could never be erased again.
    offered = batch.is_review[events] & fresh & ~(is_erased & (user == 0))
    newer = rewritten = first = offered & (rows["state"] == State.AWAITED)
    if (further := offered & ~first).any():
        stored = content_version(batch.schema, rows)
        later = (time > rows["edited"]) | ((time == rows["edited"]) & (version > stored))
        newer = first | (further & later)
        rewritten = newer & (first | is_erased | (version != stored))
        _date_the_content(batch, events, rows, further, later)
        _date_the_review(batch, events, rows, further)
    # An edit that leaves the user out does not make the review anonymous.
    named = offered & (user != 0) & (newer | (time > rows["authored"]))
    if rewritten.any():
        for name in batch.content.keys() - {"user"}:
            np.copyto(rows[name].T, batch.content[name][events].T, where=rewritten)
        np.copyto(rows["time"], batch.time[events], where=first)
        np.copyto(rows["undated"], batch.undated[events], where=first)
        np.copyto(rows["written"], time, where=first)
        rows["state"][rewritten] = State.POSTED
        rows["campaign"][rows["ignored"]] = 0  # no sweep will see it again
    np.copyto(rows["edited"], time, where=newer)
    np.copyto(rows["user"], user, where=named)
    np.copyto(rows["authored"], time, where=named)
    return rewritten, named


def _date_the_content(
    batch: Batch, events: Array, rows: Rows, further: Array, later: Array
) -> None:
    """A version that differs and loses shows that the stored one is an edit."""
    time, since = batch.timing.effective[events], content_time(rows)
    rewritten = np.select([later, time > since], [time, rows["edited"]], since)
    differs = batch.content["stamp"][events] != rows["stamp"]
    np.copyto(rows["rewritten"], rewritten, where=further & differs)


def _date_the_review(batch: Batch, events: Array, rows: Rows, further: Array) -> None:
    """By its earliest version. A true date outranks a made-up one."""
    time, undated = batch.time[events], batch.undated[events]
    comparable = further & (undated <= rows["undated"])
    earlier = comparable & ((undated < rows["undated"]) | (time < rows["time"]))
    np.copyto(rows["time"], time, where=earlier)
    np.copyto(rows["undated"], undated, where=earlier)
    written = np.minimum(rows["written"], batch.timing.effective[events])
    np.copyto(rows["written"], written, where=comparable)


def content_version(schema: Schema, reviews: Rows | Mapping[str, Array]) -> Array:
    """A number for each review's content. It is higher for one with more of the site's fields, so
    that sending a history again fills in the fields that were declared since."""
    hashes = reviews["stamp"].astype(np.uint64)
    given = np.zeros(len(hashes), np.uint64)
    for field in schema.given:
        bits = np.ascontiguousarray(reviews[field.column]).view(np.uint64)
        has = bits != 0 if field.is_link else reviews[presence_column(field)] == Presence.GIVEN
        hashes ^= (mix(bits, field.seed) >> np.uint64(32)) * has
        given += has
    return given << np.uint64(32) | hashes


def _apply_labels(batch: Batch, events: Array, rows: Rows, fresh: Array) -> Array:
    """Tells which rows take an analyst's label."""
    offered = batch.is_label[events] & fresh
    if not offered.any():
        return offered
    time, label = batch.timing.effective[events], batch.label[events]
    by_analyst, labelled = batch.by_analyst[events], np.zeros(len(events), bool)
    for source, own in (("filter", ~by_analyst), ("analyst", by_analyst)):
        held, since = rows[source], rows[f"{source}_time"]
        later = (time > since) | ((time == since) & (leniency(label) > leniency(held)))
        wins = offered & own & later
        np.copyto(held, label, where=wins)
        np.copyto(since, time, where=wins)
        labelled |= wins
    first = labelled & (label == FAKE) & (rows["reported_time"] == 0)
    np.copyto(rows["reported_time"], batch.time[events], where=first)
    np.copyto(rows["audited"], batch.audit[events] & (label != 0), where=labelled & by_analyst)
    return labelled & by_analyst


def _apply_deletions(batch: Batch, events: Array, rows: Rows, fresh: Array) -> None:
    if (offered := batch.is_delete[events] & fresh).any():
        latest = np.maximum(rows["deleted_time"], batch.timing.effective[events])
        np.copyto(rows["deleted_time"], latest, where=offered)
        rows["deleted"] |= offered


def _void_outdated_approvals(rows: Rows, covered: Array) -> None:
    """A `genuine` label covers the content that was seen: no later edit, and none that was still
    on its way."""
    if rows["rewritten"].any():
        unseen = (covered != 0) & (covered != rows["stamp"]) & (rows["state"] == State.POSTED)
        rows["analyst"][unseen & (rows["analyst"] == GENUINE)] = 0
        for source in ("filter", "analyst"):
            outdated = (rows[source] == GENUINE) & (rows[f"{source}_time"] < rows["rewritten"])
            rows[source][outdated] = 0
        rows["audited"] &= rows["analyst"] != 0
