"""What posted events are answered with."""

from collections.abc import Sequence
from typing import cast

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.outgoing import verdicts_of
from shillwatch.models.arrays import Rows
from shillwatch.models.detector import Detector
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import ARRIVED, event_frame
from shillwatch.models.schema.messages import Verdict
from shillwatch.models.state.rows import State
from shillwatch.models.state.store import Notices, Store
from shillwatch.stream_app.web.intake.parsing import Posted
from shillwatch.stream_app.web.refusal import Refusal


class Accepted(msgspec.Struct):
    """The answer to an event that names no stored review."""

    accepted: bool


def answers_from(schema: Schema, rows: Rows, review_ids: pl.Series) -> list[Verdict | Accepted]:
    """`rows` has the row of each event's review."""
    posted = np.flatnonzero(rows["state"] == State.POSTED)
    verdicts = verdicts_of(Notices(schema, rows.take(posted), review_ids.gather(posted)))
    by_place = dict(zip(posted.tolist(), verdicts, strict=True))
    return [by_place.get(place) or Accepted(True) for place in range(len(rows))]


def dry_answers(store: Store, detector: Detector, events: list[Posted]) -> list[Verdict | Accepted]:
    """The answers that these events would get."""
    if not events:
        return []
    frame = posted_frame(store.schema, events)
    if (index := frame["review_id"].is_null().arg_true().first()) is not None:
        raise Refusal(400, "A dry run takes no `trust` or `erase`", "type", cast(int, index))
    return answers_from(store.schema, detector.preview(frame), frame["review_id"])


def posted_frame(schema: Schema, events: Sequence[Posted]) -> pl.DataFrame:
    arrived = pl.Series(ARRIVED, [each.arrived for each in events], pl.Float64)
    return event_frame(schema, [each.event for each in events], None).insert_column(0, arrived)
