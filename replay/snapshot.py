"""Snapshots: a store's whole state as one versioned zip file. docs/state.md gives the format."""

import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.arrays import Rows
from shillwatch.models.errors import UserError
from shillwatch.models.migrations import MIGRATIONS
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import FORMAT_VERSION
from shillwatch.models.state.store import Changes, Position, Store, TableName, row_type
from shillwatch.models.state.transfer import Piece, fill, pieces, stored_values
from shillwatch.replay.files import replacing
from shillwatch.replay.runner import Replay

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
    closing_sweep_due: bool
    pieces: list[TableName]
    values: list[str]
    positions: dict[int, Position]
    schema: Schema = msgspec.field(default_factory=Schema)


class Snapshot(NamedTuple):
    store: MemoryStore
    closing_sweep_due: bool  # a replay saves before its closing sweep, so that it can be resumed


def check_target(path: Path) -> None:
    """Refuse to overwrite anything but a snapshot that this version can read."""
    if path.exists():
        try:
            with zipfile.ZipFile(path) as archive:
                _manifest(archive, path)
        except (OSError, *_DAMAGE):
            raise UserError(f"{path} exists and is no snapshot. Choose another name.") from None


def save_snapshot(store: Store, path: Path, *, closing_sweep_due: bool = False) -> None:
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
                    closing_sweep_due=closing_sweep_due,
                    pieces=tables,
                    values=list(values),
                    positions=store.positions(),
                    schema=store.schema,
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


def load_snapshot(path: Path) -> Snapshot:
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive, path)
            store = MemoryStore(manifest.schema)
            fill(store, _read_pieces(archive, manifest))
            values = dict(_read_values(archive, manifest))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from None
    except _DAMAGE:
        raise UserError(f"{path} is no Shillwatch snapshot, or is damaged") from None
    store.commit(Changes(values=dict(values), positions=manifest.positions))
    return Snapshot(store, manifest.closing_sweep_due)


def load_swept(path: Path) -> MemoryStore:
    """The state that a snapshot's replay or service last showed. Its alerts count as sent."""
    store, closing_sweep_due = load_snapshot(path)
    if closing_sweep_due:
        Replay(store).sweep()
        store.outbox.clear()
    return store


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


def _read_values(archive: zipfile.ZipFile, manifest: _Manifest) -> Iterator[tuple[str, bytes]]:
    for number, name in enumerate(manifest.values):
        value = archive.read(f"values/{number}")
        for version in range(manifest.version, FORMAT_VERSION):
            value = MIGRATIONS[version].upgrade_value(name, value)
        yield name, value
