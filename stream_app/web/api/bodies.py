"""The bodies of the API's answers, and their place in the OpenAPI document."""

from typing import Annotated, Any

import msgspec

from shillwatch.models.schema.events import Event, event_type
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.messages import Alert, Verdict
from shillwatch.stream_app.web.intake.answers import Accepted
from shillwatch.stream_app.web.intake.parsing import MAX_EVENTS
from shillwatch.stream_app.web.queries.cases import Summary
from shillwatch.stream_app.web.queries.reviews import StoredReview
from shillwatch.stream_app.web.refusal import Problem

_REFERENCE = "#/components/schemas/{name}"
Responses = dict[int | str, dict[str, Any]]


class Entity(Summary, kw_only=True):
    """The figures of all its reviews, and in `page` some of the reviews themselves."""

    page: list[StoredReview]


class Alerts(msgspec.Struct):
    """`total` counts all pages. `next` is null on the last one."""

    alerts: list[Alert]
    total: int
    next: str | None


class Health(msgspec.Struct):
    status: str


Events = Event | Annotated[list[Event], msgspec.Meta(max_length=MAX_EVENTS)]
_ANSWERS = (Verdict, Accepted, StoredReview, Entity, Alerts, Health, Problem)


def json_content(body: Any) -> dict[str, Any]:
    """FastAPI cannot describe a Struct by itself."""
    return _content(_schema(body))


def answers(body: Any) -> Responses:
    return _responses(_schema(body))


def answers_to_events() -> Responses:
    one = {"anyOf": [_schema(Verdict), _schema(Accepted)]}
    return _responses({"anyOf": [one, {"type": "array", "items": one}]})


def components(schema: Schema) -> dict[str, Any]:
    bodies = event_type(schema), *_ANSWERS
    return msgspec.json.schema_components(bodies, ref_template=_REFERENCE)[1]


def _schema(body: Any) -> dict[str, Any]:
    return msgspec.json.schema_components([body], ref_template=_REFERENCE)[0][0]


def _content(schema: dict[str, Any]) -> dict[str, Any]:
    return {"content": {"application/json": {"schema": schema}}}


def _responses(schema: dict[str, Any]) -> Responses:
    return {
        200: {"description": "Success", **_content(schema)},
        "default": {"description": "The request was refused", **json_content(Problem)},
    }
