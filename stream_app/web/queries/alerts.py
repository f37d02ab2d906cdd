"""Open alerts of every kind, by falling score, filtered and in pages."""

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
from shillwatch.models.state.rows import Kind, is_open
from shillwatch.models.state.store import Notices
from shillwatch.stream_app.web.queries.columns import among, highest
from shillwatch.stream_app.web.queries.view import View

_SURGE_WAITS = 7 * DAY
CURSOR_PATTERN = "^[0-9a-f]{24}$"
# `waiting` alerts are the open ones that still need a person.
Showing = Literal["open", "waiting"]


@dataclass(frozen=True)
class AlertFilter:
    """A link's value or a campaign passes if any of its reviews does."""

    status: Showing = "open"
    kind: AlertKind | None = None
    product: str | None = None
    since: float | None = None  # when the review was written
    until: float | None = None


class Place(NamedTuple):
    """An alert's place in the order, and its row in the table of its kind."""

    score: float
    key: int
    kind: AlertKind
    position: int

    @property
    def cursor(self) -> str:
        return f"{int(np.float32(self.score).view(np.uint32)):08x}{self.key:016x}"


class AlertPage(NamedTuple):
    places: list[Place]
    counts: dict[AlertKind, int]  # on all pages, whichever kind was asked for
    next: str | None


def find_alerts(view: View, wanted: AlertFilter, after: str | None, limit: int) -> AlertPage:
    """Pages follow a cursor, so deciding on one page makes the next skip nothing."""
    reviews, counts = _passing_reviews(view, wanted), {}
    places: list[Place] = []
    for kind in view.alert_kinds:
        positions, scores, keys = _candidates(view, kind, wanted, reviews)
        counts[kind] = len(positions)
        if wanted.kind in (None, kind):
            first = _first(scores, keys, after, limit + 1)
            columns = (column[first].tolist() for column in (scores, keys, positions))
            places += [Place(score, key, kind, at) for score, key, at in zip(*columns, strict=True)]
    places.sort(reverse=True)
    more = len(places) > limit
    return AlertPage(places[:limit], counts, places[limit - 1].cursor if more else None)


def _passing_reviews(view: View, wanted: AlertFilter) -> Array | None:
    """Their positions, or None if every review passes."""
    columns, tests = view.columns, []
    if wanted.status == "waiting":
        tests += [columns["undecided"], columns["suspect"]]
    if wanted.product:
        key = field_key(PRODUCT, wanted.product)
        tests.append((columns["product"] == np.uint64(key)) & bool(key))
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


def _first(scores: Array, keys: Keys, after: str | None, count: int) -> Array:
    rest = np.arange(len(keys))
    if after:
        score, key = np.uint32(int(after[:8], 16)).view(np.float32), np.uint64(int(after[8:], 16))
        rest = np.flatnonzero((scores < score) | ((scores == score) & (keys < key)))
    return rest[highest(scores[rest], keys[rest], count)]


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
