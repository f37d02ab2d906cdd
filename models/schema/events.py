"""The five events that a site sends, and their validation."""

from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from shillwatch.models.errors import UserError
from shillwatch.models.schema.fields import Field, FieldKind, Schema
from shillwatch.models.schema.messages import DecisionRecord
from shillwatch.models.schema.placeholders import is_placeholder

MAX_EVENT_BYTES = 1_000_000
MAX_ID_LENGTH = 512
MAX_TEXT_LENGTH = 100_000
MAX_NOTE_LENGTH = 2_000
LARGEST_NUMBER = 1e18
EARLIEST_TIME = -86_400.0  # 1970 in any zone
EARLIEST_ATTRIBUTE_TIME = -2_208_988_800.0  # the year 1900, for a date of birth
LATEST_TIME = 7_258_118_400.0  # the year 2200
_MILLISECONDS_FROM = 1e11  # as seconds, this would be the year 5138
_EPOCH, _NAIVE_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)

RequiredId = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int
OptionalId = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int | None
Moment = Annotated[str | float | None, Meta(description="ISO 8601, or Unix seconds")]
Note = Annotated[str, Meta(max_length=MAX_NOTE_LENGTH)] | None
IdempotencyKey = Annotated[
    OptionalId, Meta(description="The same event with the same key is a repeat, whatever its time")
]


class BadEvent(UserError):
    """An event that cannot be used. The message names the field."""


def unix_seconds(
    moment: str | float, field: str = "time", earliest: float = EARLIEST_TIME
) -> float:
    """Read a time. One without a zone is in UTC.

    >>> unix_seconds("1970-01-02T01:00:00+01:00"), unix_seconds(1_700_000_000_000)
    (86400.0, 1700000000.0)
    """
    try:
        if isinstance(moment, str) and (len(moment) < 9 or "-" in moment or "T" in moment):
            parsed = datetime.fromisoformat(moment)
            seconds = (parsed - (_EPOCH if parsed.tzinfo else _NAIVE_EPOCH)).total_seconds()
        else:
            seconds = float(moment)
    except (ValueError, OverflowError):
        raise ValueError(f"`{field}` is neither ISO 8601 nor Unix seconds") from None
    if seconds >= _MILLISECONDS_FROM:
        seconds /= 1000
    if not earliest <= seconds < LATEST_TIME:
        first_year = 1970 if earliest == EARLIEST_TIME else 1900
        raise ValueError(f"`{field}` is not between the years {first_year} and 2200")
    return seconds


class _Event(msgspec.Struct, tag_field="type", kw_only=True, omit_defaults=True, gc=False):
    time: Moment = None
    actor: Note = None
    note: Note = None
    idempotency_key: IdempotencyKey = None

    def __post_init__(self) -> None:
        if self.time is not None:
            self.time = unix_seconds(self.time)


class Review(_Event, tag="review"):
    """A review. The same id with other content is an edit."""

    review_id: RequiredId
    user_id: OptionalId = None
    ip: OptionalId = None
    product_id: OptionalId = None
    rating: Annotated[float, Meta(ge=0, le=5, description="Up to 5; 0 is none")] | None = None
    text: Annotated[str, Meta(max_length=MAX_TEXT_LENGTH)] | None = None
    undated: Annotated[bool, Meta(description="`time` is not when it was written")] | None = None


class Label(_Event, tag="label"):
    """A report or a decision on a review. `none` withdraws the same source's label."""

    review_id: RequiredId
    label: Literal["fake", "genuine", "none"]
    source: Literal["filter", "analyst"] = "filter"
    audit: Annotated[bool, Meta(description="The analyst drew the review at random")] = False
    decision_record: DecisionRecord | None = None


class Trust(_Event, tag="trust"):
    """A user, an IP or a declared link stops counting against its reviews, for good or a while."""

    kind: str
    id: RequiredId
    until: Moment = None
    decision_record: DecisionRecord | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.until is not None:
            self.until = unix_seconds(self.until, "until")


class Delete(_Event, tag="delete"):
    """A review was taken down. It stays as evidence."""

    review_id: RequiredId


class Erase(_Event, tag="erase"):
    """A person's reviews, ids, text and addresses are to be removed."""

    user_id: RequiredId

    def __post_init__(self) -> None:
        super().__post_init__()
        if is_placeholder(str(self.user_id).strip()):
            raise ValueError(
                "`user_id` is a placeholder that stands for no user, and erases nobody"
            )


Event = Review | Label | Trust | Delete | Erase

encode_event = msgspec.json.Encoder().encode

_VALUE_TYPES: dict[FieldKind, Any] = {
    "boolean": bool | None,
    "number": Annotated[float, Meta(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)] | None,
    "time": Moment,
}


@cache
def event_attributes(schema: Schema) -> dict[str, Field]:
    """The site's fields, by their attribute on a decoded review. Their own names may be any."""
    return {f"site_field_{number}": field for number, field in enumerate(schema.given)}


@cache
def event_type(schema: Schema) -> Any:
    """`Event` for one site: a review has the site's fields, and a trust names one of its links."""
    attributes = event_attributes(schema)
    times = [(name, field.key) for name, field in attributes.items() if field.kind == "time"]

    def read_times(review: Review) -> None:
        _Event.__post_init__(review)
        for name, key in times:
            if (moment := getattr(review, name)) is not None:
                setattr(review, name, unix_seconds(moment, key, EARLIEST_ATTRIBUTE_TIME))

    review = msgspec.defstruct(
        "Review",
        [(name, _VALUE_TYPES.get(f.kind, OptionalId), None) for name, f in attributes.items()],
        bases=(Review,),
        namespace={"__doc__": Review.__doc__} | ({"__post_init__": read_times} if times else {}),
        rename={name: field.key for name, field in attributes.items()},
        kw_only=True,
    )
    kinds: Any = Literal[*(link.name for link in schema.actionable)]
    trust = msgspec.defstruct(
        "Trust",
        [("kind", kinds)],
        bases=(Trust,),
        namespace={"__doc__": Trust.__doc__},
        kw_only=True,
    )
    return review | Label | trust | Delete | Erase


@cache
def _decoder(schema: Schema) -> msgspec.json.Decoder[Event]:
    # Lax decoding reads "4" as a rating; it never reinterprets an id, which may be text already.
    return msgspec.json.Decoder(event_type(schema), strict=False)


def decode_event(schema: Schema, message: bytes | None) -> Event:
    """Validate one JSON message.

    >>> decode_event(Schema(), b'{"type": "review", "review_id": "r1", "rating": "five"}')
    Traceback (most recent call last):
    shillwatch.models.schema.events.BadEvent: Expected `float | null`, got `str` - at `$.rating`
    """
    if not message:
        raise BadEvent("The message is empty")
    if len(message) > MAX_EVENT_BYTES:
        raise BadEvent(
            f"The event is larger than {MAX_EVENT_BYTES:,} bytes; "
            f"`text` may hold {MAX_TEXT_LENGTH:,} characters"
        )
    try:
        return _decoder(schema).decode(message)
    except msgspec.DecodeError as error:
        raise BadEvent(str(error)) from None
    except UnicodeDecodeError:
        raise BadEvent("The event is not UTF-8") from None
    except RecursionError:
        raise BadEvent("The event is nested too deeply") from None
