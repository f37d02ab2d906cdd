"""Open alerts of every kind, by falling score, and filtered."""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from shillwatch.models.alerts.campaign_details import add_campaign_details
from shillwatch.models.alerts.outgoing import alert_id, review_alerts_of
from shillwatch.models.alerts.subjects import are_of_link, subject_alerts
from shillwatch.models.arrays import Array, Keys
from shillwatch.models.graph.clock import last_time
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.schema.fields import PRODUCT
from shillwatch.models.schema.ids import field_key
from shillwatch.models.schema.messages import Alert, AlertKind
from shillwatch.models.state.rows import Hit, Kind, is_open
from shillwatch.models.state.store import Notices
from shillwatch.stream_app.web.queries.columns import among, highest
from shillwatch.stream_app.web.queries.view import View
from shillwatch.stream_app.web.refusal import Refusal

_SURGE_WAITS = 7 * DAY
# `waiting` alerts are the open ones that still need a person.
Showing = Literal["open", "waiting"]


@dataclass(frozen=True)
class AlertFilter:
    """A link's value or a campaign passes if any of its reviews does."""

    status: Showing = "open"
    kind: AlertKind | None = None
    product: str | None = None
    rule: str | None = None
    since: float | None = None  # when the review was written
    until: float | None = None


class Place(NamedTuple):
    """An alert's place in the order, and its row in the table of its kind."""

    score: float
    key: int
    kind: AlertKind
    position: int


class Alerted:
    """The alerts that pass a filter."""

    def __init__(self, view: View, wanted: AlertFilter) -> None:
        if wanted.kind not in (None, *view.alert_kinds):
            raise Refusal(400, f"`kind` must be one of {', '.join(view.alert_kinds)}", "kind")
        reviews = _passing_reviews(view, wanted)
        found = {kind: _candidates(view, kind, wanted, reviews) for kind in view.alert_kinds}
        # Of every kind, whichever was asked for.
        self.counts = {kind: len(positions) for kind, (positions, _, _) in found.items()}
        self._found = {kind: each for kind, each in found.items() if wanted.kind in (None, kind)}
        self.total = sum(self.counts[kind] for kind in self._found)

    def best(self, count: int, without: Keys) -> list[Place]:
        places = []
        for kind, (_, scores, keys) in self._found.items():
            rest = np.flatnonzero(~among(keys, without))
            places += self._places(kind, rest[highest(scores[rest], keys[rest], count)])
        return sorted(places, reverse=True)[:count]

    def still_among(self, keys: list[int]) -> list[Place]:
        """In the order of the keys."""
        wanted = np.array(keys, np.uint64)
        places = {
            place.key: place
            for kind, (_, _, own) in self._found.items()
            for place in self._places(kind, np.flatnonzero(among(own, wanted)))
        }
        return [places[key] for key in keys if key in places]

    def _places(self, kind: AlertKind, chosen: Array) -> list[Place]:
        columns = (column[chosen].tolist() for column in self._found[kind])
        return [Place(score, key, kind, at) for at, score, key in zip(*columns, strict=True)]


def _passing_reviews(view: View, wanted: AlertFilter) -> Array | None:
    """Their positions, or None if every review passes."""
    columns, tests = view.columns, []
    if wanted.status == "waiting":
        tests += [columns["undecided"], columns["suspect"]]
    if wanted.product:
        key = field_key(PRODUCT, wanted.product)
        tests.append((columns["product"] == np.uint64(key)) & bool(key))
    if wanted.rule:
        rules = {rule.name: rule.column for rule in view.schema.rules}
        if wanted.rule not in rules:
            raise Refusal(400, "No rule of this name is declared", "rule")
        tests.append(columns[rules[wanted.rule]] == Hit.YES)
    if wanted.since is not None or wanted.until is not None:
        tests.append(~columns["undated"])
    if wanted.since is not None:
        tests.append(columns["time"] >= wanted.since)
    if wanted.until is not None:
        tests.append(columns["time"] < wanted.until)
    return np.flatnonzero(np.logical_and.reduce(tests)) if tests else None


def _candidates(
    view: View, kind: AlertKind, wanted: AlertFilter, reviews: Array | None
) -> tuple[Array, Array, Keys]:
    columns = view.columns
    if kind == "review":
        alerted = columns["alerted"]
        positions = np.flatnonzero(alerted) if reviews is None else reviews[alerted[reviews]]
        return positions, columns["score"][positions], columns["key"][positions]
    subjects = view.subjects.all
    link = view.schema.link(kind)
    of_kind = (
        are_of_link(view.schema, subjects, link) if link else subjects["kind"] == Kind.CAMPAIGN
    )
    positions = np.flatnonzero(is_open(subjects["verdict"]) & of_kind)
    if link == PRODUCT and len(positions) and wanted.status == "waiting":
        # A surge has no suspects to decide on, so it waits for as long as it is news.
        lately = last_time(columns["time"][columns["posted"]]) - _SURGE_WAITS
        positions = positions[subjects["surge"]["end"][positions] >= lately]
        reviews = _passing_reviews(view, replace(wanted, status="open"))
    if reviews is not None:
        keys, theirs = subjects["key"][positions], view.keys_of(kind)[reviews]
        positions = positions[among(keys, theirs[among(theirs, keys)])]
    return positions, subjects["verdict"]["score"][positions], subjects["key"][positions]


def alerts_at(view: View, places: list[Place]) -> list[Alert]:
    """The alerts as the topic carries them, except for the details of campaigns."""
    positions = np.array([place.position for place in places], np.int64)
    on_review = np.array([place.kind == "review" for place in places], bool)
    rows = view.rows(positions[on_review])
    ids = view.store.content(rows["key"].copy())["review_id"]
    alerts = review_alerts_of(Notices(view.schema, rows, ids))
    alerts += subject_alerts(view.store, view.subjects.all.take(positions[~on_review]))
    by_id = {alert.alert_id: alert for alert in alerts}
    return [by_id[alert_id(place.kind, place.key)] for place in places]


def describe_campaign_alerts(view: View, places: list[Place], alerts: list[Alert]) -> None:
    keys = np.array([place.key for place in places if place.kind == "campaign"], np.uint64)
    members = np.flatnonzero(among(view.columns["campaign"], keys))
    add_campaign_details(view.store, alerts, view.rows(members))
