"""Templates, and what every page needs. All that they are given is escaped."""

from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse, Response
from jinja2 import Environment, FileSystemLoader, StrictUndefined
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from shillwatch.models.schema.fields import BUILT_IN, noun_of
from shillwatch.models.sentences import counted, minute, plural
from shillwatch.replay.report import formats
from shillwatch.stream_app.web.console.assets import asset_url
from shillwatch.stream_app.web.console.sessions import Outcome, deciding_session, session_of
from shillwatch.stream_app.web.site import Site

_ACTIONS = ("/decide", "/undo", "/trust")
_OWN_PAGES = ("review", "campaign", *(link.name for link in BUILT_IN))


def url(path: str, **query: object) -> str:
    """
    >>> url("/user", id="../a b", offset=None)
    '/user?id=..%2Fa+b'
    """
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{path}?{given}" if given else path


def case_url(kind: str, id_: str, **query: object) -> str:
    """
    >>> case_url("ip", "203.0.113.7"), case_url("device_id", "d1")
    ('/ip?id=203.0.113.7', '/link?name=device_id&id=d1')
    """
    if kind in _OWN_PAGES:
        return url(f"/{kind}", id=id_, **query)
    return url("/link", name=kind, id=id_, **query)


def local_path(address: str) -> str:
    """Where to go back to: a page of this server, whatever a form says.

    >>> [local_path(address) for address in ("/audit", "//example.org", "/\\\\example.org", "x")]
    ['/audit', '/', '/', '/']
    """
    is_local = address[:1] == "/" and address[1:2] not in ("/", "\\") and address.isprintable()
    return address if is_local else "/"


def redirect(address: str) -> Response:
    return RedirectResponse(local_path(address), 303)


def moment(time: float | str) -> str:
    """
    >>> moment(86400), moment("1970-01-02T00:00:00Z")
    ('1970-01-02 00:00', '1970-01-02 00:00')
    """
    return time[:16].replace("T", " ") if isinstance(time, str) else minute(time)


def duration(seconds: float) -> str:
    """
    >>> duration(5), duration(150), duration(4e5)
    ('5 s', '2 min', '4 days')
    """
    for size, unit in ((86_400, "days"), (3_600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{int(seconds // size)} {unit}"
    return f"{max(seconds, 0):.0f} s"


def heat(score: float) -> str:
    return "high" if score >= 0.8 else "medium" if score >= 0.4 else "low"


def kind_name(kind: str, *, capital: bool = False) -> str:
    name = noun_of(kind)
    return name[0].upper() + name[1:] if capital else name


@cache
def templates() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals |= {"url": url, "case_url": case_url, "asset_url": asset_url}
    environment.filters |= {
        "number": "{:,.0f}".format,
        **{each.__name__: each for each in (moment, duration, heat, kind_name, counted, plural)},
        **{
            name: getattr(formats, name)
            for name in ("amount", "percent", "decimal", "shortened", "plain_value")
        },
    }
    for name in environment.list_templates():
        environment.get_template(name)
    return environment


def page(request: Request, template: str, status: int = 200, **context: Any) -> Response:
    session = session_of(request)
    return _page(request, template, status, session.take_outcome() if session else None, context)


def _page(
    request: Request, template: str, status: int, outcome: Outcome | None, context: dict[str, Any]
) -> Response:
    site: Site = request.app.state.site
    session, here = session_of(request), own_address(request) if request.method == "GET" else "/"
    frame = {
        "site": site,
        "session": session,
        "admitted": bool(session) or not site.access.needs_token,
        "may_decide": bool(deciding_session(request)),
        "outcome": outcome,
        "here": here,
    }
    return HTMLResponse(
        templates().get_template(f"{template}.html").render(frame | context), status
    )


def own_address(request: Request) -> str:
    query = request.scope["query_string"].decode("latin-1")
    return request.scope["path"] + (f"?{query}" if query else "")


async def error_page(request: Request, error: HTTPException) -> Response:
    """It reads no store, which may be the trouble. An action's note is on it."""
    status, path = error.status_code, request.scope["path"]
    if request.method != "POST" or path not in _ACTIONS or status == 413:
        if status == 401:
            return redirect(url("/sign-in", back=request.method == "GET" and own_address(request)))
        return _page(request, "error", status, None, {"message": error.detail})
    try:
        form = {name: str(value) for name, value in (await request.form()).items()}
    except (HTTPException, ClientDisconnect, RuntimeError):  # the form itself is at fault
        form = {}
    shown = {"back": local_path(form.get("back", "/")), "unsaved": form.pop("note", "")}
    if status == 401:
        return _page(request, "sign_in", status, None, shown | {"given": "", "problem": None})
    again = {"message": error.detail, "action": path, "fields": form, "is_unknown": status >= 500}
    return _page(request, "unsaved", status, None, shown | again)
