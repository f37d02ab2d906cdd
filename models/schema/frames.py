"""Events as columns: what readers hand over and what the detector takes."""

from collections.abc import Iterator, Sequence
from itertools import repeat
from typing import Any

import polars as pl

from shillwatch.models.schema.events import Event

EVENT_TYPES = ("review", "label", "trust", "delete", "erase")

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
    }
)
_ABSENT = {name: pl.Series(name, [None], dtype) for name, dtype in EVENT_SCHEMA.items()}


def event_frame(events: Sequence[Event], arrived: Sequence[float] | float | None) -> pl.DataFrame:
    """Turn validated events into columns. `arrived` stands in for a missing time.

    >>> from shillwatch.models.schema.events import Review
    >>> event_frame([Review(review_id=7)], 60.0).select("review_id", "time").row(0)
    ('7', 60.0)
    """
    classes: set[type[Event]] = set(map(type, events))
    present = {name for cls in classes for name in cls.__struct_fields__}
    tags = {cls: cls.__struct_config__.tag for cls in classes}
    columns: dict[str, list[Any]] = {"type": [tags[type(event)] for event in events]}
    for name in present:
        values = list(map(getattr, events, repeat(name), repeat(None)))
        if values.count(None) < len(values) or name == "time":
            columns[name] = values
    if None in columns.get("time", ()) and arrived is not None:
        fallbacks = arrived if isinstance(arrived, Sequence) else [arrived] * len(events)
        pairs = zip(columns["time"], fallbacks, strict=True)
        columns["time"] = [fallback if own is None else own for own, fallback in pairs]
    return pl.DataFrame(
        [
            _series(name, columns[name], dtype)
            if name in columns
            else _ABSENT[name].new_from_index(0, len(events))
            for name, dtype in EVENT_SCHEMA.items()
        ]
    )


def _series(name: str, values: list[Any], dtype: pl.DataType) -> pl.Series:
    try:
        return pl.Series(name, values, dtype)
    except (TypeError, OverflowError):  # ids may be numbers
        return pl.Series(name, [None if value is None else str(value) for value in values], dtype)


def event_objects(frame: pl.DataFrame) -> Iterator[dict[str, Any]]:
    """The events of a frame as JSON-ready objects, without their absent fields."""
    for row in frame.iter_rows(named=True):
        yield {name: value for name, value in row.items() if value is not None}
