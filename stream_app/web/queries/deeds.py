"""What moderators have done, and how much of it still stands."""

import heapq
from dataclasses import dataclass
from typing import Literal

import numpy as np

from shillwatch.models.arrays import Keys
from shillwatch.models.state.rows import LABELS, State
from shillwatch.models.state.trail import TrailEntry, standing_decision
from shillwatch.stream_app.web.queries.cases import Case, case_by_key, case_of_alert
from shillwatch.stream_app.web.queries.history import Step, step_of
from shillwatch.stream_app.web.queries.view import View

Action = Literal["", "fake", "genuine", "none", "trust"]


@dataclass(frozen=True)
class Deed:
    """One act. `case` is None once what it was made on has been erased."""

    entry: TrailEntry
    keys: Keys
    case: Case | None
    standing: int
    undone: TrailEntry | None

    @property
    def id(self) -> str:
        return self.entry.act_id

    @property
    def step(self) -> Step:
        return step_of(self.entry, len(self.keys))


def find_deed(view: View, act: str) -> Deed | None:
    if not (entries := view.ledger.by_act.get(act)):
        return None
    keys = np.fromiter(entries, np.uint64, len(entries))
    entry = min(entries.values(), key=lambda each: each.erased)
    trails = [view.ledger.by_key[key] for key in entries]
    if entry.action == "trust":
        latest, holds = view.subjects.get(keys)["decided"], np.ones(1, bool)
    else:
        rows = view.reviews.get(keys)
        latest = rows["analyst_time"]
        holds = (rows["state"] == State.POSTED) & (rows["analyst"] == LABELS.get(entry.action, 0))
    on_top = [bool(top and top.act_id == act) for top in map(standing_decision, trails, latest)]
    return Deed(
        entry=entry,
        keys=keys,
        case=None if entry.erased and not entry.case else _case(view, entry, keys),
        standing=int((holds & on_top).sum()),
        undone=next((each for trail in trails for each in trail if each.undoes == act), None),
    )


def _case(view: View, entry: TrailEntry, keys: Keys) -> Case | None:
    if entry.action == "trust":
        field = view.schema.fields[view.subjects.get(keys)["field"][0]]
        return case_by_key(view, field.name, int(keys[0]))
    if case := entry.case and case_of_alert(view, entry.case):
        return case
    posted = view.posted(keys)[:1]
    return case_by_key(view, "review", int(view.columns["key"][posted[0]])) if len(posted) else None


def latest_deeds(
    view: View, who: str, action: Action, offset: int, count: int
) -> tuple[list[Deed], int]:
    """Some of those that pass the filters, newest first, and how many pass. An undo is told with
    the act that it took back."""
    entries = (next(iter(each.values())) for each in view.ledger.by_act.values())
    passing = [
        (entry.time, entry.act_id)
        for entry in entries
        if not entry.undoes
        and action in ("", entry.action)
        and (not who or who.casefold() in (entry.actor or "").casefold())
    ]
    deeds = (find_deed(view, act) for _, act in heapq.nlargest(offset + count, passing)[offset:])
    return list(filter(None, deeds)), len(passing)
