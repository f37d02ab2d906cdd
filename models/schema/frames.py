"""Events as columns: what readers hand over and what the detector takes."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import repeat
from typing import Any

import msgspec
import polars as pl

from shillwatch.models.schema.events import Event, event_attributes
from shillwatch.models.schema.fields import Field, Schema

EVENT_TYPES = ("review", "label", "trust", "delete", "erase")
RECORD = "decision_record"  # as JSON

# A field that an event lacks is null. Times are Unix seconds, and `time` is never null.
EVENT_SCHEMA = pl.Schema(
    {
        "type": pl.Enum(EVENT_TYPES),
        "time": pl.Float64(),
        "review_id": pl.String(),
        "user_id": pl.String(),
        "ip": pl.String(),
        "product_id": pl.String(),
        "rating": pl.Float64(),
        "text": pl.String(),
        "undated": pl.Boolean(),
        "label": pl.String(),
        "source": pl.String(),
        "audit": pl.Boolean(),
        "kind": pl.String(),
        "id": pl.String(),
        "until": pl.Float64(),
        "actor": pl.String(),
        "note": pl.String(),
        "idempotency_key": pl.String(),
        RECORD: pl.String(),
    }
)
# A further column that a frame may have: when each event entered the log, where that is known.
ARRIVED = "arrived"


def frame_type(field: Field) -> pl.DataType:
    return (
        pl.String() if field.has_ids else pl.Boolean() if field.kind == "boolean" else pl.Float64()
    )


def event_columns(schema: Schema) -> pl.Schema:
    """EVENT_SCHEMA, and a column for each of the site's own fields."""
    return pl.Schema(EVENT_SCHEMA | {f.frame_column: frame_type(f) for f in schema.given})


@cache
def _absent(schema: Schema) -> dict[str, pl.Series]:
    return {name: pl.Series(name, [None], dtype) for name, dtype in event_columns(schema).items()}


def event_frame(
    schema: Schema, events: Sequence[Event], arrived: Sequence[float] | float | None
) -> pl.DataFrame:
    """Turn validated events into columns. `arrived` stands in for a missing time.

    >>> from shillwatch.models.schema.events import Review
    >>> event_frame(Schema(), [Review(review_id=7)], 60.0).select("review_id", "time").row(0)
    ('7', 60.0)
    """
    classes: set[type[Event]] = set(map(type, events))
    tags = {cls: cls.__struct_config__.tag for cls in classes}
    renamed = {name: field.frame_column for name, field in event_attributes(schema).items()}
    columns: dict[str, list[Any]] = {"type": [tags[type(event)] for event in events]}
    for name in {name for cls in classes for name in cls.__struct_fields__}:
        values = list(map(getattr, events, repeat(name), repeat(None)))
        if values.count(None) < len(values) or name == "time":
            columns[renamed.get(name, name)] = values
    if RECORD in columns:
        columns[RECORD] = [each and msgspec.json.encode(each).decode() for each in columns[RECORD]]
    if None in columns.get("time", ()) and arrived is not None:
        fallbacks = arrived if isinstance(arrived, Sequence) else [arrived] * len(events)
        pairs = zip(columns["time"], fallbacks, strict=True)
        columns["time"] = [fallback if own is None else own for own, fallback in pairs]
    return pl.DataFrame(
        [
            _series(name, columns[name], null.dtype)
            if name in columns
            else null.new_from_index(0, len(events))
            for name, null in _absent(schema).items()
        ]
    )


def _series(name: str, values: list[Any], dtype: pl.DataType) -> pl.Series:
    try:
        return pl.Series(name, values, dtype)
    except (TypeError, OverflowError):  # ids may be numbers
        return pl.Series(name, [None if value is None else str(value) for value in values], dtype)


def event_key(frame_column: str) -> str:
    """
    >>> event_key("source:device_id"), event_key("user_id")
    ('device_id', 'user_id')
    """
    return frame_column.rpartition(":")[2]


def event_objects(frame: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """The events of a frame as JSON-ready objects, without their absent fields."""
    keys = list(map(event_key, frame.columns))
    for row in frame.iter_rows():
        event = {key: value for key, value in zip(keys, row, strict=True) if value is not None}
        if RECORD in event:
            event[RECORD] = msgspec.json.decode(event[RECORD])
        yield event
