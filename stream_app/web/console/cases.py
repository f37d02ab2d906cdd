"""The pages of a review, of a campaign and of each link's values, and their export.

Ids travel in the query, since a browser would rewrite a path that ends in an id like `..`.
"""

import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Annotated
from urllib.parse import quote

import numpy as np
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import StreamingResponse

from shillwatch.models.alerts.current_reasons import with_current_reasons
from shillwatch.models.arrays import Array
from shillwatch.models.state.rows import FAKE
from shillwatch.replay.report.charts import Size
from shillwatch.replay.report.traffic import timeline
from shillwatch.replay.report.traffic_charts import WIDE, timeline_chart
from shillwatch.stream_app.web.console.drawing import draw
from shillwatch.stream_app.web.console.holds import hold
from shillwatch.stream_app.web.console.rendering import kind_name, page
from shillwatch.stream_app.web.console.seen import (
    MOST_CHARACTERS,
    MOST_REVIEWS,
    signed,
    signed_each,
)
from shillwatch.stream_app.web.console.sessions import Session, deciding_session, session_of
from shillwatch.stream_app.web.parameters import Id, Offset
from shillwatch.stream_app.web.queries.campaigns import campaign_details, shared_ips, shared_texts
from shillwatch.stream_app.web.queries.cases import Case, Order, find_case, groups_of
from shillwatch.stream_app.web.queries.columns import highest
from shillwatch.stream_app.web.queries.evidence import evidence
from shillwatch.stream_app.web.queries.history import acts_on, end_of_trust, review_history, step_of
from shillwatch.stream_app.web.queries.neighbours import linked_accounts, links_of, neighbourhood
from shillwatch.stream_app.web.queries.reviews import stored_reviews
from shillwatch.stream_app.web.queries.view import View
from shillwatch.stream_app.web.queries.word_weights import weighed_text
from shillwatch.stream_app.web.refusal import Refusal
from shillwatch.stream_app.web.site import Site, TheSite

_REVIEWS_SHOWN = 20
_ACCOUNTS_SHOWN = 10
_STEPS_SHOWN = 30
_USUAL_TRUST = timedelta(days=90)

router = APIRouter()


@dataclass
class Paging:
    """How many of each of a group's lists to skip."""

    order: Order = "score"
    offset: Offset = 0
    accounts: Offset = 0
    former: Offset = 0
    steps: Offset = 0


ThePaging = Annotated[Paging, Depends()]


def _found(view: View, kind: str, id_: str) -> Case:
    if case := find_case(view, kind, id_):
        return case
    raise Refusal(404, f"No {kind_name(kind)} has this id. It may have been erased, or expired")


def _colleague_on(case: Case, session: Session | None) -> str | None:
    """Take the case in hand, unless a colleague has."""
    return hold(session.site.desk, session.name, [case.key], 1).get(case.key) if session else None


@router.get("/review")
def review_page(request: Request, site: TheSite, id: Id) -> Response:
    session = deciding_session(request)
    with site.reader.view() as view:
        case = _found(view, "review", id)
        rows = with_current_reasons(view.store, view.rows(case.members))
        if not (review := stored_reviews(view.schema, view.store, rows).get(case.key)):
            raise Refusal(404, "This review has been erased")
        return page(
            request,
            "review",
            case=case,
            review=review,
            seen=signed_each(session, view.schema, rows).get(case.key),
            colleague=_colleague_on(case, session),
            pieces=weighed_text(view.models.current().text, review.text or ""),
            groups=groups_of(case),
            history=review_history(view.store, rows),
        )


def _group_page(request: Request, site: Site, kind: str, id_: str, paging: Paging) -> Response:
    now, session = datetime.now(UTC), deciding_session(request)
    with site.reader.view() as view:
        case, schema = _found(view, kind, id_), view.schema
        links, trust = links_of(case, now.timestamp()), view.subject(case.key)[0]
        drawing = draw(neighbourhood(case, links))
        times = np.where(case.column("undated"), np.nan, case.column("time"))
        over_time = timeline(times, case.column("label") == FAKE, case.column("flagged"))
        rows = case.rows(paging.order, paging.offset, _REVIEWS_SHOWN)
        former = _exceptions_first(case)
        former_rows = view.rows(former[paging.former : paging.former + _REVIEWS_SHOWN])
        waiting, acts = case.decidable(), acts_on(case, np.sort(former))[::-1]
        covered = view.rows(_for_one_decision(view, waiting))
        return page(
            request,
            "group",
            case=case,
            summary=case.summary(now.timestamp()),
            colleague=_colleague_on(case, session),
            covers=(len(covered), len(waiting)),
            seen_whole=session and signed(session, schema, kind, case.key, covered),
            seen=signed_each(session, schema, rows) | signed_each(session, schema, former_rows),
            campaign=(campaign := campaign_details(case)),
            shared=campaign and (shared_ips(case), shared_texts(case)),
            timeline=over_time
            and timeline_chart(over_time, Size(*drawing.size) if drawing else WIDE),
            drawing=drawing,
            linked=linked_accounts(case, links, paging.accounts, _ACCOUNTS_SHOWN),
            reviews=stored_reviews(schema, view.store, rows),
            former=(stored_reviews(schema, view.store, former_rows), len(former)),
            history=([step_of(*act) for act in acts[paging.steps :][:_STEPS_SHOWN]], len(acts)),
            paging=vars(paging),
            sizes={"reviews": _REVIEWS_SHOWN, "accounts": _ACCOUNTS_SHOWN, "steps": _STEPS_SHOWN},
            trust={
                "last": float(trust["decided"]),
                "end": end_of_trust(trust["until"]) if 0 < trust["until"] < np.inf else None,
                "dates": (now.date(), (now + _USUAL_TRUST).date()),
            },
        )


def _for_one_decision(view: View, reviews: Array) -> Array:
    """The highest scores, as far as one commit can hold them with their texts."""
    columns = view.columns
    best = reviews[highest(columns["score"][reviews], columns["key"][reviews], MOST_REVIEWS)]
    return best[columns["length"][best].cumsum() <= MOST_CHARACTERS]


def _exceptions_first(case: Case) -> Array:
    former = case.former_members()
    return former[np.argsort(-case.view.columns["analyst_time"][former], kind="stable")]


@router.get("/link")
def link_page(request: Request, site: TheSite, name: Id, id: Id, paging: ThePaging) -> Response:
    if not site.reader.store.schema.link(name):
        raise Refusal(404, "No link of this name is declared")
    return _group_page(request, site, name, id, paging)


def _add_group_page(kind: str) -> None:
    @router.get(f"/{kind}", name=f"{kind}_page")
    def group_page(request: Request, site: TheSite, id: Id, paging: ThePaging) -> Response:
        return _group_page(request, site, kind, id, paging)


for _kind in ("user", "ip", "product", "campaign"):
    _add_group_page(_kind)


@router.get("/export")
def export(request: Request, site: TheSite, kind: str, id: Id) -> Response:
    with site.reader.view() as view:
        case = _found(view, kind, id)
        session = session_of(request)
        chunks = evidence(case, time.time(), session.name if session else None)
    name = quote(kind, safe="")  # a declared link's may be in any script
    headers = {"Content-Disposition": f'attachment; filename="{name}-{case.key:016x}.json"'}
    return StreamingResponse(chunks, headers=headers, media_type="application/json")
