"""Writing results so that an interrupted run leaves nothing half-written."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from shillwatch.models.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write to, which becomes `path` only if the block succeeds."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        partial.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}") from None
    finally:
        if partial.parent.is_dir():
            partial.unlink(missing_ok=True)


@contextmanager
def replacing_in(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Yield a folder to write these files to. They move in only if the block succeeds."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder, prefix=".partial-") as scratch:
            yield Path(scratch)
            for name in names:
                Path(scratch, name).replace(folder / name)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror or error}") from None
