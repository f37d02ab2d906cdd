"""Signing in: with a named token, or with a name and the shared token if there is one."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from shillwatch.models.errors import UserError
from shillwatch.stream_app.live.tokens import clean_name
from shillwatch.stream_app.web.console.holds import release
from shillwatch.stream_app.web.console.rendering import page, redirect
from shillwatch.stream_app.web.console.sessions import (
    Outcome,
    Session,
    close_session,
    find_session,
    open_session,
    session_of,
)
from shillwatch.stream_app.web.refusal import Refusal
from shillwatch.stream_app.web.site import Site, TheSite

router = APIRouter()


def admit(request: Request, site: TheSite) -> None:
    request.state.session = session = find_session(site, request)
    if session:
        session.person.need("read")
    elif "authorization" in request.headers:
        site.access.by_bearer(request).need("read")
    elif site.access.needs_token:
        raise Refusal(401, "Sign in first")


async def moderator(request: Request, site: TheSite) -> Session:
    site.writable()
    if not (session := session_of(request)):
        raise Refusal(401, "Sign in first")
    session.person.need("decide")
    return session


@router.get("/sign-in")
def sign_in_page(request: Request, site: TheSite, back: str = "/") -> Response:
    if site.access.by_proxy(request):
        return redirect(back)
    return page(request, "sign_in", back=back, given="", problem=None, unsaved=None)


@router.post("/sign-in")
def sign_in(
    request: Request,
    site: TheSite,
    name: Annotated[str, Form()] = "",
    token: Annotated[str, Form()] = "",
    back: Annotated[str, Form()] = "/",
    interrupted: Annotated[bool, Form()] = False,
    note: Annotated[str, Form()] = "",
) -> Response:
    """It is `interrupted` when an action has found the session ended."""
    token = token.strip() if site.access.needs_token else ""
    try:
        person = site.access.by_token(request, token)
        person.need("read")
        known_as = person.name or _typed_name(site, name)
    except Refusal as refusal:
        shown = {"given": name, "problem": refusal.detail, "unsaved": note if interrupted else None}
        return page(request, "sign_in", refusal.status_code, back=back, **shown)
    response = redirect(back)
    session = open_session(site, request, response, person, known_as, token)
    if interrupted:
        message = "Nothing was changed: your session had ended. Decide again."
        session.tell(Outcome(message, saved=False, note=note))
    return response


def _typed_name(site: Site, name: str) -> str:
    try:
        name = clean_name(name)
    except UserError as error:
        raise Refusal(400, str(error)) from None
    if (token := site.access.token_named(name)) and not token.revoked:
        raise Refusal(400, "That name has a token of its own. Sign in with it")
    return name


@router.post("/sign-out")
def sign_out(request: Request, site: TheSite) -> Response:
    if session := find_session(site, request):
        release(site.desk, session.name)
    close_session(site, request)
    response = redirect("/sign-in")
    response.delete_cookie(site.cookie_name, httponly=True)
    return response
