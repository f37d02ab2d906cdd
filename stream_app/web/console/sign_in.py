"""Signing in: the token if there is one, and a name for the audit trail."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from shillwatch.stream_app.web.console.rendering import NAME, page, redirect
from shillwatch.stream_app.web.refusal import Refusal
from shillwatch.stream_app.web.site import TheSite

MAX_NAME_LENGTH = 80

router = APIRouter()


async def admit(request: Request, site: TheSite) -> None:
    if site.access.cookie(request, NAME):
        return
    if "authorization" in request.headers:
        site.access.check_bearer(request)
    elif site.access.needs_token:
        raise Refusal(401, "Sign in first")


async def signed_name(request: Request, site: TheSite) -> str:
    site.writable()
    if name := site.access.cookie(request, NAME):
        return name
    raise Refusal(401, "Sign in first")


@router.get("/sign-in")
def sign_in_page(request: Request, back: str = "/") -> Response:
    return page(request, "sign_in", back=back, given="", problem=None)


@router.post("/sign-in")
async def sign_in(
    request: Request,
    site: TheSite,
    name: Annotated[str, Form()] = "",
    token: Annotated[str, Form()] = "",
    back: Annotated[str, Form()] = "/",
) -> Response:
    name = " ".join(name.split())
    try:
        site.access.check_token(request, token.strip())
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            raise Refusal(400, f"Give a name of up to {MAX_NAME_LENGTH} characters")
    except Refusal as refusal:
        status, problem = refusal.status_code, refusal.detail
        return page(request, "sign_in", status, back=back, given=name, problem=problem)
    response = redirect(back)
    site.access.set_cookie(request, response, NAME, name)
    return response


@router.post("/sign-out")
async def sign_out(site: TheSite) -> Response:
    response = redirect("/sign-in")
    site.access.drop_cookie(response, NAME)
    return response
