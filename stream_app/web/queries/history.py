"""What happened to a review, and what analysts have done lately."""

from dataclasses import dataclass

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.schema.messages import TrailEntry
from shillwatch.models.sentences import counted
from shillwatch.models.state.rows import FAKE, Kind
from shillwatch.models.state.store import Store
from shillwatch.models.state.trail import read_trail
from shillwatch.replay.report.formats import date
from shillwatch.stream_app.web.queries.cases import Case, case_by_key
from shillwatch.stream_app.web.queries.columns import highest
from shillwatch.stream_app.web.queries.view import View

_ACTIONS = {
    "fake": "Marked fake",
    "genuine": "Marked genuine",
    "none": "Decision withdrawn",
    "delete": "Taken down",
}
_BY_FILTER = {"fake": "Reported", "genuine": "Cleared", "none": "Label withdrawn"}
_REVIEWS_TRACED = 2_000


@dataclass(frozen=True)
class Step:
    time: float
    what: str
    score: float | None = None
    actor: str | None = None
    note: str | None = None


@dataclass(frozen=True)
class Deed:
    """A decision or a trust that still stands. `case` is the first of `reviews` for a decision."""

    step: Step
    case: Case
    reviews: int


def step_of(entry: TrailEntry, reviews: int = 1) -> Step:
    if entry.action != "trust":
        by_filter = entry.source == "filter" and entry.action in _BY_FILTER
        what = f"{_BY_FILTER[entry.action]} by the filter" if by_filter else _ACTIONS[entry.action]
    elif entry.until is None:
        what = "Trusted for good"
    else:
        what = f"Trusted until {date(entry.until - 1)}" if entry.until else "Trust withdrawn"
    if reviews > 1:
        what += f": {counted(reviews, 'review')}"
    return Step(entry.time, what, None, entry.actor, entry.note)


def review_history(store: Store, rows: Rows) -> list[Step]:
    """The store keeps the first and the latest score. The scores topic has those between."""
    row, verdict = rows[0], rows[0]["verdict"]
    trail = [entry for _, entry in read_trail(store, rows["key"].copy())]
    steps = list(map(step_of, trail))
    if row["edited"] > row["time"]:
        steps.append(Step(float(row["edited"]), "Edited, or sent again"))
    if row["filter"] and all(entry.time != row["filter_time"] for entry in trail):
        label = "fake" if row["filter"] == FAKE else "genuine"
        steps.append(Step(float(row["filter_time"]), f"{_BY_FILTER[label]} by the filter"))
    if verdict["model_score"] != verdict["arrival_score"]:
        what = f"Rescored by model {verdict['model_version']}"
        steps.append(Step(float(verdict["time"]), what, float(verdict["model_score"])))
    arrival = Step(float(row["time"]), "Scored on arrival", float(verdict["arrival_score"]))
    return [arrival, *sorted(steps, key=lambda step: step.time)]


def case_history(case: Case, count: int) -> list[Step]:
    """The latest steps of a group's trail, oldest first. One decision on many reviews is one."""
    keys, times = case.column("key"), case.column("analyst_time")
    keys, times = keys[times > 0], times[times > 0]
    traced = np.append(keys[highest(times, keys, _REVIEWS_TRACED)], np.uint64(case.key))
    sizes: dict[TrailEntry, int] = {}
    for _, entry in read_trail(case.view.store, traced):
        sizes[entry] = sizes.get(entry, 0) + 1
    return [
        step_of(entry, max(size, int((times == entry.time).sum()) * (entry.source == "analyst")))
        for entry, size in list(sizes.items())[-count:]
    ]


def decided_at(view: View, time: float) -> Array:
    """The reviews of one decision. Its labels share a time, which is how undo finds them."""
    columns = view.columns
    return np.flatnonzero((columns["analyst_time"] == time) & (columns["analyst"] != 0))


def recent_deeds(view: View, now: float, count: int) -> list[Deed]:
    columns, subjects = view.columns, view.subjects.all
    decided = np.flatnonzero((columns["analyst"] != 0) & columns["posted"])
    times, first, sizes = np.unique(
        columns["analyst_time"][decided], return_index=True, return_counts=True
    )
    found = [
        (time, case_by_key(view, "review", int(columns["key"][position])), size)
        for time, position, size in zip(
            times[-count:], decided[first][-count:], sizes[-count:].tolist(), strict=True
        )
    ]
    trusts = subjects.compress((subjects["until"] > now) & (subjects["kind"] == Kind.LINK))
    for row in trusts.take(highest(trusts["decided"], trusts["key"], count)):
        case = case_by_key(view, view.schema.fields[row["field"]].name, int(row["key"]))
        found.append((row["decided"], case, 1))
    keys = np.array([case.key for _, case, _ in found if case], np.uint64)
    entries = {(key, entry.time): entry for key, entry in read_trail(view.store, keys)}
    deeds = [
        Deed(step_of(entries[case.key, time], size), case, size)
        for time, case, size in found
        if case and (case.key, time) in entries
    ]
    return sorted(deeds, key=lambda deed: -deed.step.time)[:count]
