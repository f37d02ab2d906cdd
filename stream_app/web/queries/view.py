"""One consistent look at the state: the store, its mirrored rows and their columns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from shillwatch.models.learning.model import Registry
from shillwatch.models.schema.ids import canonical_ids
from shillwatch.models.state.keyed_rows import Table
from shillwatch.models.state.rows import Array, Rows
from shillwatch.models.state.store import Store
from shillwatch.stream_app.web.queries.columns import Columns

NamedKind = Literal["user", "ip", "product"]
CaseKind = Literal["review", "user", "ip", "product", "campaign"]
_ID_FIELDS = {"review": "review_id", "user": "user_id", "ip": "ip", "product": "product_id"}


@dataclass(frozen=True)
class View:
    store: Store
    reviews: Table
    subjects: Table
    columns: Columns
    models: Registry

    def members(self, kind: CaseKind, key: int) -> Array:
        """The positions of the reviews of a user, an IP, a product or a campaign; or of one."""
        if not key:
            return np.zeros(0, np.int64)
        if kind == "review":
            found = self.reviews.find(np.array([key], np.uint64))
            found = found[found >= 0]
            return found[self.columns["posted"][found]]
        return np.flatnonzero(self.columns[kind] == np.uint64(key))

    def rows(self, positions: Array) -> Rows:
        return self.reviews.all.take(positions)

    def subject(self, key: int) -> Rows:
        """One row, of zeros for a subject that was never alerted on or trusted."""
        return self.subjects.get(np.array([key], np.uint64))

    def ids(self, kind: NamedKind | Literal["review"], positions: Array) -> list[str]:
        """The id that each of these reviews has for its user, IP or product, or for itself."""
        content = self.store.content(self.columns["key"][positions])
        return canonical_ids(kind, content[_ID_FIELDS[kind]]).fill_null("").to_list()
