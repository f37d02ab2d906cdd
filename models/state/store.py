"""What the detector asks of a store: a few generic reads, and one atomic write."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.schema.events import Event
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.schema.messages import Alert
from shillwatch.models.state.rows import SUBJECT, review_type

TableName = Literal["reviews", "subjects"]
TABLES: tuple[TableName, ...] = ("reviews", "subjects")


def row_type(schema: Schema, table: TableName) -> np.dtype[Any]:
    return review_type(schema) if table == "reviews" else SUBJECT


class Conflict(Exception):
    """Something that a commit relied on has changed since it was read. Nothing was written."""


class Position(NamedTuple):
    """How far a partition of the event log has been applied."""

    offset: int  # the next one to read
    time: float  # when the last event that was applied had arrived


class Notices(NamedTuple):
    """Review rows to be announced. alerts/outgoing.py turns them into messages."""

    schema: Schema
    rows: Rows
    review_ids: pl.Series


@dataclass
class Changes:
    """One commit: all of it happens, or none."""

    # Written whole. Each must be stored at `version - 1` (absent is 0), or it is a Conflict.
    rows: dict[TableName, Rows] = field(default_factory=dict)
    # Those of the written reviews that leave the store altogether.
    dropped: Keys | None = None
    # Distinct node keys, and what to add to their counters. A node of zeros is removed.
    counts: tuple[Keys, Array] | None = None
    # Rows of `content_columns` with distinct keys, which replace what those reviews had.
    content: pl.DataFrame | None = None
    # (user key, review key) pairs that join and leave `reviews_of`.
    linked: Array | None = None
    unlinked: Array | None = None
    # Entries that leave the audit trail, which is a set for each key, and entries that join it.
    struck: list[tuple[int, bytes]] = field(default_factory=list)
    trail: list[tuple[int, bytes]] = field(default_factory=list)
    # Keys whose content and trail are removed, but for what joins the trail in this commit.
    forgotten: Keys | None = None
    # Named values to set, or with None to remove; and values that must still be as they were.
    values: dict[str, bytes | None] = field(default_factory=dict)
    expected: dict[str, bytes | None] = field(default_factory=dict)
    # By partition. One that is behind the stored offset is ignored.
    positions: dict[int, Position] = field(default_factory=dict)
    # What the commit announces.
    verdicts: list[Notices] = field(default_factory=list)
    review_alerts: list[Notices] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)
    # Events that are applied first, and that a live store then adds to its event log.
    events: Sequence[Event] = ()
    # A store takes it even when it is full, since it serves to remove data.
    erasing: bool = False


def user_links(reviews: Rows, among: Array | bool = True) -> Array:
    """The pairs for `Changes.linked` or `unlinked`."""
    chosen = among & (reviews["user"] != 0)
    return np.stack([reviews["user"][chosen], reviews["key"][chosen]], axis=1)


class Store(Protocol):
    """Reads answer in the order of their keys, which may repeat, with arrays the caller owns."""

    @property
    def schema(self) -> Schema:
        """What the stored rows and their content are laid out by."""

    def declare(self, fields: Sequence[Field]) -> None:
        """Make exactly these of the site's fields active. The values of the others stay."""

    def rows(self, table: TableName, keys: Keys) -> Rows:
        """An unknown key gives a row of zeros with that key."""

    def reviews_and_values(
        self, keys: Keys, names: Sequence[str]
    ) -> tuple[Rows, list[bytes | None]]:
        """`rows` of reviews and `values` in one call, since every batch begins with both."""

    def counts(self, keys: Keys) -> Array:
        """int32, a column for each of COUNTERS in graph/nodes.py; zeros for an unknown node."""

    def content(self, keys: Keys) -> pl.DataFrame:
        """The schema's `content_columns`; an unknown key gives nulls beside the key."""

    def reviews_of(self, user: int) -> Keys: ...

    def trail(self, keys: Keys) -> list[tuple[int, bytes]]:
        """Every entry of these keys, in any order."""

    def trail_containing(self, part: bytes) -> list[tuple[int, bytes]]:
        """Every entry of any key that has these bytes in it, in any order."""

    def values(self, names: Sequence[str]) -> list[bytes | None]: ...

    def positions(self) -> dict[int, Position]: ...

    def scan(self, table: TableName) -> Iterator[Rows]:
        """Every row, in chunks, in any order."""

    def commit(self, changes: Changes) -> None: ...


def until_committed(store: Store, attempt: Callable[[], Changes]) -> Changes:
    """Work out changes and commit them, afresh whenever another writer got in between."""
    while True:
        changes = attempt()
        with suppress(Conflict):
            store.commit(changes)
            return changes
