"""The audit trail: who labelled, deleted or trusted what, when and why."""

from typing import Any

import msgspec

from shillwatch.models.arrays import Keys
from shillwatch.models.schema.messages import TrailEntry
from shillwatch.models.state.store import Store


def trail_entry(event: dict[str, Any]) -> bytes:
    fields = {name: event[name] for name in ("source", "actor", "note", "until")}
    return msgspec.json.encode(TrailEntry(event["time"], event["label"] or event["type"], **fields))


def read_trail(store: Store, keys: Keys) -> list[tuple[int, TrailEntry]]:
    """The entries of these reviews or links, oldest first."""
    entries = [(key, msgspec.json.decode(raw, type=TrailEntry)) for key, raw in store.trail(keys)]
    return sorted(entries, key=lambda pair: pair[1].time)
