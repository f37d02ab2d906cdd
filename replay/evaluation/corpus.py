"""A labelled dump as the methods see it: the reviews on one side, their labels on the other."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.graph.groups import Groups
from shillwatch.models.published import Network
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import FAKE, are_evidence, labels_of
from shillwatch.models.text.tokens import TEXTS_AT_ONCE, Terms, Tokens
from shillwatch.replay.evaluation.chinese import reference_jieba

FEWEST_OF_A_CLASS = 50  # five to a fold
MOST_REVIEWS = 1_000_000
_EVENTS_AT_ONCE = 16_384


@dataclass
class Corpus:
    """The detector's rows, from before any label was applied."""

    reviews: Rows
    store: MemoryStore

    @property
    def has_graph(self) -> bool:
        """Whether any two reviews share a user or an IP."""
        return any((Groups(self.reviews[kind]).other_rows() > 0).any() for kind in ("user", "ip"))

    @cached_property
    def network(self) -> Network:
        return Network(self.reviews, self._terms())

    def _terms(self) -> Terms:
        texts = self.store.content(self.reviews["key"])["text"].fill_null("").to_list()
        parts = (
            Tokens(texts[start : start + TEXTS_AT_ONCE], reference_jieba).terms(characters=False)
            for start in range(0, len(texts), TEXTS_AT_ONCE)
        )
        return Terms.join([slots for part in parts for slots in part.split()])


def load_corpus(schema: Schema, events: pl.DataFrame) -> tuple[Corpus, Array]:
    """The reviews of a log, and which of them its labels call fake."""
    _check_events(events)
    is_label = events["type"] == "label"
    store = MemoryStore(schema)
    _feed(store, events.filter(~is_label))
    rows = store.tables["reviews"].all
    reviews = rows.compress(are_evidence(rows))
    reviews = reviews.take(reviews["key"].argsort())  # so that no file's order decides a fold
    _feed(store, events.filter(is_label))
    fake = labels_of(store.rows("reviews", reviews["key"])) == FAKE
    fakes, others = np.count_nonzero(fake), np.count_nonzero(~fake)
    if min(fakes, others) < FEWEST_OF_A_CLASS:
        raise UserError(
            f"Too small to cross-validate: it takes {FEWEST_OF_A_CLASS} fake reviews and "
            f"{FEWEST_OF_A_CLASS} others, and there are {fakes:,} and {others:,}"
        )
    return Corpus(reviews, store), fake


def _check_events(events: pl.DataFrame) -> None:
    if not (events["label"] == "fake").any():
        raise UserError(
            "No review is labelled fake, so there is nothing to grade. Name the labels with "
            "--column label=HEADER_OR_NUMBER and --fake-value, or rank the reviews without "
            "labels with `shillwatch replay`"
        )
    if (events["type"] == "review").sum() > MOST_REVIEWS:
        raise UserError(f"Evaluation takes at most {MOST_REVIEWS:,} reviews. Give it a part")


def _feed(store: MemoryStore, events: pl.DataFrame) -> None:
    detector = Detector(store)
    for batch in events.iter_slices(_EVENTS_AT_ONCE):
        detector.process(batch)
