"""Snapshots: a store's whole state as one versioned zip file. docs/state.md gives the format."""

import io
import lzma
import os
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.arrays import Rows
from shillwatch.models.errors import UserError
from shillwatch.models.learning.model import Registry
from shillwatch.models.migrations import MIGRATIONS
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import FORMAT_VERSION
from shillwatch.models.state.store import Changes, Position, Store, TableName, row_type
from shillwatch.models.state.transfer import Piece, fill, pieces, stored_values
from shillwatch.models.state.undo import Overwritten
from shillwatch.models.sweep.run import AlertPolicy
from shillwatch.replay.files import replacing
from shillwatch.replay.runner import Replay

STANDARD_INPUT = Path("-")
_MANIFEST = "shillwatch.json"
# A damaged header can also name a compression or an encryption, which gives a RuntimeError.
_DAMAGE = (
    KeyError,
    ValueError,
    EOFError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
    msgspec.DecodeError,
    pl.exceptions.PolarsError,
)


class _Header(msgspec.Struct):
    format: Literal["shillwatch-snapshot"]
    version: int


class _Manifest(_Header):
    pieces: list[TableName]
    values: list[str]
    positions: dict[int, Position]
    schema: Schema = msgspec.field(default_factory=Schema)
    closing_sweep_due: bool = False  # up to format 3, a replay was saved before that sweep
    before_closing: list[TableName] | None = None
    is_live: bool = False


class Snapshot(NamedTuple):
    store: MemoryStore  # as its replay or service last showed it
    before_closing: Overwritten | None  # what a replay's closing sweep replaced


def check_target(path: Path) -> None:
    """Refuse to overwrite anything but a snapshot that this version can read."""
    if path.exists():
        try:
            with zipfile.ZipFile(path) as archive:
                _manifest(archive, path)
        except (OSError, *_DAMAGE):
            raise UserError(f"{path} exists and is no snapshot. Choose another name.") from None


def save_snapshot(
    store: Store, path: Path, before_closing: Overwritten | None = None, *, is_live: bool = False
) -> None:
    """Write a store that nobody is changing. The file is for its owner only: it holds texts."""
    check_target(path)
    values, tables = stored_values(store), []
    with replacing(path) as partial:
        partial.touch(mode=0o600)
        with partial.open("wb") as file:
            with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for number, piece in enumerate(pieces(store)):
                    tables.append(piece.table)
                    _write_piece(archive, f"pieces/{number}", piece)
                for number, value in enumerate(values.values()):
                    archive.writestr(f"values/{number}", value)
                manifest = _Manifest(
                    format="shillwatch-snapshot",
                    version=FORMAT_VERSION,
                    pieces=tables,
                    values=list(values),
                    positions=store.positions(),
                    schema=store.schema,
                    is_live=is_live,
                    before_closing=_write_overwritten(archive, before_closing),
                )
                archive.writestr(_MANIFEST, msgspec.json.encode(manifest))
            file.flush()
            os.fsync(file.fileno())


def _write_piece(archive: zipfile.ZipFile, name: str, piece: Piece) -> None:
    archive.writestr(f"{name}.rows", piece.rows.tobytes())
    archive.writestr(f"{name}.trail", msgspec.msgpack.encode(sorted(piece.trail)))
    if piece.content is not None:
        piece.content.write_parquet(content := io.BytesIO(), statistics=False)
        archive.writestr(f"{name}.parquet", content.getvalue(), zipfile.ZIP_STORED)


def _write_overwritten(
    archive: zipfile.ZipFile, overwritten: Overwritten | None
) -> list[TableName] | None:
    if not overwritten:
        return None
    for table, rows in overwritten.first_rows().items():
        archive.writestr(f"before-closing/{table}.rows", rows.tobytes())
    archive.writestr("before-closing/values", msgspec.msgpack.encode(overwritten.values))
    return list(overwritten.rows)


def load_snapshot(path: Path) -> Snapshot:
    """`-` is standard input. The snapshot's alerts count as sent."""
    with _opened(path) as (archive, manifest):
        store = MemoryStore(manifest.schema)
        fill(store, _read_pieces(archive, manifest))
        values = {
            name: _value(archive.read(f"values/{number}"), name, manifest)
            for number, name in enumerate(manifest.values)
        }
        before_closing = _read_overwritten(archive, manifest)
    store.commit(Changes(values=dict(values), positions=manifest.positions))
    if manifest.closing_sweep_due:
        store.overwritten = before_closing = Overwritten()
        # The options of that replay are not stored, but its last model has their threshold.
        Replay(store, policy=AlertPolicy(Registry(store).current().alert_threshold)).sweep()
        store.overwritten = None
        store.outbox.clear()
    return Snapshot(store, before_closing)


def is_backup(path: Path) -> bool:
    """Whether it comes from a live service, and so may hold what no file can give back."""
    with _opened(path) as (_, manifest):
        return manifest.is_live or bool(manifest.positions)


def read_rows(path: Path) -> Iterator[tuple[TableName, Rows]]:
    with _opened(path) as (archive, manifest):
        for number, table in enumerate(manifest.pieces):
            yield table, _rows(archive.read(f"pieces/{number}.rows"), table, manifest)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, _Manifest]]:
    try:
        source = io.BytesIO(sys.stdin.buffer.read()) if path == STANDARD_INPUT else path
        with zipfile.ZipFile(source) as archive:
            yield archive, _manifest(archive, path)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from None
    except _DAMAGE:
        raise UserError(f"{path} is no Shillwatch snapshot, or is damaged") from None


def _manifest(archive: zipfile.ZipFile, path: Path) -> _Manifest:
    stored = archive.read(_MANIFEST)
    version = msgspec.json.decode(stored, type=_Header).version
    if version != FORMAT_VERSION and version not in MIGRATIONS:
        raise UserError(
            f"{path} is a snapshot of format version {version}; this Shillwatch reads up to "
            f"version {FORMAT_VERSION}. Upgrade Shillwatch."
        )
    return msgspec.json.decode(stored, type=_Manifest)


def _read_pieces(archive: zipfile.ZipFile, manifest: _Manifest) -> Iterator[Piece]:
    for number, table in enumerate(manifest.pieces):
        name = f"pieces/{number}"
        yield Piece(
            table,
            _rows(archive.read(f"{name}.rows"), table, manifest),
            pl.read_parquet(archive.read(f"{name}.parquet")) if table == "reviews" else None,
            msgspec.msgpack.decode(archive.read(f"{name}.trail"), type=list[tuple[int, bytes]]),
        )


def _rows(stored: bytes, table: TableName, manifest: _Manifest) -> Rows:
    if manifest.version == FORMAT_VERSION:
        return np.frombuffer(stored, row_type(manifest.schema, table))
    rows = np.frombuffer(stored, MIGRATIONS[manifest.version].row_type(manifest.schema, table))
    for version in range(manifest.version, FORMAT_VERSION):
        rows = MIGRATIONS[version].upgrade_rows(manifest.schema, table, rows)
    return rows


def _value(stored: bytes, name: str, manifest: _Manifest) -> bytes:
    for version in range(manifest.version, FORMAT_VERSION):
        stored = MIGRATIONS[version].upgrade_value(name, stored)
    return stored


def _read_overwritten(archive: zipfile.ZipFile, manifest: _Manifest) -> Overwritten | None:
    if manifest.before_closing is None:
        return None
    rows = {
        table: [_rows(archive.read(f"before-closing/{table}.rows"), table, manifest)]
        for table in manifest.before_closing
    }
    stored = archive.read("before-closing/values")
    values = msgspec.msgpack.decode(stored, type=dict[str, bytes | None])
    return Overwritten(rows, {n: v and _value(v, n, manifest) for n, v in values.items()})
