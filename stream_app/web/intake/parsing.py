"""A request's body as validated events, each with a time."""

import re
import time
from typing import NamedTuple

import msgspec

from shillwatch.models.schema.events import (
    MAX_EVENT_BYTES,
    BadEvent,
    Event,
    decode_event,
    encode_event,
)
from shillwatch.models.schema.fields import Schema
from shillwatch.stream_app.web.refusal import Refusal

MAX_EVENTS = 1_000
_TICK = 1e-6
_LIST = re.compile(rb"\s*\[")
_FIELD = re.compile(r"`\$\.([^`]+)`$|required field `(\w+)`$|^`([^`]+)` ")
# A list read as a record of fixed length: the decoder skips the rest, where it would otherwise
# build millions of tiny entries only for them to be refused.
_ListStart = msgspec.defstruct(
    "_ListStart",
    [(f"event{index}", msgspec.Raw, None) for index in range(MAX_EVENTS + 1)],
    array_like=True,
)
_list_decoder = msgspec.json.Decoder(_ListStart)


class Posted(NamedTuple):
    event: Event
    arrived: float


class Stamps:
    """Times that always rise. Of two events on one review the later wins, so order is kept."""

    def __init__(self) -> None:
        self._last = 0.0

    def next(self) -> float:
        self._last = max(time.time(), self._last + _TICK)
        return self._last


def is_list(body: bytes) -> bool:
    return bool(_LIST.match(body))


def parse_events(schema: Schema, body: bytes, stamps: Stamps, key: str | None) -> list[Posted]:
    """One bad event refuses the whole request, so nothing is half done. `key` is the request's
    idempotency key."""
    if not is_list(body):
        return [_event(schema, body, stamps.next(), key, None)]
    try:
        parts = list(filter(None, msgspec.structs.astuple(_list_decoder.decode(body))))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise Refusal(400, str(error)) from None
    except RecursionError:
        raise Refusal(400, "The list is nested too deeply") from None
    if len(parts) > MAX_EVENTS:
        raise Refusal(413, f"A list may hold {MAX_EVENTS:,} events. Send it in parts")
    return [
        _event(schema, bytes(part), stamps.next(), key, index) for index, part in enumerate(parts)
    ]


def _event(
    schema: Schema, message: bytes, arrived: float, key: str | None, index: int | None
) -> Posted:
    try:
        event = decode_event(schema, message)
        if event.time is None:
            event.time = arrived
        if key and event.idempotency_key is None:
            event.idempotency_key = f"{key} {index or 0}"
        if len(message) > MAX_EVENT_BYTES // 2:  # a worker must accept it with its time too
            decode_event(schema, encode_event(event))
    except BadEvent as error:
        named = _FIELD.search(str(error))
        field = next(filter(None, named.groups())) if named else None
        raise Refusal(400, str(error), field, index) from None
    return Posted(event, arrived)
