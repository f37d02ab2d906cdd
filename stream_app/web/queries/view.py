"""One consistent look at the state: the store, its mirrored rows and their columns."""

from dataclasses import dataclass

import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.detector import Detector
from shillwatch.models.learning.model import Registry
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.schema.ids import canonical_ids
from shillwatch.models.state.keyed_rows import KeyedRows
from shillwatch.models.state.store import Store
from shillwatch.stream_app.web.queries.columns import Columns
from shillwatch.stream_app.web.queries.ledger import Ledger


@dataclass(frozen=True)
class View:
    """A case's `kind` is "review", "campaign", or the name of a link."""

    schema: Schema
    store: Store
    reviews: KeyedRows
    subjects: KeyedRows
    columns: Columns
    ledger: Ledger
    models: Registry
    detector: Detector  # for dry runs

    @property
    def case_kinds(self) -> list[str]:
        return ["review", *(link.name for link in self.schema.links), "campaign"]

    @property
    def alert_kinds(self) -> list[str]:
        return ["campaign", "review", *(link.name for link in self.schema.alertable)]

    def keys_of(self, kind: str) -> Array:
        """For every review, the key of its campaign or of one of its links."""
        link = self.schema.link(kind)
        return self.columns[link.column if link else kind]

    def members(self, kind: str, key: int) -> Array:
        """The positions of a case's reviews."""
        if not key or kind not in self.case_kinds:
            return np.zeros(0, np.int64)
        if kind == "review":
            return self.posted(np.array([key], np.uint64))
        return np.flatnonzero(self.keys_of(kind) == np.uint64(key))

    def posted(self, keys: Keys) -> Array:
        """The positions of those of these reviews that are stored, and not erased."""
        found = self.reviews.find(keys)
        found = found[found >= 0]
        return found[self.columns["posted"][found]]

    def rows(self, positions: Array) -> Rows:
        return self.reviews.all.take(positions)

    def subject(self, key: int) -> Rows:
        """One row, of zeros for a subject that was never alerted on or trusted."""
        return self.subjects.get(np.array([key], np.uint64))

    def review_ids(self, positions: Array) -> list[str]:
        content = self.store.content(self.columns["key"][positions])
        return content["review_id"].fill_null("").to_list()

    def link_ids(self, link: Field, positions: Array) -> list[str]:
        """The value that each of these reviews has for a link."""
        content = self.store.content(self.columns["key"][positions])
        return canonical_ids(link, content[link.frame_column]).fill_null("").to_list()
