"""Shorthand for writing events and reading back what the detector made of them."""

import functools

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.outgoing import announced_alerts
from shillwatch.models.detector import Detector
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.schema.events import decode_event
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.schema.ids import entity_key, entity_keys
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.replay.runner import Replay
from shillwatch.replay.simulator import SimulationOptions, simulate

DAY = 86_400
START = 1_735_689_600  # where simulated streams begin


def review(review_id, day=0.0, **fields):
    return {"type": "review", "review_id": review_id, "time": START + day * DAY, **fields}


def label(review_id, day, label="fake", **fields):
    return review(review_id, day, label=label, **fields) | {"type": "label"}


def event(kind_of_event, day, **fields):
    return {"type": kind_of_event, "time": START + day * DAY, **fields}


def frame(events):
    return event_frame([decode_event(msgspec.json.encode(each)) for each in events], None)


def applied(*batches):
    store = MemoryStore()
    for batch in batches:
        Detector(store).process(frame(batch))
    return store


@functools.cache
def traffic(reviews=4_000, seed=1, **options):
    return simulate(SimulationOptions(reviews=reviews, seed=seed, **options))


def merged(events, extra):
    return pl.concat([events, frame(extra)]).sort("time", maintain_order=True)


def replayed(events, **options):
    replay = Replay(**options)
    replay.feed(events)
    replay.sweep()
    return replay


def rows(store, review_ids):
    return store.rows("reviews", entity_keys("review", pl.Series(review_ids, dtype=pl.String)))


def row(store, review_id):
    return rows(store, [review_id])[0]


def counts(store, entity, name):
    stored = store.counts(np.array([entity_key(entity, name)], np.uint64))[0]
    return dict(zip(COUNTERS, stored.tolist(), strict=True))


def alerts(store):
    return [alert for changes in store.outbox for alert in announced_alerts(changes)]


def open_alerts(store, kind=None):
    """By subject, as a consumer that keeps the highest revision sees them."""
    latest = {each.alert_id: each for each in sorted(alerts(store), key=lambda a: a.revision)}
    return {
        each.subject: each
        for each in latest.values()
        if each.status != "retracted" and kind in (None, each.kind)
    }
