"""The queue. A page keeps its rows in their order until they are decided, and the next page has the
best of those that no page before it has shown."""

from dataclasses import dataclass
from datetime import date
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response

from shillwatch.models.alerts.current_reasons import with_current_reasons
from shillwatch.models.alerts.subjects import group_reasons
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.schema.fields import PRODUCT
from shillwatch.models.schema.messages import Alert
from shillwatch.models.state.rows import FAKE
from shillwatch.stream_app.web.console.holds import held_by_others, hold
from shillwatch.stream_app.web.console.rendering import case_url, page, redirect, url
from shillwatch.stream_app.web.console.seen import signed_each
from shillwatch.stream_app.web.console.sessions import SESSION_SECONDS, deciding_session
from shillwatch.stream_app.web.parameters import After, Id, start_of
from shillwatch.stream_app.web.queries.alerts import Alerted, AlertFilter, Place, Showing, alerts_at
from shillwatch.stream_app.web.queries.columns import among
from shillwatch.stream_app.web.queries.reviews import stored_reviews
from shillwatch.stream_app.web.queries.view import View
from shillwatch.stream_app.web.site import TheSite
from shillwatch.stream_app.web.walks import Walk

ALERTS_SHOWN = 30
_LARGEST_HAND = 10
Day = date | Literal[""]  # a form sends its empty fields too

router = APIRouter()


@dataclass
class Position:
    """The filters, the pages before this one, and this one's alerts as their keys in hex."""

    status: Showing = "waiting"
    kind: Id = ""
    product: Id = ""
    rule: Id = ""
    since: Day = ""
    until: Day = ""
    after: After = None
    rows: Annotated[str, Query(pattern="^([0-9a-f]{16}){0,60}$")] = ""

    @property
    def wanted(self) -> AlertFilter:
        return AlertFilter(
            status=self.status,
            kind=self.kind or None,
            product=self.product.strip(),
            rule=self.rule,
            since=start_of(self.since) if self.since else None,
            until=start_of(self.until) + DAY if self.until else None,
        )

    @property
    def keys(self) -> list[int]:
        return np.frombuffer(bytes.fromhex(self.rows), ">u8").tolist()

    def address(self, **changed: object) -> str:
        """Of the top of the queue with these filters, unless `changed` says otherwise."""
        status = "" if self.status == "waiting" else self.status
        return url("/", **vars(self) | {"status": status, "after": None, "rows": ""} | changed)


ThePosition = Annotated[Position, Depends()]


@router.get("/")
def queue(request: Request, site: TheSite, at: ThePosition) -> Response:
    session, walk = deciding_session(request), Walk(site.desk, at.after, SESSION_SECONDS)
    held = held_by_others(site.desk, session.name) if session else {}
    with site.reader.view() as view:
        found, keys = Alerted(view, at.wanted), at.keys
        places = found.still_among(keys)
        if keys and not places:  # all are decided
            return redirect(at.address(after=walk.cursor_after(keys)))
        if not keys:
            places = _deal(found, walk, held)
            keys = [place.key for place in places]
        has_more = bool(found.best(1, np.append(walk.shown, np.array(keys, np.uint64))))
        alerts = alerts_at(view, places)
        _count_afresh(view, places, alerts)
        # A group is shown with one of its reviews, which says more than its id.
        examples = [
            place.key if place.kind == "review" else int(view.subject(place.key)["example"][0])
            for place in places
        ]
        rows = with_current_reasons(view.store, view.reviews.get(np.array(examples, np.uint64)))
        reviews = stored_reviews(view.schema, view.store, rows)
        schema, is_empty = view.schema, not view.columns["posted"].any()
    if session:
        shown = [place.key for place in places]
        hand = min(max(len(set(shown) - set(held)) // 2, 1), _LARGEST_HAND)
        held = hold(site.desk, session.name, shown, hand)
    return page(
        request,
        "queue",
        rows=[
            (alert, place.key, reviews.get(example))
            for alert, place, example in zip(alerts, places, examples, strict=True)
        ],
        seen=signed_each(session, schema, rows),
        held=held,
        found=found,
        at=at,
        back=at.address(after=at.after, rows="".join(f"{key:016x}" for key in keys)),
        next_page=at.address(after=walk.cursor_after(keys)) if has_more else None,
        rules=[rule.name for rule in schema.rules if rule.then != "ignore"],
        is_empty=is_empty,
    )


@router.get("/next")
def next_alert(request: Request, site: TheSite, at: ThePosition, past: int = 0) -> Response:
    """The first alert after `past` on a page of the queue that still waits and that no colleague
    has in hand; or else the next page."""
    session, walk = deciding_session(request), Walk(site.desk, at.after, SESSION_SECONDS)
    held = held_by_others(site.desk, session.name) if session else {}
    with site.reader.view() as view:
        found = Alerted(view, at.wanted)
        keys = at.keys or [place.key for place in _deal(found, walk, held)]
        following = keys[keys.index(past) + 1 :] if at.keys and past in keys else keys
        free = [key for key in following if key != past and key not in held]
        if first := alerts_at(view, found.still_among(free)[:1]):
            return redirect(case_url(first[0].kind, first[0].subject))
    return redirect(at.address(after=walk.cursor_after(keys)))


def _deal(found: Alerted, walk: Walk, held: dict[int, str]) -> list[Place]:
    """The best that are free, and then those of the best that colleagues have in hand."""
    best = found.best(ALERTS_SHOWN + len(held), walk.shown)
    free = [place for place in best if place.key not in held][:ALERTS_SHOWN]
    return free + [place for place in best[:ALERTS_SHOWN] if place.key in held]


def _count_afresh(view: View, places: list[Place], alerts: list[Alert]) -> None:
    """A group's alert has the counts of its last revision. The page gives today's."""
    columns = view.columns
    for kind in {place.kind for place in places} - {"review", PRODUCT.name}:
        by_key = {p.key: alert for p, alert in zip(places, alerts, strict=True) if p.kind == kind}
        reviews = np.flatnonzero(among(view.keys_of(kind), np.array(list(by_key), np.uint64)))
        groups = Groups(view.keys_of(kind)[reviews])
        reported = groups.totals(columns["label"][reviews] == FAKE)
        flagged = groups.totals(columns["flagged"][reviews]) - reported
        for key, *counts in zip(groups.keys.tolist(), groups.sizes, reported, flagged, strict=True):
            by_key[key].reasons = group_reasons(*map(int, counts))
