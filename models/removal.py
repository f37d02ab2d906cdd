"""Taking reviews out of the store, with their counts: on erasure, and when retention ends."""

from functools import partial
from typing import Any

import numpy as np

from models.counters import COUNTERS, count_changes
from models.identity import entity_key
from models.marks import Marks
from models.records import REVIEW, Keys, Rows, State, blank_rows, is_open
from models.store import Changes, Notices, Store, until_committed, user_links
from models.subject_alerts import retract_subjects
from models.verdicts import revise, revision_floor, stage_number

_REVIEWS_AT_ONCE = 1_000


def erase_user(store: Store, event: dict[str, Any]) -> None:
    """The tombstone goes first, so that no review of the user can slip in behind the removal."""
    user, time = entity_key("user", event["user_id"]), event["time"]
    if not user:
        return
    (stone,) = until_committed(store, lambda: Marks.read(store).bury(user, time)).rows["subjects"]
    keys = store.reviews_of(user)
    _remove(
        store,
        keys[store.rows("reviews", keys)["time"] <= stone["until"]],
        time,
        keep_tombstones=True,
    )
    until_committed(store, partial(_forget_user, store, user, time))


def expire_reviews(store: Store, reviews: Rows, cutoff: float, now: float) -> int:
    """Drop those of the reviews that nothing has happened to since `cutoff`; tells how many."""
    latest = np.maximum.reduce(
        [reviews[name] for name in ("edited", "filter_time", "analyst_time")]
    )
    keys = reviews["key"][
        (latest < cutoff) & (reviews["version"] > 0) & (reviews["state"] != State.ERASED)
    ]
    _remove(store, keys, now, keep_tombstones=False)
    return len(keys)


def _remove(store: Store, keys: Keys, time: float, *, keep_tombstones: bool) -> None:
    for start in range(0, len(keys), _REVIEWS_AT_ONCE):
        chunk = keys[start : start + _REVIEWS_AT_ONCE]
        until_committed(store, partial(_removal, store, chunk, time, keep_tombstones))


def _removal(store: Store, keys: Keys, time: float, keep_tombstones: bool) -> Changes:
    before = store.rows("reviews", keys)
    after = blank_rows(REVIEW, keys)
    after["state"], after["version"] = State.ERASED, before["version"] + 1
    for name in ("revision", "alert_status", "alert_revision"):
        after["verdict"][name] = before["verdict"][name]
    _, retracted = revise(after, stage_number("removal"), time, revision_floor(store))
    nodes, deltas = count_changes(before, after)
    changes = Changes(
        rows={"reviews": after},
        dropped=None if keep_tombstones else keys,
        counts=(nodes, deltas),
        unlinked=user_links(before),
        forgotten=keys,
        review_alerts=[Notices(after[retracted], store.content(keys[retracted])["review_id"])],
    )
    # An alert names its subject through one review, and cannot outlive it. If the subject is
    # still suspect without that review, the next sweep raises the alert again.
    named = np.unique(np.concatenate([before[kind] for kind in ("user", "ip", "campaign")]))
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
