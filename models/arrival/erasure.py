"""Erasing users: on an event, or after the tombstones of a state that was lost.

The tombstone goes first, so that nothing of the user can slip in behind the removal. An erasure
that is cut off is completed by its redelivery, or by the next `adopt_tombstones`.
"""

from collections.abc import Callable
from functools import partial

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.subjects import are_of_link, retract_subjects
from shillwatch.models.alerts.verdicts import revision_floor
from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.arrival.coverage import apply_erasures
from shillwatch.models.arrival.notes import without_erased_users
from shillwatch.models.arrival.removal import REVIEWS_AT_ONCE, removal_changes
from shillwatch.models.arrival.timing import Timing
from shillwatch.models.arrival.tombstones import (
    Tombstones,
    all_tombstones,
    are_pending,
    copy_tombstones,
    mark_done,
    tombstone_keys,
    tombstone_of,
    write_tombstone,
)
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.schema.fields import USER
from shillwatch.models.schema.ids import field_key
from shillwatch.models.schema.placeholders import PERSONAL_NAMES
from shillwatch.models.state.register import Register, read_register
from shillwatch.models.state.rows import State, copy_rows
from shillwatch.models.state.store import Changes, Notices, Store, until_committed
from shillwatch.models.state.trail import (
    decoded,
    encoded,
    entries_until,
    left_by_erasure,
    only_entries,
)

Keeper = Callable[[Tombstones], None]


def erase_user(store: Store, event: pl.DataFrame, keep: Keeper | None = None) -> None:
    """`keep` is given the tombstone before anything is removed."""
    user_id = event["user_id"].item().strip()
    if not (user := field_key(USER, user_id)):
        return
    until_committed(store, partial(write_tombstone, store, user, Timing(event)))
    register, _ = read_register(store)
    stone = tombstone_of(store, register, user)
    if not are_pending(stone)[0]:
        return
    if keep:
        keep(Tombstones.of(register, stone))
    _remove(store, user, reviews_by(store, user_id), float(stone["decided"][0]), naming=True)
    _strike_notes(store, register, user_id)
    until_committed(store, partial(mark_done, store, stone))


def reviews_by(store: Store, user_id: str) -> Keys:
    found = [store.reviews_of(field_key(USER, user_id))]
    if user_id in PERSONAL_NAMES:  # formats up to 3 stored their reviews as anonymous
        for rows in store.scan("reviews"):
            content = store.content(rows["key"][rows["user"] == 0])
            theirs = content.filter(pl.col("user_id").str.strip_chars() == user_id)
            found.append(theirs["key"].to_numpy())
    return np.concatenate(found)


def adopt_tombstones(store: Store, kept: Tombstones) -> Tombstones:
    """Erase everyone whom `kept` has and the store has not. Tells what `kept` lacks in turn."""
    own = Tombstones.of(read_register(store)[0], stones := all_tombstones(store))
    lacking = kept.beyond(own)
    if lacking.secrets or lacking.stones:
        latest = list({stone.key: stone for stone in sorted(lacking.stones)}.values())
        for start in range(0, max(len(latest), 1), REVIEWS_AT_ONCE):
            some = latest[start : start + REVIEWS_AT_ONCE]
            until_committed(store, partial(copy_tombstones, store, lacking.secrets, some))
        stones = all_tombstones(store)
    if len(pending := stones.compress(are_pending(stones))):
        _complete(store, pending)
    return own.beyond(kept)


def _complete(store: Store, stones: Rows) -> None:
    """A tombstone does not tell whose it is, so every user in the store is tried."""
    register, _ = read_register(store)
    authors = [rows["user"].copy() for rows in store.scan("reviews")]
    subjects = [
        rows["key"][are_of_link(store.schema, rows, USER)] for rows in store.scan("subjects")
    ]
    users = np.unique(np.concatenate([*authors, *subjects]))
    times = dict(zip(stones["key"].tolist(), stones["decided"].tolist(), strict=True))
    for secret in register.secrets:
        for user, key in zip(users.tolist(), tombstone_keys(secret, users).tolist(), strict=True):
            if key in times:
                _remove(store, user, store.reviews_of(user), times[key], naming=False)
    _strike_notes(store, register, "")
    for start in range(0, len(stones), REVIEWS_AT_ONCE):
        until_committed(store, partial(mark_done, store, stones[start : start + REVIEWS_AT_ONCE]))


def _remove(store: Store, user: int, reviews: Keys, time: float, *, naming: bool) -> None:
    """Without `naming`, retractions leave out the ids: the erasure itself has published them."""
    attempts = [
        partial(_review_changes, store, user, reviews[start : start + REVIEWS_AT_ONCE], time)
        for start in range(0, len(reviews), REVIEWS_AT_ONCE)
    ]
    for attempt in [*attempts, partial(_user_changes, store, user, time)]:
        until_committed(store, attempt if naming else partial(_unnamed, attempt))


def _unnamed(attempt: Callable[[], Changes]) -> Changes:
    changes = attempt()
    changes.review_alerts = [
        Notices(schema, rows, ids.zip_with(pl.Series(rows["state"] == State.POSTED), ids.clear(1)))
        for schema, rows, ids in changes.review_alerts
    ]
    for alert in changes.alerts:
        alert.subject = alert.subject if alert.kind == "campaign" else ""
    return changes


def _review_changes(store: Store, user: int, keys: Keys, time: float) -> Changes:
    before = store.rows("reviews", keys)
    theirs: Array = (before["user"] == np.uint64(user)) | (before["user"] == 0)
    before = before.compress(theirs & (before["state"] == State.POSTED) & (before["erased"] < time))
    after = copy_rows(before)
    after["erased"] = time
    apply_erasures(after)
    return removal_changes(store, before, after, time, revision_floor(store))


def _user_changes(store: Store, user: int, time: float) -> Changes:
    """The user's trust, its trail, and an alert that no review is left for."""
    keys = np.array([user], np.uint64)
    subject = store.rows("subjects", keys)
    struck = entries_until(store, keys, np.array([time]))
    changes = Changes(struck=struck, trail=encoded(left_by_erasure(decoded(struck))), erasing=True)
    if subject["version"][0]:
        if not store.counts(keys)[0, COUNTERS.index("reviews")]:
            changes.alerts = retract_subjects(store, subject, "removal", time)
        subject["until"][subject["decided"] <= time] = 0
        subject["version"] += 1
        changes.rows["subjects"] = subject
    return changes


def _strike_notes(store: Store, register: Register, containing: str) -> None:
    stored = only_entries(store.trail_containing(msgspec.json.encode(containing)[1:-1]))
    entries = decoded(stored)
    cleaned = without_erased_users(store, register, entries)
    places = [place for place, entry in enumerate(entries) if entry != cleaned[place]]
    for start in range(0, len(places), REVIEWS_AT_ONCE):
        some = places[start : start + REVIEWS_AT_ONCE]
        struck, replacing = [stored[at] for at in some], encoded(cleaned[at] for at in some)
        until_committed(store, partial(Changes, struck=struck, trail=replacing, erasing=True))
