"""What a page showed of its reviews: enough to tell if they have changed, and the evidence."""

import numpy as np
import polars as pl

from shillwatch.models.alerts.outgoing import verdicts_of
from shillwatch.models.arrays import Rows
from shillwatch.models.arrival.transitions import content_version
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.messages import ShownReview
from shillwatch.models.state.rows import VERDICT
from shillwatch.models.state.store import Notices

AS_SHOWN = ("filter", "analyst", "verdict")
SIGHT = np.dtype(
    [
        ("key", "<u8"),
        ("content", "<u8"),
        ("analyst_time", "<f8"),
        ("filter", "i1"),
        ("analyst", "i1"),
        ("verdict", VERDICT),
    ]
)


def sight_of(schema: Schema, reviews: Rows) -> Rows:
    sight = np.zeros(len(reviews), SIGHT)
    for name in ("key", "analyst_time", *AS_SHOWN):
        sight[name] = reviews[name]
    sight["content"] = content_version(schema, reviews)
    return sight


def shown_reviews(schema: Schema, reviews: Rows, content: pl.DataFrame) -> list[ShownReview]:
    verdicts = verdicts_of(Notices(schema, reviews, content["review_id"]))
    return [
        ShownReview(
            text=text,
            rating=tenths / 10 or None,
            score=verdict.score,
            calibrated=verdict.calibrated,
            reasons=verdict.reasons,
            model_version=verdict.model_version,
            revision=verdict.revision,
        )
        for verdict, text, tenths in zip(
            verdicts, content["text"], reviews["rating"].tolist(), strict=True
        )
    ]
