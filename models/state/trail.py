"""The audit trail: who labelled, deleted or trusted what, when, why and on what evidence."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import asdict, replace
from xxhash import xxh3_64_hexdigest

from shillwatch.models.arrays import Array, Keys
from shillwatch.models.schema.frames import RECORD
from shillwatch.models.schema.messages import DecisionRecord, ShownReview
from shillwatch.models.state.rows import FAKE, LABELS, leniency
from shillwatch.models.state.store import Store

ERASED_NOTE = "[erased]"
_ENTRY_START = b'{"time":'  # a campaign's key holds its former members too: campaign_history.py

Stored = list[tuple[int, bytes]]


class TrailEntry(msgspec.Struct, omit_defaults=True, gc=False):
    """One event on a review or a link, with the fields of its DecisionRecord."""

    time: float
    action: Literal["fake", "genuine", "none", "trust", "delete"]
    source: str | None = None
    actor: str | None = None
    note: str | None = None
    until: float | None = None
    audit: bool = False
    act: str | None = None
    case: str | None = None
    undoes: str | None = None
    stamp: int = 0
    evidence: ShownReview | None = None
    erased: bool = False

    @property
    def is_decision(self) -> bool:
        return self.source == "analyst" or self.action == "trust"

    @property
    def act_id(self) -> str:
        """Without a record, what one person did at one time is one act."""
        alike = self.time, self.action, self.source, self.actor, self.until
        return self.act or xxh3_64_hexdigest(msgspec.json.encode(alike))

    def without_the_review(self) -> "TrailEntry":
        figures = self.evidence and replace(self.evidence, text=None, rating=None, reasons=[])
        return replace(self, evidence=figures)

    def without_the_person(self) -> "TrailEntry":
        """That the decision was made, by whom, and at what score."""
        return replace(
            self.without_the_review(),
            note=self.note and ERASED_NOTE,
            case=self.case if self.case and self.case.startswith("campaign-") else None,
            stamp=0,
            erased=True,
        )


Entries = list[tuple[int, TrailEntry]]
_decode = msgspec.json.Decoder(TrailEntry).decode
decode_record = msgspec.json.Decoder(DecisionRecord).decode


def trail_entry(event: dict[str, Any], effective_time: float) -> TrailEntry:
    fields = {name: event[name] for name in ("source", "actor", "note", "until")}
    if event[RECORD]:
        fields |= asdict(decode_record(event[RECORD]))
    action = event["label"] or event["type"]
    return TrailEntry(effective_time, action, audit=bool(event["audit"]), **fields)


def encoded(entries: Iterable[tuple[int, TrailEntry]]) -> Stored:
    return [(key, msgspec.json.encode(entry)) for key, entry in entries]


def decoded(entries: Stored) -> Entries:
    return [(key, _decode(entry)) for key, entry in entries]


def only_entries(stored: Stored) -> Stored:
    return [(key, entry) for key, entry in stored if entry.startswith(_ENTRY_START)]


def read_trail(store: Store, keys: Keys) -> Entries:
    """The entries of these reviews or links, oldest first."""
    return _distinct(decoded(only_entries(store.trail(keys))))


def whole_trail(store: Store) -> Entries:
    return _distinct(decoded(store.trail_containing(_ENTRY_START)))


def _distinct(entries: Entries) -> Entries:
    """An event that was sent again may have come with later evidence. The first is kept."""

    def order(pair: tuple[int, TrailEntry]) -> tuple[float, float]:
        entry = pair[1]
        return entry.time, entry.evidence.revision if entry.evidence else float("inf")

    first: dict[object, tuple[int, TrailEntry]] = {}
    for key, entry in sorted(entries, key=order):
        first.setdefault((key, entry.act_id, entry.note), (key, entry))
    return list(first.values())


def entries_until(store: Store, keys: Keys, until: Array) -> Stored:
    """The stored entries of these keys that are no later than the key's time."""
    times = dict(zip(keys.tolist(), until.tolist(), strict=True))
    return [(key, entry) for key, entry in store.trail(keys) if _decode(entry).time <= times[key]]


def left_by_erasure(entries: Entries) -> Entries:
    return [(key, entry.without_the_person()) for key, entry in entries if entry.is_decision]


def standing_decision(entries: Sequence[TrailEntry], latest: float) -> TrailEntry | None:
    """Of one review or link, the last decision that has not been undone.

    `latest` is its row's time of the last one. An entry beyond that is a replay's, dated ahead.
    """
    undone = {entry.undoes for entry in entries}
    candidates = [
        entry
        for entry in entries
        if entry.is_decision and not (entry.undoes or entry.erased or entry.act_id in undone)
    ]

    def rank(entry: TrailEntry) -> tuple[float, int]:
        return entry.time if entry.time <= latest else 0, leniency(LABELS.get(entry.action, FAKE))

    return max(candidates, key=rank, default=None)
