"""Applying a trust event."""

from typing import Any

import numpy as np

from shillwatch.models.alerts.subjects import retract_subjects
from shillwatch.models.arrival.tombstones import erased
from shillwatch.models.schema.fields import USER
from shillwatch.models.schema.ids import field_key
from shillwatch.models.state.register import read_register, registered
from shillwatch.models.state.rows import Kind
from shillwatch.models.state.store import Changes, Store, until_committed
from shillwatch.models.state.trail import trail_entry


def trust(store: Store, event: dict[str, Any]) -> None:
    until_committed(store, lambda: _changes(store, event))


def _changes(store: Store, event: dict[str, Any]) -> Changes:
    register, stored = read_register(store)
    link, time = store.schema.link(event["kind"]), event["time"]
    if not link or not (key := field_key(link, event["id"])):
        return Changes()
    keys = np.array([key], np.uint64)
    if link == USER and erased(store, register, keys, np.array([time]))[0]:
        return Changes()
    until = np.inf if event["until"] is None else event["until"]
    subject = store.rows("subjects", keys)
    changes = Changes(trail=[(key, trail_entry(event))])
    # The latest trust wins, and at one and the same time the shorter.
    if (time, -until) <= (subject["decided"][0], -subject["until"][0]) and subject["version"][0]:
        return changes
    subject["kind"], subject["field"] = Kind.LINK, store.schema.position(link)
    subject["decided"], subject["until"] = time, until
    subject["version"] += 1
    if until > time:
        changes.alerts = retract_subjects(store, subject, "label", time)
    changes.rows["subjects"] = subject
    register.trusts += 1
    return registered(changes, register, stored)
