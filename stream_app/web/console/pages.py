"""The decisions that have been made, the overview, and search."""

import time
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response

from shillwatch.models.learning.diagnosis import blind_spot_lines, data_cautions
from shillwatch.models.state.trail import read_trail
from shillwatch.replay.report import traffic_charts as charts
from shillwatch.stream_app.web.console.rendering import case_url, page, redirect
from shillwatch.stream_app.web.parameters import Id, Offset
from shillwatch.stream_app.web.queries.cases import search
from shillwatch.stream_app.web.queries.deeds import Action, find_deed, latest_deeds
from shillwatch.stream_app.web.queries.overview import overview
from shillwatch.stream_app.web.refusal import Refusal
from shillwatch.stream_app.web.site import TheSite

_DEEDS_SHOWN = 50
_REVIEWS_SHOWN = 20

router = APIRouter()


@router.get("/search")
def search_page(request: Request, site: TheSite, q: Id = "") -> Response:
    with site.reader.view() as view:
        found = [(case.kind, case.id, len(case.members)) for case in search(view, q)]
    if len(found) == 1:
        return redirect(case_url(*found[0][:2]))
    return page(request, "search", 200 if found else 404, q=q, found=found)


@router.get("/decisions")
def decisions(
    request: Request, site: TheSite, who: Id = "", what: Action = "", offset: Offset = 0
) -> Response:
    with site.reader.view() as view:
        deeds, total = latest_deeds(view, who.strip(), what, offset, _DEEDS_SHOWN)
        return page(
            request,
            "decisions",
            deeds=deeds,
            total=total,
            filters={"who": who, "what": what},
            paging={"offset": offset, "size": _DEEDS_SHOWN},
        )


@router.get("/decision")
def decision(request: Request, site: TheSite, id: Id, offset: Offset = 0) -> Response:
    """One act, with each of its reviews as the moderator saw it."""
    with site.reader.view() as view:
        if not (deed := find_deed(view, id)):
            raise Refusal(404, "No decision has this id. Its reviews may have expired")
        keys = np.sort(deed.keys)[offset : offset + _REVIEWS_SHOWN]
        keys = keys[:0] if deed.entry.action == "trust" else keys
        entries = {key: entry for key, entry in read_trail(view.store, keys) if entry.act_id == id}
        ids = view.store.content(keys)["review_id"]
        return page(
            request,
            "decision",
            deed=deed,
            reviews=[
                (id_, entries[key])
                for key, id_ in zip(keys.tolist(), ids, strict=True)
                if key in entries
            ],
            paging={"offset": offset, "size": _REVIEWS_SHOWN},
        )


@router.get("/overview")
def overview_page(
    request: Request, site: TheSite, days: Annotated[int, Query(ge=0, le=36_500)] = 30
) -> Response:
    with site.reader.view() as view:
        period, model = overview(view, time.time(), days), view.models.current()
        blind_spots, cautions = (
            each(view.schema, model) for each in (blind_spot_lines, data_cautions)
        )
    over_time = period and period.traffic.timeline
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
        timeline=over_time and charts.timeline_chart(over_time, charts.WIDE),
        by_stars=period and charts.stars_chart(period.traffic),
        scores=period and charts.score_distribution(period.histogram, "now"),
        workers=board.workers() if board else [],
        sweep_age=board.now() - sweep.time if board and sweep else None,
    )
