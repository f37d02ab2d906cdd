"""A request that will not be served, and why."""

import msgspec
from starlette.exceptions import HTTPException
from starlette.responses import Response


class Problem(msgspec.Struct, omit_defaults=True):
    """Why a request was refused. `index` is the place of a bad event in its list, from 0."""

    error: str
    field: str | None = None
    index: int | None = None


class Refusal(HTTPException):
    def __init__(
        self, status: int, error: str, field: str | None = None, index: int | None = None
    ) -> None:
        headers = {401: {"WWW-Authenticate": "Bearer"}} | {
            busy: {"Retry-After": "5"} for busy in (429, 503)
        }
        super().__init__(status, error, headers.get(status))
        self.field, self.index = field, index


def json_response(body: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(body), status, media_type="application/json")


def problem_response(error: HTTPException) -> Response:
    details = (error.field, error.index) if isinstance(error, Refusal) else ()
    response = json_response(Problem(error.detail, *details), error.status_code)
    response.headers.update(error.headers or {})
    return response
