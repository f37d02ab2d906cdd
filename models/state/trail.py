"""The audit trail: who labelled, deleted or trusted what, when and why."""

from typing import Any

import msgspec
import numpy as np

from shillwatch.models.arrival.batch import Batch
from shillwatch.models.schema.messages import TrailEntry
from shillwatch.models.state.rows import Array, Keys
from shillwatch.models.state.store import Store


def trail_entry(event: dict[str, Any]) -> bytes:
    fields = {name: event[name] for name in ("source", "actor", "note", "until")}
    return msgspec.json.encode(TrailEntry(event["time"], event["label"] or event["type"], **fields))


def review_trail(batch: Batch, kept: Array) -> list[tuple[int, bytes]]:
    """Entries for what people did. A filter's plain report is in the review's row already."""
    if batch.is_review.all():
        return []
    signed = (batch.events["actor"].is_not_null() | batch.events["note"].is_not_null()).to_numpy()
    rows = np.flatnonzero(kept & ~batch.is_review & (batch.by_analyst | batch.is_delete | signed))
    events = batch.events[rows].iter_rows(named=True) if len(rows) else ()
    return list(zip(batch.key[rows].tolist(), map(trail_entry, events), strict=True))


def read_trail(store: Store, keys: Keys) -> list[tuple[int, TrailEntry]]:
    """The entries of these reviews, users or IPs, oldest first."""
    entries = [(key, msgspec.json.decode(raw, type=TrailEntry)) for key, raw in store.trail(keys)]
    return sorted(entries, key=lambda pair: pair[1].time)
