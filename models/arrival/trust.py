"""Applying a trust event."""

import numpy as np
import polars as pl

from shillwatch.models.alerts.subjects import retract_subjects
from shillwatch.models.arrival.notes import without_erased_users
from shillwatch.models.arrival.timing import Timing
from shillwatch.models.arrival.tombstones import erasure_times
from shillwatch.models.schema.fields import USER
from shillwatch.models.schema.ids import field_key
from shillwatch.models.state.register import REGISTER, read_register, registered
from shillwatch.models.state.rows import Kind, copy_rows, differing
from shillwatch.models.state.store import Changes, Store
from shillwatch.models.state.trail import encoded, left_by_erasure, trail_entry


def trust_changes(store: Store, frame: pl.DataFrame) -> Changes:
    event, timing = frame.row(0, named=True), Timing(frame)
    register, stored = read_register(store)
    link, time = store.schema.link(event["kind"]), float(timing.effective[0])
    if not link or not (key := field_key(link, event["id"])):
        return Changes()
    keys = np.array([key], np.uint64)
    until = np.inf if event["until"] is None else event["until"]
    before = store.rows("subjects", keys)
    before["kind"], before["field"] = Kind.LINK, store.schema.position(link)
    subject = copy_rows(before)
    (fresh,) = timing.admit(subject, np.arange(1), np.array([until], float).view(np.uint64))
    if not fresh:
        return Changes()
    changes = Changes(expected={REGISTER: stored})
    entries = [(key, trail_entry(event, time))]
    if link == USER and time <= erasure_times(store, register, keys)[0]:
        changes.trail = encoded(left_by_erasure(entries))
    else:
        changes.trail = encoded(without_erased_users(store, register, entries))
        # The latest trust wins, and at one and the same time the shorter.
        if (time, -until) > (subject["decided"][0], -subject["until"][0]):
            subject["decided"], subject["until"] = time, until
            if until > time:
                changes.alerts = retract_subjects(store, subject, "label", time)
    if not differing(subject, before)[0]:
        return changes
    subject["version"] += 1
    changes.rows["subjects"] = subject
    register.trusts += 1
    return registered(changes, register, stored)
