"""A decision, a trust or an undo: checked against the store, and applied in the same commit.

Each becomes ordinary events. The commit holds only if the rows are still those that were checked.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

from shillwatch.models.alerts.outgoing import alert_id
from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.arrival.transitions import content_version
from shillwatch.models.decisions.sight import AS_SHOWN, shown_reviews
from shillwatch.models.detector import Detector
from shillwatch.models.schema.events import Event, Label, Trust
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.schema.messages import DecisionRecord
from shillwatch.models.state.rows import are_stored, copy_rows
from shillwatch.models.state.store import Changes, Store, TableName, until_committed
from shillwatch.models.state.trail import TrailEntry, read_trail, standing_decision

Choice = Literal["fake", "genuine", "none"]
Cause = Literal["removed", "edited", "decided", "undone", "replaced"]
_TICK = 1e-3


class Stale(Exception):
    """The act no longer fits what is stored. `by` is whoever decided meanwhile."""

    def __init__(self, cause: Cause, count: int = 1, by: str | None = None) -> None:
        super().__init__(cause, count, by)
        self.cause, self.count, self.by = cause, count, by


class Plan(NamedTuple):
    events: list[Event]
    table: TableName
    checked: Rows


@dataclass(frozen=True, kw_only=True)
class Act(ABC):
    id: str  # the same when it is sent again
    actor: str
    note: str | None
    time: float
    keys: Keys  # of reviews, or of one value of a link

    @abstractmethod
    def plan(self, store: Store) -> Plan:
        """Raises Stale."""

    def _signed(self, *earlier: Array) -> dict[str, Any]:
        """The latest event wins, and one that we replace may come from a clock that is ahead."""
        time = max(self.time, *(float(times.max()) + _TICK for times in earlier))
        return {"time": time, "actor": self.actor, "note": self.note}


@dataclass(frozen=True, kw_only=True)
class Deciding(Act):
    label: Choice
    case: str  # the alert id of what the page showed
    sight: Rows
    audit: bool = False

    def plan(self, store: Store) -> Plan:
        rows, content = store.rows("reviews", self.keys), store.content(self.keys)
        if (gone := ~are_stored(rows, content["review_id"])).any():
            raise Stale("removed", int(gone.sum()))
        if (edited := content_version(store.schema, rows) != self.sight["content"]).any():
            raise Stale("edited", int(edited.sum()))
        if (decided := rows["analyst_time"] != self.sight["analyst_time"]).any():
            raise Stale("decided", int(decided.sum()), _last_actor(store, self.keys[decided]))
        shown = copy_rows(rows)
        for name in AS_SHOWN:
            shown[name] = self.sight[name]
        signature = self._signed(rows["analyst_time"], rows["rewritten"])
        labels: list[Event] = [
            Label(
                review_id=review_id,
                label=self.label,
                source="analyst",
                audit=self.audit or was_drawn,  # a correction keeps the draw
                decision_record=DecisionRecord(
                    act=self.id, case=self.case, stamp=stamp, evidence=evidence
                ),
                **signature,
            )
            for review_id, was_drawn, stamp, evidence in zip(
                content["review_id"],
                rows["audited"].tolist(),
                rows["stamp"].tolist(),
                shown_reviews(store.schema, shown, content),
                strict=True,
            )
        ]
        return Plan(labels, "reviews", rows)


@dataclass(frozen=True, kw_only=True)
class UndoingDecision(Act):
    """Where a colleague has decided since, that decision is stated again and so stays."""

    undone: str

    def plan(self, store: Store) -> Plan:
        rows, ids = store.rows("reviews", self.keys), store.content(self.keys)["review_id"]
        kept = are_stored(rows, ids)
        if not kept.any():
            raise Stale("removed", len(rows))
        rows, ids = rows.compress(kept), ids.filter(kept)
        before = _without(store, self.undone, rows["key"].copy(), rows["analyst_time"])
        signature = self._signed(rows["analyst_time"], rows["rewritten"])
        labels: list[Event] = [
            Label(
                review_id=review_id,
                label=_label_now(entry, row),
                source="analyst",
                audit=bool(entry and entry.audit),
                decision_record=DecisionRecord(
                    act=self.id, undoes=self.undone, stamp=int(row["stamp"])
                ),
                **signature,
            )
            for review_id, entry, row in zip(ids, before, rows, strict=True)
        ]
        return Plan(labels, "reviews", rows)


@dataclass(frozen=True, kw_only=True)
class _OnLink(Act):
    kind: str
    value: str

    def _plan(self, subject: Rows, until: float | None, record: DecisionRecord) -> Plan:
        signature = self._signed(subject["decided"])
        event = Trust(
            kind=self.kind, id=self.value, until=until, decision_record=record, **signature
        )
        return Plan([event], "subjects", subject)


@dataclass(frozen=True, kw_only=True)
class Trusting(_OnLink):
    until: float  # 0 ends the trust
    last_trusted: float  # as the page had it

    def plan(self, store: Store) -> Plan:
        subject = store.rows("subjects", self.keys)
        if subject["decided"][0] != self.last_trusted:
            raise Stale("decided", by=_last_actor(store, self.keys))
        record = DecisionRecord(act=self.id, case=alert_id(self.kind, int(self.keys[0])))
        return self._plan(subject, self.until, record)


@dataclass(frozen=True, kw_only=True)
class UndoingTrust(_OnLink):
    undone: str

    def plan(self, store: Store) -> Plan:
        subject = store.rows("subjects", self.keys)
        (before,) = _without(store, self.undone, self.keys, subject["decided"])
        record = DecisionRecord(act=self.id, undoes=self.undone)
        return self._plan(subject, before.until if before else 0, record)


def perform(store: Store, detector: Detector, act: Act) -> bool:
    """False if it had been performed already. Raises Stale, and then nothing has changed."""
    try:
        until_committed(store, partial(_checked_changes, store, detector, act))
    except Stale:
        if any(entry.act == act.id for _, entry in read_trail(store, act.keys)):
            return False
        raise
    return True


def _checked_changes(store: Store, detector: Detector, act: Act) -> Changes:
    """The detector reads the rows again, and must find those that the plan has checked."""
    while True:
        plan = act.plan(store)
        changes = detector.propose(event_frame(store.schema, plan.events, None))
        changes.events, checked = plan.events, _versions(plan.checked, 0)
        if _versions(changes.rows.get(plan.table, plan.checked[:0]), -1) == checked:
            return changes
        if _versions(store.rows(plan.table, plan.checked["key"]), 0) == checked:
            raise Stale("removed")  # nobody came between, and still the events have no effect


def _versions(rows: Rows, shift: int) -> dict[int, int]:
    return {key: version + shift for key, version in rows[["key", "version"]].tolist()}


def _last_actor(store: Store, keys: Keys) -> str | None:
    decisions = [entry for _, entry in read_trail(store, keys) if entry.is_decision]
    return decisions[-1].actor if decisions else None


def _without(store: Store, act: str, keys: Keys, latest: Array) -> list[TrailEntry | None]:
    """The decision that stands on each key once an act is left out. It must stand on one now."""
    trails: dict[int, list[TrailEntry]] = {key: [] for key in keys.tolist()}
    for key, entry in read_trail(store, keys):
        trails[key].append(entry)
        if entry.undoes == act:
            raise Stale("undone", by=entry.actor)
    standing = list(map(standing_decision, trails.values(), latest))
    if not any(entry and entry.act_id == act for entry in standing):
        raise Stale("replaced", by=next((entry.actor for entry in standing if entry), None))
    others = ([entry for entry in trail if entry.act_id != act] for trail in trails.values())
    return list(map(standing_decision, others, latest))


def _label_now(entry: TrailEntry | None, row: Any) -> Choice:
    """An approval does not come back for content that it has not covered."""
    if entry and entry.action == "genuine":
        is_outdated = entry.time < row["rewritten"] or entry.stamp not in (0, row["stamp"])
        return "none" if is_outdated else "genuine"
    return "fake" if entry and entry.action == "fake" else "none"
