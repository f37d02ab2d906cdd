"""The application: its routes, who may use them, and how errors are shown."""

from collections.abc import Iterable

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CollectorRegistry
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

from shillwatch.models.errors import UserError
from shillwatch.stream_app import logs
from shillwatch.stream_app.web.access import NotePeer
from shillwatch.stream_app.web.api import operations, routes
from shillwatch.stream_app.web.console import assets, audit, cases, decisions, pages, queue, sign_in
from shillwatch.stream_app.web.console.rendering import error_page, templates
from shillwatch.stream_app.web.guard import Guard
from shillwatch.stream_app.web.metrics import Timing
from shillwatch.stream_app.web.refusal import Refusal, problem_response
from shillwatch.stream_app.web.site import Bearer, Site, bearer

_FOR_PROGRAMS = ("/v1/", "/healthz", "/metrics", "/openapi.json")


def create_app(site: Site, hosts: Iterable[str] = (), forwarders: Iterable[str] = ()) -> FastAPI:
    """`hosts` are the server's names, beside its own address and `localhost`. `forwarders` are the
    addresses whose `X-Forwarded-For` and `X-Forwarded-Proto` are believed."""
    # FastAPI's own pages of documentation load scripts from other hosts.
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    templates()  # compiled now, not during a request
    app.state.site, app.state.metrics = site, CollectorRegistry()
    for router in (routes.events, operations.documents):
        app.include_router(router, dependencies=[Depends(bearer)])
    for router in (routes.router, operations.router):
        app.include_router(router, dependencies=[Depends(_reader)])
    app.include_router(operations.public)
    for router in (assets.router, sign_in.router):
        app.include_router(router, include_in_schema=False)
    for router in (queue.router, audit.router, pages.router, cases.router, decisions.router):
        app.include_router(router, dependencies=[Depends(sign_in.admit)], include_in_schema=False)
    for error in (HTTPException, RequestValidationError, UserError, ClientDisconnect):
        app.add_exception_handler(error, _refuse)
    app.add_exception_handler(Exception, _fail)
    app.add_middleware(Guard, hosts=hosts)
    app.add_middleware(Timing, registry=app.state.metrics)
    app.add_middleware(ProxyHeadersMiddleware, trusted_hosts=[each.strip() for each in forwarders])
    app.add_middleware(NotePeer)
    return app


async def _reader(person: Bearer) -> None:
    person.need("read")


async def _refuse(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error)
    if request.scope["path"].startswith(_FOR_PROGRAMS):
        return problem_response(refusal)
    return await error_page(request, refusal)


async def _fail(_: Request, error: Exception) -> Response:
    return problem_response(Refusal(500, f"{logs.failure(error)}. The server's log has its place"))


def _as_refusal(error: Exception) -> HTTPException:
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = str(first["loc"][1] if len(first["loc"]) > 1 else first["loc"][0])
        return Refusal(400, f"`{field}`: {first['msg']}", field)
    if isinstance(error, ClientDisconnect):
        return Refusal(400, "The request was cut short")
    return Refusal(503, str(error))  # a UserError of Redis or Kafka
