"""Health, metrics and the OpenAPI document."""

from importlib.metadata import version

from fastapi import APIRouter, Request, Response
from fastapi.openapi.utils import get_openapi
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from shillwatch.stream_app.web.api.bodies import Health, answers, components
from shillwatch.stream_app.web.refusal import Refusal, json_response
from shillwatch.stream_app.web.site import TheSite

public = APIRouter()
documents = APIRouter()  # for every role
router = APIRouter()


@public.get("/healthz", responses=answers(Health), openapi_extra={"security": []})
async def get_health(site: TheSite) -> Response:
    """200 while Redis and Kafka or the folder answer, and 503 otherwise. It needs no token."""
    if site.live and site.live.health.problem:
        raise Refusal(
            503, "Redis, Kafka or the folder is unavailable. The server's log has the cause"
        )
    return json_response(Health("ok"))


@router.get("/metrics", response_class=Response)
async def get_metrics(request: Request) -> Response:
    """Request counts and times, in the text format of Prometheus."""
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_LATEST)


@documents.get("/openapi.json", include_in_schema=False)
def get_document(request: Request, site: TheSite) -> Response:
    document = get_openapi(
        title="Shillwatch",
        version=version("shillwatch"),
        description="Score reviews as they are submitted, and look up verdicts and alerts.",
        routes=request.app.routes,
    )
    bearer = {"type": "http", "scheme": "bearer", "description": "A named one, or SHILLWATCH_TOKEN"}
    schemas = components(site.reader.store.schema)
    document["components"] = {"schemas": schemas, "securitySchemes": {"token": bearer}}
    document["security"] = [{"token": []}]
    return json_response(document)
