"""What goes with a review that leaves the graph, and the removal of those past retention."""

from functools import partial

import numpy as np

from shillwatch.models.alerts.subjects import retract_subjects
from shillwatch.models.alerts.verdicts import REVISION_FLOOR, revise, stage_number
from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.arrival.coverage import erased_until, strip_erased
from shillwatch.models.graph.nodes import count_changes
from shillwatch.models.state.rows import State, copy_rows, is_open
from shillwatch.models.state.store import Changes, Notices, Store, until_committed, user_links
from shillwatch.models.state.trail import decoded, encoded, entries_until, left_by_erasure
from shillwatch.models.state.transfer import EXPIRED_BEFORE

REVIEWS_AT_ONCE = 400


def add_consequences(
    store: Store, changes: Changes, before: Rows, after: Rows, time: float
) -> None:
    """Let links, content, trail and the alerts on subjects follow rows that have changed."""
    moved = after["user"] != before["user"]
    changes.linked, changes.unlinked = user_links(after, moved), user_links(before, moved)
    if (gone := (after["state"] == State.ERASED) & (before["state"] != State.ERASED)).any():
        changes.forgotten = after["key"][gone]
        changes.trail += encoded(left_by_erasure(decoded(store.trail(changes.forgotten))))
    until = erased_until(after)
    if (anew := (after["state"] == State.POSTED) & (until > erased_until(before))).any():
        changes.struck = entries_until(store, after["key"][anew], until[anew])
        changes.trail += encoded(left_by_erasure(decoded(changes.struck)))
    # No erasure of a former author would find their text in this review's trail.
    if (handed_on := moved & (before["user"] != 0) & (after["user"] != 0) & ~anew).any():
        changes.struck += (stored := store.trail(after["key"][handed_on]))
        changes.trail += encoded((key, each.without_the_review()) for key, each in decoded(stored))
    if (before["state"] == State.POSTED).any():
        _retract_orphans(store, changes, before, after, time)


def _retract_orphans(
    store: Store, changes: Changes, before: Rows, after: Rows, time: float
) -> None:
    """An alert names its subject through one review, and cannot go on once that has left the
    subject. If the subject is still suspect, the next sweep raises the alert again."""
    columns = ["campaign", *(field.column for field in store.schema.fields if field.is_link)]
    left = np.concatenate([before[name] * (before[name] != after[name]) for name in columns])
    if not left.any():
        return
    reviews = np.tile(before["key"], len(columns))[left != 0]
    subjects = store.rows("subjects", left[left != 0])
    subjects = subjects.compress((subjects["example"] == reviews) & is_open(subjects["verdict"]))
    changes.alerts = retract_subjects(store, subjects, "removal", time)
    subjects["version"] += 1
    changes.rows["subjects"] = subjects


def removal_changes(store: Store, before: Rows, after: Rows, time: float, floor: int) -> Changes:
    """For rows that have lost all or some of their past."""
    after["version"] += 1
    changes = Changes({"reviews": after}, counts=count_changes(store.schema, before, after))
    verdicts, alerts = revise(after, stage_number("removal"), time, floor)
    for announced, notices in ((verdicts, changes.verdicts), (alerts, changes.review_alerts)):
        ids = store.content(after["key"][announced])["review_id"]
        notices.append(Notices(store.schema, after.compress(announced), ids))
    add_consequences(store, changes, before, after, time)
    changes.erasing = True
    return changes


def expire_reviews(store: Store, reviews: Rows, cutoff: float, now: float) -> int:
    """Drop those of the reviews that nothing has happened to since `cutoff`; tells how many."""
    keys = reviews["key"][have_expired(reviews, cutoff)]
    for start in range(0, len(keys), REVIEWS_AT_ONCE):
        chunk = keys[start : start + REVIEWS_AT_ONCE]
        until_committed(store, partial(_expiry, store, chunk, cutoff, now))
    return len(keys)


def have_expired(reviews: Rows, cutoff: float) -> Array:
    times = [reviews[name] for name in ("edited", "filter_time", "analyst_time")]
    stored = (reviews["version"] > 0) & (reviews["state"] != State.ERASED)
    return stored & (np.maximum.reduce(times) < cutoff)


def _expiry(store: Store, keys: Keys, cutoff: float, now: float) -> Changes:
    floor, expired_before = store.values([REVISION_FLOOR, EXPIRED_BEFORE])
    before = store.rows("reviews", keys)
    before = before.compress(have_expired(before, cutoff))  # they may have changed since
    after = copy_rows(before)
    after["state"] = State.ERASED
    strip_erased(after)
    changes = removal_changes(store, before, after, now, int(floor or 0))
    changes.dropped, changes.trail = after["key"].copy(), []
    # A review that is sent again must outrank what consumers still hold of it.
    used = np.maximum(after["verdict"]["revision"], after["verdict"]["alert_revision"])
    changes.values = {
        REVISION_FLOOR: b"%d" % used.max(initial=int(floor or 0)),
        EXPIRED_BEFORE: b"%r" % max(float(cutoff), float(expired_before or 0)),
    }
    changes.expected = {REVISION_FLOOR: floor}
    return changes
