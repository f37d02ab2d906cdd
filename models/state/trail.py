"""The audit trail: who labelled, deleted or trusted what, when and why."""

from collections.abc import Iterable
from typing import Any

import msgspec

from shillwatch.models.arrays import Array, Keys
from shillwatch.models.schema.messages import TrailEntry
from shillwatch.models.state.store import Store

_decode = msgspec.json.Decoder(TrailEntry).decode


def trail_entry(event: dict[str, Any], effective_time: float) -> TrailEntry:
    fields = {name: event[name] for name in ("source", "actor", "note", "until")}
    return TrailEntry(effective_time, event["label"] or event["type"], **fields)


def encoded(entries: Iterable[tuple[int, TrailEntry]]) -> list[tuple[int, bytes]]:
    return [(key, msgspec.json.encode(entry)) for key, entry in entries]


def decoded(entries: Iterable[tuple[int, bytes]]) -> list[tuple[int, TrailEntry]]:
    return [(key, _decode(entry)) for key, entry in entries]


def read_trail(store: Store, keys: Keys) -> list[tuple[int, TrailEntry]]:
    """The entries of these reviews or links, oldest first."""
    return sorted(decoded(store.trail(keys)), key=lambda pair: pair[1].time)


def entries_until(store: Store, keys: Keys, until: Array) -> list[tuple[int, bytes]]:
    """The stored entries of these keys that are no later than the key's time."""
    times = dict(zip(keys.tolist(), until.tolist(), strict=True))
    return [(key, entry) for key, entry in store.trail(keys) if _decode(entry).time <= times[key]]
