"""The pages of the top bar: the queue, the audit, recent decisions, the overview and search."""

import time
from datetime import date
from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from shillwatch.models.graph.nodes import DAY
from shillwatch.models.learning.diagnosis import blind_spot_lines, data_cautions
from shillwatch.stream_app.web.console import figures
from shillwatch.stream_app.web.console.rendering import case_url, page, redirect
from shillwatch.stream_app.web.parameters import After, Id, check_alert_kind, start_of
from shillwatch.stream_app.web.queries import traffic
from shillwatch.stream_app.web.queries.alerts import AlertFilter, Showing, alerts_at, find_alerts
from shillwatch.stream_app.web.queries.audit import estimates, next_draw
from shillwatch.stream_app.web.queries.cases import groups_of, search
from shillwatch.stream_app.web.queries.history import recent_deeds
from shillwatch.stream_app.web.queries.reviews import stored_reviews
from shillwatch.stream_app.web.site import TheSite

_ALERTS_SHOWN = 30
_DEEDS_SHOWN = 100
Day = date | Literal[""]  # a form sends its empty fields too

router = APIRouter()


@router.get("/")
def queue(
    request: Request,
    site: TheSite,
    status: Showing = "waiting",
    kind: Id = "",
    product: Id = "",
    since: Day = "",
    until: Day = "",
    after: After = None,
) -> Response:
    start, end = start_of(since) if since else None, start_of(until) + DAY if until else None
    wanted = AlertFilter(status, kind or None, product.strip(), start, end)
    with site.reader.view() as view:
        check_alert_kind(view, wanted.kind)
        found = find_alerts(view, wanted, after, _ALERTS_SHOWN)
        alerts = alerts_at(view, found.places)
        # A group is shown with one of its reviews, which says more than its id.
        keys = [
            place.key
            if place.kind == "review"
            else int(view.subjects.all["example"][place.position])
            for place in found.places
        ]
        rows = view.reviews.get(np.array(keys, np.uint64))
        examples = stored_reviews(view.schema, view.store, rows)
        is_empty = not view.columns["posted"].any()
    return page(
        request,
        "queue",
        rows=[(alert, key, examples.get(key)) for alert, key in zip(alerts, keys, strict=True)],
        found=found,
        kind=kind,
        filters={"status": status, "product": product, "since": since, "until": until},
        after=after,
        is_empty=is_empty,
    )


@router.get("/search")
def search_page(request: Request, site: TheSite, q: Id = "") -> Response:
    with site.reader.view() as view:
        found = [(case.kind, case.id, len(case.members)) for case in search(view, q)]
    if len(found) == 1:
        return redirect(case_url(*found[0][:2]))
    return page(request, "search", 200 if found else 404, q=q, found=found)


@router.get("/audit")
def audit(request: Request, site: TheSite) -> Response:
    with site.reader.view() as view:
        case, model = next_draw(view), view.models.current()
        return page(
            request,
            "audit",
            case=case,
            review=case and case.review(),
            groups=groups_of(case) if case else [],
            estimates=estimates(view),
            scorer=model.sweep.review if model.sweep else model.arrival,
        )


@router.get("/decisions")
def decisions(request: Request, site: TheSite) -> Response:
    with site.reader.view() as view:
        return page(request, "decisions", deeds=recent_deeds(view, time.time(), _DEEDS_SHOWN))


@router.get("/overview")
def overview(
    request: Request, site: TheSite, days: Annotated[int, Query(ge=0, le=36_500)] = 30
) -> Response:
    with site.reader.view() as view:
        period, model = traffic.overview(view, time.time(), days), view.models.current()
        blind_spots, cautions = (
            each(view.schema, model) for each in (blind_spot_lines, data_cautions)
        )
    board = site.live.board if site.live else None
    sweep = board.last_sweep() if board else None
    return page(
        request,
        "overview",
        days=days,
        period=period,
        model=model,
        blind_spots=blind_spots,
        cautions=cautions,
        timeline=period and figures.timeline_chart(period.timeline, figures.WIDE),
        by_stars=period and figures.stars_chart(period),
        workers=board.workers() if board else [],
        sweep_age=board.now() - sweep.time if board and sweep else None,
    )
