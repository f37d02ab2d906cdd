"""Taking reviews out of the store, with their counts: on erasure, and when retention ends."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shillwatch.models.alerts.subjects import retract_subjects
from shillwatch.models.alerts.verdicts import revise, revision_floor, stage_number
from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.arrival.tombstones import write_tombstone
from shillwatch.models.graph.nodes import COUNTERS, count_changes
from shillwatch.models.schema.fields import USER
from shillwatch.models.schema.ids import field_key
from shillwatch.models.state.rows import State, blank_rows, is_open
from shillwatch.models.state.store import Changes, Notices, Store, until_committed, user_links

_REVIEWS_AT_ONCE = 400

Due = Callable[[Rows], Array]


def erase_user(store: Store, event: dict[str, Any]) -> None:
    """The tombstone goes first, so that no review of the user can slip in behind the removal."""
    user, time = field_key(USER, event["user_id"]), event["time"]
    if not user:
        return
    (stone,) = until_committed(store, partial(write_tombstone, store, user, time)).rows["subjects"]

    def theirs(reviews: Rows) -> Array:
        return (reviews["user"] == np.uint64(user)) & (reviews["time"] <= stone["until"])

    _remove(store, store.reviews_of(user), theirs, time, keep_tombstones=True)
    until_committed(store, partial(_forget_user, store, user, time))


def expire_reviews(store: Store, reviews: Rows, cutoff: float, now: float) -> int:
    """Drop those of the reviews that nothing has happened to since `cutoff`; tells how many."""
    keys = reviews["key"][_expired(reviews, cutoff)]
    _remove(store, keys, partial(_expired, cutoff=cutoff), now, keep_tombstones=False)
    return len(keys)


def _expired(reviews: Rows, cutoff: float) -> Array:
    times = [reviews[name] for name in ("edited", "filter_time", "analyst_time")]
    stored = (reviews["version"] > 0) & (reviews["state"] != State.ERASED)
    return stored & (np.maximum.reduce(times) < cutoff)


def _remove(store: Store, keys: Keys, due: Due, time: float, *, keep_tombstones: bool) -> None:
    for start in range(0, len(keys), _REVIEWS_AT_ONCE):
        chunk = keys[start : start + _REVIEWS_AT_ONCE]
        until_committed(store, partial(_removal, store, chunk, due, time, keep_tombstones))


def _removal(store: Store, keys: Keys, due: Due, time: float, keep_tombstones: bool) -> Changes:
    before = store.rows("reviews", keys)
    before = before.compress(due(before))  # they may have changed since they were picked
    keys = before["key"].copy()
    after = blank_rows(before.dtype, keys)
    after["state"], after["version"] = State.ERASED, before["version"] + 1
    for name in ("revision", "alert_status", "alert_revision"):
        after["verdict"][name] = before["verdict"][name]
    _, retracted = revise(after, stage_number("removal"), time, revision_floor(store))
    nodes, deltas = count_changes(store.schema, before, after)
    ids = store.content(keys[retracted])["review_id"]
    changes = Changes(
        rows={"reviews": after},
        dropped=None if keep_tombstones else keys,
        counts=(nodes, deltas),
        unlinked=user_links(before),
        forgotten=keys,
        review_alerts=[Notices(store.schema, after[retracted], ids)],
    )
    # An alert names its subject through one review, and cannot outlive it. If the subject is
    # still suspect without that review, the next sweep raises the alert again.
    columns = ["campaign", *(field.column for field in store.schema.fields if field.is_link)]
    named = np.unique(np.concatenate([before[column] for column in columns]))
    subjects = store.rows("subjects", named[named != 0])
    subjects = subjects[np.isin(subjects["example"], keys) & is_open(subjects["verdict"])]
    changes.alerts = retract_subjects(store, subjects, "removal", time)
    subjects["version"] += 1
    changes.rows["subjects"] = subjects
    return changes


def _forget_user(store: Store, user: int, time: float) -> Changes:
    keys = np.array([user], np.uint64)
    subject = store.rows("subjects", keys)
    if store.counts(keys)[0, COUNTERS.index("reviews")] or not subject["version"][0]:
        return Changes(forgotten=keys)
    alerts = retract_subjects(store, subject, "removal", time)
    subject["until"], subject["version"] = 0, subject["version"] + 1
    return Changes(rows={"subjects": subject}, forgotten=keys, alerts=alerts)
