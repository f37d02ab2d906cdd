"""The audit. It shows the drawn review's neighbours too, so that no link leads to a score."""

from fastapi import APIRouter, Request, Response

from shillwatch.models.alerts.current_reasons import with_current_reasons
from shillwatch.stream_app.web.console.holds import held_by_others, hold
from shillwatch.stream_app.web.console.rendering import page
from shillwatch.stream_app.web.console.seen import signed
from shillwatch.stream_app.web.console.sessions import Session, deciding_session
from shillwatch.stream_app.web.parameters import Id, Offset
from shillwatch.stream_app.web.queries.audit import estimates, next_draws
from shillwatch.stream_app.web.queries.cases import Case, case_by_key, find_case, groups_of
from shillwatch.stream_app.web.queries.reviews import stored_reviews
from shillwatch.stream_app.web.queries.view import View
from shillwatch.stream_app.web.site import TheSite

_REVIEWS_SHOWN = 20

router = APIRouter()


@router.get("/audit")
def audit(
    request: Request, site: TheSite, drawn: int = 0, kind: Id = "", id: Id = "", offset: Offset = 0
) -> Response:
    """With a `kind` and an `id`, the page lists that account's, IP's or product's reviews."""
    session = deciding_session(request)
    with site.reader.view() as view:
        case, model = _draw(view, session, drawn), view.models.current()
        rows = with_current_reasons(view.store, view.rows(case.members)) if case else None
        review = seen = None
        if case and rows is not None:
            review = stored_reviews(view.schema, view.store, rows).get(case.key)
            seen = session and signed(session, view.schema, "review", case.key, rows, audit=True)
        around = find_case(view, kind, id) if review and view.schema.link(kind) else None
        return page(
            request,
            "audit",
            case=case,
            review=review,
            seen=seen,
            groups=[group for group in groups_of(case) if group.link] if case else [],
            around=around,
            reviews=around.reviews("newest", offset, _REVIEWS_SHOWN) if around else {},
            paging={"offset": offset, "size": _REVIEWS_SHOWN},
            estimates=estimates(view),
            scorer=model.sweep.review if model.sweep else model.arrival,
            is_empty=not view.columns["posted"].any(),
        )


def _draw(view: View, session: Session | None, begun: int) -> Case | None:
    """The one that was `begun`, while it is still among the next; or the first that is free."""
    held = held_by_others(session.site.desk, session.name) if session else {}
    keys = sorted(next_draws(view, len(held) + _REVIEWS_SHOWN), key=lambda key: key != begun)
    if session:
        held = hold(session.site.desk, session.name, keys, 1)
    key = min(keys, key=lambda key: key in held and key != begun, default=0)
    return case_by_key(view, "review", key)
