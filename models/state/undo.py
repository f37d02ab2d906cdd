"""Taking back a run of commits that wrote only rows and values, as a sweep does."""

from dataclasses import dataclass, field

import numpy as np

from shillwatch.models.arrays import Rows
from shillwatch.models.graph.nodes import count_changes
from shillwatch.models.state.rows import join_rows
from shillwatch.models.state.store import Changes, Store, TableName


@dataclass
class Overwritten:
    """What some commits have replaced, in their order."""

    rows: dict[TableName, list[Rows]] = field(default_factory=dict)
    values: dict[str, bytes | None] = field(default_factory=dict)

    def note(self, store: Store, changes: Changes) -> None:
        """Call it before the commit."""
        for table, rows in changes.rows.items():
            self.rows.setdefault(table, []).append(store.rows(table, rows["key"]))
        names = list(changes.values)
        self.values = dict(zip(names, store.values(names), strict=True)) | self.values

    def first_rows(self) -> dict[TableName, Rows]:
        """Each row as it was before the first of the commits."""
        joined = {table: join_rows(parts) for table, parts in self.rows.items()}
        return {
            table: rows.take(np.sort(np.unique(rows["key"], return_index=True)[1]))
            for table, rows in joined.items()
        }

    def undo(self, store: Store) -> None:
        changes = Changes(self.first_rows(), values=self.values)
        for table, rows in changes.rows.items():
            present = store.rows(table, rows["key"])
            rows["version"] = present["version"] + 1
            if table == "reviews":
                changes.counts = count_changes(store.schema, present, rows)
        store.commit(changes)
