"""A frame of events made ready for the detector: hashed and tokenised, with no store involved."""

from functools import cached_property

import numpy as np
import polars as pl

from shillwatch.models.graph.groups import Groups
from shillwatch.models.schema.frames import EVENT_TYPES
from shillwatch.models.schema.ids import address_keys, entity_keys, hash_texts, mix
from shillwatch.models.state.rows import COPY_BANDS, FAKE, GENUINE, UNLABELLED, Array
from shillwatch.models.text.tokens import TEXTS_AT_ONCE, Terms, Tokens

_LABELS = {"fake": FAKE, "genuine": GENUINE, "none": UNLABELLED}


class Batch:
    """Review, label and delete events as columns, in the order in which they are applied."""

    def __init__(self, events: pl.DataFrame) -> None:
        self.events = events
        types = events["type"].to_physical().to_numpy()
        self.is_review, self.is_label, self.is_delete = (
            types == EVENT_TYPES.index(name) for name in ("review", "label", "delete")
        )
        self.time = events["time"].to_numpy()
        self.undated = np.zeros(len(events), bool)
        if events["undated"].null_count() < len(events):
            self.undated = _is(events["undated"], True)
        self.key = entity_keys("review", events["review_id"])
        self.reviews = Groups(self.key)
        self.label = np.zeros(len(events), np.int8)
        self.by_analyst = self.audit = np.zeros(len(events), bool)
        if self.is_label.any():
            for name, label in _LABELS.items():
                self.label[_is(events["label"], name)] = label
            self.by_analyst = _is(events["source"], "analyst")
            self.audit = _is(events["audit"], True)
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
        """The fields of a review row that an edit replaces."""
        events = self.events
        rating = np.rint(np.nan_to_num(events["rating"].to_numpy()) * 10).astype(np.uint8)
        ip, subnet = address_keys(events["ip"])
        user = entity_keys("user", events["user_id"])
        product = entity_keys("product", events["product_id"])
        stamp = mix(mix(mix(user, ip), product), rating)

        given = events["text"].to_list() if events["text"].null_count() < len(events) else []
        length = np.zeros(len(events), np.int64)
        length[: len(given)] = [len(text.strip()) if text else 0 for text in given]
        self.with_text = np.flatnonzero(length)
        texts = [given[row] for row in self.with_text.tolist()]
        stamp[self.with_text] ^= hash_texts(texts, 0)
        copies = np.zeros((len(events), COPY_BANDS), np.uint64)
        self.terms: list[Terms] = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            tokens = Tokens(texts[start : start + TEXTS_AT_ONCE])
            copies[self.with_text[start : start + TEXTS_AT_ONCE]] = tokens.copy_keys()
            self.terms.append(tokens.terms())
        return {
            "stamp": stamp.astype(np.uint32),
            "user": user,
            "ip": ip,
            "subnet": subnet,
            "product": product,
            "copies": copies,
            "rating": rating,
            "length": np.minimum(length, 60_000).astype(np.uint16),
        }


def _is(column: pl.Series, value: str | bool) -> Array:
    return column.eq_missing(value).to_numpy()
