"""Query parameters that the API and the console share."""

from datetime import UTC, date, datetime
from typing import Annotated

from fastapi import Query

from shillwatch.models.schema.events import MAX_ID_LENGTH, unix_seconds
from shillwatch.stream_app.web.refusal import Refusal
from shillwatch.stream_app.web.walks import CURSOR_PATTERN

After = Annotated[
    str | None, Query(pattern=CURSOR_PATTERN, description="`next` of the page before")
]
Offset = Annotated[int, Query(ge=0, le=10**9, description="How many reviews to skip")]
Id = Annotated[str, Query(max_length=MAX_ID_LENGTH)]


def moment(text: str | None, field: str) -> float | None:
    try:
        return unix_seconds(text, field) if text else None
    except ValueError as error:
        raise Refusal(400, str(error), field) from None


def start_of(day: date) -> float:
    return datetime(day.year, day.month, day.day, tzinfo=UTC).timestamp()
