"""The application: its routes, who may use them, and how errors are shown."""

from collections.abc import Iterable

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CollectorRegistry
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from shillwatch.models.errors import UserError
from shillwatch.stream_app import logs
from shillwatch.stream_app.web.api import operations, routes
from shillwatch.stream_app.web.console import assets, cases, decisions, pages, sign_in
from shillwatch.stream_app.web.console.rendering import error_page, templates
from shillwatch.stream_app.web.guard import Guard
from shillwatch.stream_app.web.metrics import Timing
from shillwatch.stream_app.web.refusal import Refusal, problem_response
from shillwatch.stream_app.web.site import Site, TheSite

_FOR_PROGRAMS = ("/v1/", "/healthz", "/metrics", "/openapi.json")


def create_app(site: Site, hosts: Iterable[str] = ()) -> FastAPI:
    """`hosts` are the server's names, beside its own address and `localhost`."""
    # FastAPI's own pages of documentation load scripts from other hosts.
    app = FastAPI(
        openapi_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    templates()  # compiled now, not during a request
    app.state.site, app.state.metrics = site, CollectorRegistry()
    for router in (routes.router, operations.router):
        app.include_router(router, dependencies=[Depends(_bearer)])
    app.include_router(operations.public)
    for router in (assets.router, sign_in.router):
        app.include_router(router, include_in_schema=False)
    for router in (pages.router, cases.router, decisions.router):
        app.include_router(router, dependencies=[Depends(sign_in.admit)], include_in_schema=False)
    for error in (HTTPException, RequestValidationError, UserError, ClientDisconnect):
        app.add_exception_handler(error, _refuse)
    app.add_exception_handler(Exception, _fail)
    app.add_middleware(Guard, hosts=hosts)
    app.add_middleware(Timing, registry=app.state.metrics)
    return app


async def _bearer(request: Request, site: TheSite) -> None:
    site.access.check_bearer(request)


async def _refuse(request: Request, error: Exception) -> Response:
    refusal = _as_refusal(error)
    if request.scope["path"].startswith(_FOR_PROGRAMS):
        return problem_response(refusal)
    return error_page(request, refusal)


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
