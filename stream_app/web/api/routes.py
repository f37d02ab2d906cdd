"""The routes under /v1. Their docstrings appear in the OpenAPI document."""

import time
from collections.abc import Sequence
from typing import Annotated

import msgspec
from fastapi import APIRouter, Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.convertors import PathConvertor, register_url_convertor

from shillwatch.stream_app.web.api.bodies import (
    Alerts,
    Entity,
    Events,
    answers,
    answers_to_events,
    json_content,
)
from shillwatch.stream_app.web.intake.answers import dry_answers
from shillwatch.stream_app.web.intake.parsing import Posted, Stamps, is_list, parse_events
from shillwatch.stream_app.web.intake.signing import add_evidence, lacking_evidence, sign
from shillwatch.stream_app.web.parameters import After, Offset, moment
from shillwatch.stream_app.web.queries.alerts import (
    Alerted,
    AlertFilter,
    Showing,
    alerts_at,
    describe_campaign_alerts,
)
from shillwatch.stream_app.web.queries.cases import Order, find_case
from shillwatch.stream_app.web.queries.reviews import StoredReview, find_review
from shillwatch.stream_app.web.refusal import Refusal, json_response
from shillwatch.stream_app.web.site import Bearer, Site, TheSite
from shillwatch.stream_app.web.walks import Walk

MAX_PAGE = 500
_CURSOR_SECONDS = 3600
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE)]
Written = Annotated[str | None, Query(description="Of the review: ISO 8601, or Unix seconds")]
RetryKey = Annotated[
    str | None,
    Header(max_length=255, description="New for each request, and the same for its retries"),
]


class _AnyId(PathConvertor):
    regex = r"[\s\S]+"  # an id may hold slashes and line breaks


register_url_convertor("any", _AnyId())
events = APIRouter(prefix="/v1")  # each event needs its own right
router = APIRouter(prefix="/v1")


@events.post(
    "/events",
    responses=answers_to_events(),
    openapi_extra={"requestBody": {"required": True, **json_content(Events)}},
)
async def post_events(
    request: Request,
    site: TheSite,
    person: Bearer,
    dry_run: bool = False,
    idempotency_key: RetryKey = None,
) -> Response:
    """Apply one event, or a list in its order. Each that names a stored review is answered with
    that review's verdict. With `dry_run`, the answer is the same and nothing is stored."""
    stamps, body = Stamps() if dry_run else site.writable().intake.stamps, await request.body()
    posted = parse_events(site.reader.store.schema, body, stamps, idempotency_key)
    results: Sequence[object]
    if dry_run:
        results = await run_in_threadpool(_dry_run, site, posted)
    else:
        sign(person, sent := [each.event for each in posted], in_list=is_list(body))
        if labels := lacking_evidence(sent):
            await run_in_threadpool(add_evidence, site.reader.store, labels)
        results = await site.writable().intake.submit(posted)
    return json_response(results if is_list(body) else results[0])


def _dry_run(site: Site, posted: list[Posted]) -> Sequence[object]:
    with site.reader.view() as view:
        return dry_answers(view.store, view.detector, posted)


@router.get("/reviews/{id:any}", responses=answers(StoredReview))
def get_review(id: str, site: TheSite) -> Response:
    """A review with its current verdict."""
    if review := find_review(site.reader.store, id):
        return json_response(review)
    raise Refusal(404, "No review has this id")


def _entity(site: Site, kind: str, id_: str, order: Order, offset: int, limit: int) -> Response:
    with site.reader.view() as view:
        if not (case := find_case(view, kind, id_)):
            raise Refusal(404, f"No review has this {kind}")
        summary = msgspec.structs.asdict(case.summary(time.time()))
        page = list(case.reviews(order, offset, limit).values())
    return json_response(Entity(**summary, page=page))


@router.get("/links/{name}/{id:any}", responses=answers(Entity))
def get_link(
    name: str,
    id: str,
    site: TheSite,
    order: Order = "newest",
    offset: Offset = 0,
    limit: Limit = 50,
) -> Response:
    """The figures of one value of a declared link, such as a device, and a page of its reviews."""
    schema = site.reader.store.schema
    if not schema.link(name):
        names = ", ".join(link.name for link in schema.links)
        raise Refusal(404, f"No link of this name is declared. The links are {names}", "name")
    return _entity(site, name, id, order, offset, limit)


def _add_entity_route(kind: str) -> None:
    def get_entity(
        id: str, site: TheSite, order: Order = "newest", offset: Offset = 0, limit: Limit = 50
    ) -> Response:
        return _entity(site, kind, id, order, offset, limit)

    router.get(
        f"/{kind}s/{{id:any}}",
        name=f"get_{kind}",
        description=f"The figures of one {kind}, and a page of its reviews.",
        responses=answers(Entity),
    )(get_entity)


for _kind in ("user", "ip", "product", "campaign"):
    _add_entity_route(_kind)


@router.get("/alerts", responses=answers(Alerts))
def get_alerts(
    site: TheSite,
    status: Showing = "open",
    kind: str | None = None,
    product: str | None = None,
    rule: str | None = None,
    since: Written = None,
    until: Written = None,
    after: After = None,
    limit: Limit = 50,
) -> Response:
    """Open alerts by falling score, each once however scores move between pages. `waiting` ones
    have a review that nobody has decided on."""
    period = moment(since, "since"), moment(until, "until")
    wanted, walk = (
        AlertFilter(status, kind, product, rule, *period),
        Walk(site.desk, after, _CURSOR_SECONDS),
    )
    with site.reader.view() as view:
        found = Alerted(view, wanted)
        places = found.best(limit + 1, walk.shown)
        alerts = alerts_at(view, page := places[:limit])
        describe_campaign_alerts(view, page, alerts)
    cursor = walk.cursor_after([place.key for place in page]) if len(places) > limit else None
    return json_response(Alerts(alerts, found.total, cursor))
