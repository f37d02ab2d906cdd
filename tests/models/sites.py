"""Shorthand for writing events and reading back what the detector made of them."""

import functools
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.outgoing import announced_alerts
from shillwatch.models.detector import Detector
from shillwatch.models.graph.evidence import stored_arrival_evidence
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.schema.events import decode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.schema.ids import field_key, review_keys
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.replay.config_file import read_config
from shillwatch.replay.metrics import Ranking
from shillwatch.replay.runner import Replay
from shillwatch.replay.simulator import SimulationOptions, simulate

DAY = 86_400
START = 1_735_689_600  # where simulated streams begin
BUILT_IN = Schema()
SITE_FILE = Path(__file__).parents[2] / "examples" / "site.toml"
SITE = Schema(read_config(SITE_FILE))
DEVICE, SELLER = SITE.link("device_id"), SITE.link("seller")


def review(review_id, day=0.0, **fields):
    return {"type": "review", "review_id": review_id, "time": START + day * DAY, **fields}


def label(review_id, day, label="fake", **fields):
    return review(review_id, day, label=label, **fields) | {"type": "label"}


def event(kind_of_event, day, **fields):
    return {"type": kind_of_event, "time": START + day * DAY, **fields}


def frame(events, schema=BUILT_IN):
    """An event may say on which day it `arrived`, and then needs no time."""
    decoded = [decode_event(schema, msgspec.json.encode(each)) for each in events]
    if not any("arrived" in each for each in events):
        return event_frame(schema, decoded, None)
    arrived = [START + e["arrived"] * DAY if "arrived" in e else e["time"] for e in events]
    return event_frame(schema, decoded, arrived).with_columns(arrived=np.array(arrived, float))


def applied(*batches, schema=BUILT_IN):
    store = MemoryStore(schema)
    for batch in batches:
        Detector(store).process(frame(batch, schema))
    return store


@functools.cache
def traffic(reviews=4_000, seed=1, **options):
    return simulate(SimulationOptions(reviews=reviews, seed=seed, **options))


def merged(events, extra, schema=BUILT_IN):
    return pl.concat([events, frame(extra, schema)]).sort("time", maintain_order=True)


def replayed(events, **options):
    replay = Replay(**options)
    replay.feed(events)
    replay.sweep()
    return replay


def rows(store, review_ids):
    return store.rows("reviews", review_keys(pl.Series(review_ids, dtype=pl.String)))


def row(store, review_id):
    return rows(store, [review_id])[0]


def on_arrival(store, review_id, *fact):
    return stored_arrival_evidence(store.schema, rows(store, [review_id])).get(fact, [None])[0]


def counts(store, entity, name):
    stored = store.counts(np.array([field_key(store.schema.link(entity), name)], np.uint64))[0]
    return dict(zip(COUNTERS, stored.tolist(), strict=True))


def hidden_ap(replay, truth, field="score"):
    hidden = truth[len(truth) // 2 :].filter(~pl.col("reported"))
    scores = rows(replay.store, hidden["review_id"])["verdict"][field]
    return Ranking(hidden["fake"].to_numpy(), scores).average_precision()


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
