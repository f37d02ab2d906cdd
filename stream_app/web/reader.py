"""Hands out views of the state, one at a time, each as fresh as the store."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from shillwatch.models.arrays import Keys
from shillwatch.models.detector import Detector
from shillwatch.models.learning.model import Registry
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.store import Store
from shillwatch.stream_app.live.mirror import Mirror
from shillwatch.stream_app.web.queries.columns import Columns
from shillwatch.stream_app.web.queries.ledger import Ledger
from shillwatch.stream_app.web.queries.view import View


class MemoryRows:
    """A snapshot's rows in the shape of a Mirror. They never change."""

    def __init__(self, store: MemoryStore) -> None:
        self.schema = store.schema
        self.reviews, self.subjects = store.tables["reviews"], store.tables["subjects"]
        self.on_trail: Callable[[Keys], None] | None = None

    def refresh(self) -> int:
        return 0


class Reader:
    def __init__(self, store: Store, rows: Mirror | MemoryRows) -> None:
        self.store = store
        self._rows = rows
        self._lock = threading.Lock()
        self._view: View | None = None
        self.refresh()

    @contextmanager
    def view(self) -> Iterator[View]:
        with self._lock:
            changed, rows = self._rows.refresh(), self._rows
            # A mirror starts a new table after a restore, which may also reuse a model's version.
            if not self._view or self._view.reviews is not rows.reviews:
                self._view = View(
                    schema=rows.schema,
                    store=self.store,
                    reviews=rows.reviews,
                    subjects=rows.subjects,
                    columns=Columns(rows.schema, rows.reviews),
                    ledger=Ledger(self.store),
                    models=Registry(self.store),
                    detector=Detector(self.store),
                )
                rows.on_trail = self._view.ledger.read_again
            elif changed:
                self._view.columns.catch_up()
            yield self._view

    def refresh(self) -> None:
        with self.view():
            pass
