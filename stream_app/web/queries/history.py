"""What happened to a review or a case."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.schema.messages import ShownReview
from shillwatch.models.sentences import counted, minute
from shillwatch.models.state.rows import FAKE
from shillwatch.models.state.store import Store
from shillwatch.models.state.trail import TrailEntry, read_trail
from shillwatch.replay.report.formats import date
from shillwatch.stream_app.web.queries.cases import Case

_ACTIONS = {
    "fake": "Marked fake",
    "genuine": "Marked genuine",
    "none": "Decision withdrawn",
    "delete": "Taken down",
}
_BY_FILTER = {"fake": "Reported", "genuine": "Cleared", "none": "Label withdrawn"}


@dataclass(frozen=True)
class Step:
    time: float | None  # None where it is made up or not known
    what: str
    score: float | None = None
    calibrated: bool = True
    actor: str | None = None
    note: str | None = None
    act: str | None = None
    evidence: ShownReview | None = None


def end_of_trust(until: float) -> str:
    """
    >>> end_of_trust(86_400), end_of_trust(90_000)
    ('the end of 1970-01-01', '1970-01-02 01:00')
    """
    if until % DAY:
        return minute(until)
    return f"the end of {date(until - 1)}"


def step_of(entry: TrailEntry, reviews: int = 1) -> Step:
    if entry.undoes:
        what = "Trust undone" if entry.action == "trust" else "Decision undone"
    elif entry.action != "trust":
        by_filter = entry.source != "analyst" and entry.action in _BY_FILTER
        what = f"{_BY_FILTER[entry.action]} by the filter" if by_filter else _ACTIONS[entry.action]
        what += " in the audit" * entry.audit
    elif entry.until is None:
        what = "Trusted for good"
    else:
        what = f"Trusted until {end_of_trust(entry.until)}" if entry.until else "Trust withdrawn"
    return Step(
        time=entry.time,
        what=f"{what}: {counted(reviews, 'review')}" if reviews > 1 else what,
        actor=entry.actor,
        note=entry.note,
        act=(entry.undoes or entry.act_id) if entry.is_decision else None,
        evidence=entry.evidence,
    )


def review_history(store: Store, rows: Rows) -> list[Step]:
    """The store keeps the first and the latest score. The scores topic has those between."""
    row, verdict = rows[0], rows[0]["verdict"]

    def dated(column: str) -> float | None:
        return None if row["undated"] else float(row[column])

    trail = [entry for _, entry in read_trail(store, rows["key"].copy()) if not entry.erased]
    steps = [(entry.time, step_of(entry)) for entry in trail]
    if row["rewritten"]:
        steps.append((row["rewritten"], Step(dated("rewritten"), "Edited")))
    if row["filter"] and all(entry.time != row["filter_time"] for entry in trail):
        what = _BY_FILTER["fake" if row["filter"] == FAKE else "genuine"]
        steps.append((row["filter_time"], Step(dated("filter_time"), f"{what} by the filter")))
    history = [Step(dated("time"), "Scored on arrival", float(verdict["arrival_score"]))]
    history += [step for _, step in sorted(steps, key=lambda pair: pair[0])]
    if verdict["model_score"] != verdict["arrival_score"]:
        # A sweep goes by the time of the newest reviews, which is not when it ran.
        what = f"Last rescored by model {verdict['model_version']}"
        history.append(Step(None, what, float(verdict["model_score"]), bool(verdict["calibrated"])))
    return history


def acts_on(case: Case, former: Array) -> list[tuple[TrailEntry, int]]:
    """Each act on a group or on its reviews, oldest first, with how many of them it covers.

    `former` are the reviews that have left it.
    """
    view, reviews = case.view, np.append(case.members, former)
    keys = view.columns["key"][reviews[view.columns["analyst_time"][reviews] > 0]].tolist()
    acts: dict[str, TrailEntry] = {}
    sizes: Counter[str] = Counter()
    for key in (case.key, *keys):
        for entry in view.ledger.by_key.get(key, ()):
            if not entry.erased:
                acts[entry.act_id] = entry
                sizes[entry.act_id] += key != case.key
    return sorted(((acts[act], sizes[act]) for act in acts), key=lambda pair: pair[0].time)
