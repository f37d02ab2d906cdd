"""A store's state in pieces, for snapshots. Counters are not copied: they follow from the rows."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import polars as pl

from shillwatch.models.alerts.verdicts import REVISION_FLOOR
from shillwatch.models.arrays import Rows
from shillwatch.models.graph.nodes import count_changes
from shillwatch.models.learning.model import CATALOGUE, Catalogue, value_name
from shillwatch.models.state.register import REGISTER
from shillwatch.models.state.rows import State, copy_rows
from shillwatch.models.state.store import TABLES, Changes, Store, TableName, user_links

# Stored values.
LOG_ID = "log_id"  # which event log the positions belong to
EXPIRED_BEFORE = "expired_before"  # retention has dropped reviews that are older than this
FOOTING = "footing"  # what the state holds beyond its event log
COMPARED = "compared"  # how far published messages are known to agree with the state
UNSENT = "unsent"  # what a backup's state had announced and not yet published
NEEDS_TOKEN = "needs_token"  # the site has had named tokens, so it is never open to all again


class Piece(NamedTuple):
    table: TableName
    rows: Rows
    content: pl.DataFrame | None
    trail: list[tuple[int, bytes]]


def piece_of(store: Store, table: TableName, rows: Rows) -> Piece:
    posted = rows["key"][rows["state"] == State.POSTED] if table == "reviews" else None
    content = None if posted is None else store.content(posted)
    return Piece(table, rows, content, store.trail(rows["key"].copy()))


def pieces(store: Store, rows_at_once: int = 65_536) -> Iterator[Piece]:
    for table in TABLES:
        for rows in store.scan(table):
            for start in range(0, len(rows), rows_at_once):
                yield piece_of(store, table, rows[start : start + rows_at_once])


def stored_values(store: Store) -> dict[str, bytes]:
    """The models, and the few other values that belong to the state."""
    names = [
        CATALOGUE,
        REGISTER,
        REVISION_FLOOR,
        LOG_ID,
        EXPIRED_BEFORE,
        FOOTING,
        COMPARED,
        UNSENT,
        NEEDS_TOKEN,
    ]
    values = dict(zip(names, store.values(names), strict=True))
    models = list(map(value_name, Catalogue.decode(values[CATALOGUE]).versions))
    values |= zip(models, store.values(models), strict=True)
    return {name: value for name, value in values.items() if value is not None}


def uncounted_changes(piece: Piece) -> Changes:
    """What puts a piece, but for its counts, into a store that lacks it. Nothing is announced."""
    rows = copy_rows(piece.rows)
    rows["version"] = 1
    linked = user_links(rows) if piece.table == "reviews" else None
    return Changes({piece.table: rows}, content=piece.content, linked=linked, trail=piece.trail)


def fill(store: Store, source: Iterable[Piece]) -> None:
    for piece in source:
        changes = uncounted_changes(piece)
        if piece.table == "reviews":
            changes.counts = count_changes(store.schema, piece.rows[:0], piece.rows)
        store.commit(changes)
