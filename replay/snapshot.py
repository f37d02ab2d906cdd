"""Snapshots: a store's whole state as one versioned zip file. docs/state.md gives the format."""

import io
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import FORMAT_VERSION
from shillwatch.models.state.store import ROW_TYPES, Changes, Position, Store, TableName
from shillwatch.models.state.transfer import Piece, fill, pieces, stored_values
from shillwatch.replay.files import replacing
from shillwatch.replay.runner import Replay

_MANIFEST = "shillwatch.json"


class _Header(msgspec.Struct):
    format: Literal["shillwatch-snapshot"]
    version: int


class _Manifest(_Header):
    closing_sweep_due: bool
    pieces: list[TableName]
    values: list[str]
    positions: dict[int, Position]


class Snapshot(NamedTuple):
    store: MemoryStore
    closing_sweep_due: bool  # a replay saves before its closing sweep, so that it can be resumed


def check_target(path: Path) -> None:
    """Refuse to overwrite anything but a snapshot that this version can read."""
    if path.exists():
        try:
            with zipfile.ZipFile(path) as archive:
                _manifest(archive, path)
        except (OSError, KeyError, zipfile.BadZipFile, msgspec.DecodeError):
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
                header = ("shillwatch-snapshot", FORMAT_VERSION, closing_sweep_due)
                manifest = _Manifest(*header, tables, list(values), store.positions())  # type: ignore[arg-type]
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
    store = MemoryStore()
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _manifest(archive, path)
            fill(store, _read_pieces(archive, manifest))
            values = {name: archive.read(f"values/{n}") for n, name in enumerate(manifest.values)}
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from None
    except (KeyError, ValueError, EOFError, zlib.error, zipfile.BadZipFile, msgspec.DecodeError):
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
    if version != FORMAT_VERSION:
        raise UserError(
            f"{path} is a snapshot of format version {version}; this Shillwatch reads version "
            f"{FORMAT_VERSION}. Upgrade Shillwatch."
        )
    return msgspec.json.decode(stored, type=_Manifest)


def _read_pieces(archive: zipfile.ZipFile, manifest: _Manifest) -> Iterator[Piece]:
    for number, table in enumerate(manifest.pieces):
        name = f"pieces/{number}"
        yield Piece(
            table,
            np.frombuffer(archive.read(f"{name}.rows"), ROW_TYPES[table]),
            pl.read_parquet(archive.read(f"{name}.parquet")) if table == "reviews" else None,
            msgspec.msgpack.decode(archive.read(f"{name}.trail"), type=list[tuple[int, bytes]]),
        )
