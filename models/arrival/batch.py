"""A frame of events made ready for the detector: hashed and tokenised, with no store involved."""

from functools import cached_property

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array
from shillwatch.models.arrival.timing import Timing
from shillwatch.models.graph.groups import Groups
from shillwatch.models.rules import rule_hits
from shillwatch.models.schema.fields import BUILT_IN, IP, PRODUCT, USER, Field, Schema
from shillwatch.models.schema.frames import EVENT_TYPES, RECORD, frame_type
from shillwatch.models.schema.hashing import hash_texts, mix
from shillwatch.models.schema.ids import address_keys, field_keys, review_keys
from shillwatch.models.state.rows import (
    COPY_BANDS,
    LABELS,
    SKETCH_HASHES,
    Hit,
    Presence,
    presence_column,
    subnet_column,
)
from shillwatch.models.state.trail import decode_record
from shillwatch.models.text.copies import signatures
from shillwatch.models.text.tokens import TEXTS_AT_ONCE, Terms, Tokens


class Batch:
    """Review, label and delete events as columns, in the order in which they are applied."""

    def __init__(self, schema: Schema, events: pl.DataFrame) -> None:
        if absent := [field for field in schema.given if field.frame_column not in events]:
            events = events.with_columns(
                pl.lit(None, frame_type(field)).alias(field.frame_column) for field in absent
            )
        self.schema, self.events = schema, events
        types = events["type"].to_physical().to_numpy()
        self.is_review, self.is_label, self.is_delete = (
            types == EVENT_TYPES.index(name) for name in ("review", "label", "delete")
        )
        self.time, self.timing = events["time"].to_numpy(), Timing(events)
        self.undated = np.zeros(len(events), bool)
        if events["undated"].null_count() < len(events):
            self.undated = _is(events["undated"], True)
        self.key = review_keys(events["review_id"])
        self.reviews = Groups(self.key)
        self.label = np.zeros(len(events), np.int8)
        self.by_analyst = self.audit = np.zeros(len(events), bool)
        self.covered = np.zeros(len(events), np.uint32)  # the stamp that a decision names
        if self.is_label.any():
            for name, label in LABELS.items():
                self.label[_is(events["label"], name)] = label
            self.by_analyst = _is(events["source"], "analyst")
            self.audit = _is(events["audit"], True)
            if events[RECORD].null_count() < len(events):
                self.covered[:] = [decode_record(each or "{}").stamp for each in events[RECORD]]
        self.content = self._content()

    def __len__(self) -> int:
        return len(self.events)

    @cached_property
    def rounds(self) -> list[Array]:
        """The first event of every review, then the second, and so on."""
        everything = np.arange(len(self))
        if len(self.reviews.keys) == len(self):
            return [everything]
        (turn,) = self.reviews.earlier([np.ones(len(self), np.int64)], everything)
        turns = Groups(turn)
        return np.split(turns.order(), turns.sizes.cumsum()[:-1])

    def _content(self) -> dict[str, Array]:
        """The columns of a review row that an edit replaces."""
        events = self.events
        rating = np.rint(np.nan_to_num(events["rating"].to_numpy()) * 10).astype(np.uint8)
        content: dict[str, Array] = {}
        for field in (*BUILT_IN, *self.schema.given):
            content |= _row_columns(field, events[field.frame_column])
        stamp = mix(
            mix(mix(content[USER.column], content[IP.column]), content[PRODUCT.column]), rating
        )

        given = events["text"].to_list() if events["text"].null_count() < len(events) else []
        length = np.zeros(len(events), np.int64)
        length[: len(given)] = [len(text.strip()) if text else 0 for text in given]
        self.with_text = np.flatnonzero(length)
        texts = [given[row] for row in self.with_text.tolist()]
        stamp[self.with_text] ^= hash_texts(texts, 0)
        copies = np.zeros((len(events), COPY_BANDS), np.uint64)
        sketch = np.zeros((len(events), SKETCH_HASHES), np.uint16)
        self.terms: list[Terms] = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            tokens = Tokens(texts[start : start + TEXTS_AT_ONCE])
            rows = self.with_text[start : start + TEXTS_AT_ONCE]
            copies[rows], sketch[rows] = signatures(tokens)
            self.terms.append(tokens.terms())
        content["ignored"] = np.zeros(len(events), bool)
        if ignoring := [rule for rule in self.schema.rules if rule.then == "ignore"]:
            content |= (hits := rule_hits(self.schema, ignoring, events, {}))
            content["ignored"] = np.any([hit == Hit.YES for hit in hits.values()], axis=0)
        return content | {
            "stamp": stamp.astype(np.uint32),
            "copies": copies,
            "sketch": sketch,
            "rating": rating,
            "length": np.minimum(length, 60_000).astype(np.uint16),
        }


def _row_columns(field: Field, values: pl.Series) -> dict[str, Array]:
    if field.addresses:
        keys, subnets = address_keys(field, values)
        return {field.column: keys, subnet_column(field): subnets}
    if field.is_link:
        return {field.column: field_keys(field, values)}
    if field.has_ids:
        stored: Array = field_keys(field, values)
        given = stored != 0
    else:
        stored, given = (
            values.cast(pl.Float64).fill_null(0).to_numpy(),
            values.is_not_null().to_numpy(),
        )
    presence = np.where(given, np.uint8(Presence.GIVEN), np.uint8(Presence.MISSING))
    return {field.column: stored, presence_column(field): presence}


def _is(column: pl.Series, value: str | bool) -> Array:
    return column.eq_missing(value).to_numpy()
