"""The values of a site's attributes, read back from review rows."""

import numpy as np
import polars as pl

from shillwatch.models.arrays import Rows
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import frame_type
from shillwatch.models.state.rows import Hit, Presence, presence_column


def attribute_values(schema: Schema, reviews: Rows) -> dict[str, pl.Series]:
    """Booleans, numbers, times and the hits of rules, by frame column. Categories are content."""
    values = {}
    for rule in schema.rules:
        hits = pl.Series(reviews[rule.column].copy()).replace(Hit.UNKNOWN.value, None)
        values[rule.frame_column] = hits == Hit.YES.value
    for field in schema.given:
        if not field.has_ids:
            given = reviews[presence_column(field)] == Presence.GIVEN
            column = pl.Series(np.where(given, reviews[field.column], np.nan), nan_to_null=True)
            values[field.frame_column] = column.cast(frame_type(field))
    return values
