"""The pages of a review, of a campaign and of each link's values, and their export.

Ids travel in the query, since a browser would rewrite a path that ends in an id like `..`.
"""

import time
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from shillwatch.models.state.rows import FAKE
from shillwatch.replay.report.charts import Size
from shillwatch.stream_app.web.console.drawing import draw
from shillwatch.stream_app.web.console.figures import WIDE, timeline_chart
from shillwatch.stream_app.web.console.rendering import NAME, kind_name, page
from shillwatch.stream_app.web.parameters import Id, Offset
from shillwatch.stream_app.web.queries.cases import Case, Order, find_case, groups_of
from shillwatch.stream_app.web.queries.evidence import campaign_details, evidence
from shillwatch.stream_app.web.queries.history import case_history, review_history
from shillwatch.stream_app.web.queries.neighbours import linked_accounts, links_of, neighbourhood
from shillwatch.stream_app.web.queries.traffic import timeline
from shillwatch.stream_app.web.queries.view import View
from shillwatch.stream_app.web.queries.word_weights import weighed_text
from shillwatch.stream_app.web.refusal import Refusal
from shillwatch.stream_app.web.site import Site, TheSite

_REVIEWS_SHOWN = 20
_ACCOUNTS_SHOWN = 10
_STEPS_SHOWN = 30
_USUAL_TRUST = timedelta(days=90)

router = APIRouter()


def _found(view: View, kind: str, id_: str) -> Case:
    if case := find_case(view, kind, id_):
        return case
    if kind == "campaign":
        raise Refusal(404, "There is no such campaign. A sweep may have dissolved or merged it")
    raise Refusal(404, f"No {kind_name(kind)} has this id. It may have been erased, or expired")


@router.get("/review")
def review_page(request: Request, site: TheSite, id: Id) -> Response:
    with site.reader.view() as view:
        case = _found(view, "review", id)
        if not (review := case.review()):
            raise Refusal(404, "This review has been erased")
        return page(
            request,
            "review",
            case=case,
            review=review,
            pieces=weighed_text(view.models.current().text, review.text or ""),
            groups=groups_of(case),
            history=review_history(view.store, view.rows(case.members)),
        )


def _group_page(
    request: Request, site: Site, kind: str, id_: str, order: Order, offset: int
) -> Response:
    now = datetime.now(UTC)
    with site.reader.view() as view:
        case = _found(view, kind, id_)
        links = links_of(case)
        drawing = draw(neighbourhood(case, links))
        reported = case.column("label") == FAKE
        over_time = timeline(case.column("time"), reported, case.column("flagged"))
        return page(
            request,
            "group",
            case=case,
            summary=case.summary(now.timestamp()),
            covers=len(case.decidable()),
            campaign=campaign_details(case),
            timeline=timeline_chart(over_time, Size(*drawing.size) if drawing else WIDE),
            drawing=drawing,
            linked=linked_accounts(case, links, _ACCOUNTS_SHOWN),
            reviews=case.reviews(order, offset, _REVIEWS_SHOWN),
            paging={"order": order, "offset": offset, "size": _REVIEWS_SHOWN},
            history=case_history(case, _STEPS_SHOWN),
            trust_dates=(now.date(), (now + _USUAL_TRUST).date()),
        )


@router.get("/link")
def link_page(
    request: Request, site: TheSite, name: Id, id: Id, order: Order = "score", offset: Offset = 0
) -> Response:
    if not site.reader.store.schema.link(name):
        raise Refusal(404, "No link of this name is declared")
    return _group_page(request, site, name, id, order, offset)


def _add_group_page(kind: str) -> None:
    @router.get(f"/{kind}", name=f"{kind}_page")
    def group_page(
        request: Request, site: TheSite, id: Id, order: Order = "score", offset: Offset = 0
    ) -> Response:
        return _group_page(request, site, kind, id, order, offset)


for _kind in ("user", "ip", "product", "campaign"):
    _add_group_page(_kind)


@router.get("/export")
def export(request: Request, site: TheSite, kind: str, id: Id) -> Response:
    with site.reader.view() as view:
        case = _found(view, kind, id)
        chunks = evidence(case, time.time(), site.access.cookie(request, NAME))
    name = quote(kind, safe="")  # a declared link's may be in any script
    headers = {"Content-Disposition": f'attachment; filename="{name}-{case.key:016x}.json"'}
    return StreamingResponse(chunks, headers=headers, media_type="application/json")
