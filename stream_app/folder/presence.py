"""What the processes on one folder know of each other."""

import fcntl
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from shillwatch.stream_app.folder.database import Database
from shillwatch.stream_app.live.board import SweepBoard, WorkerNote


@contextmanager
def claim(folder: Path) -> Iterator[bool]:
    """Whether this process is the one that runs the folder. It ceases to be however it ends."""
    with (folder / "owner.lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            is_ours = False
        else:
            is_ours = True
        yield is_ours


class FolderBoard(SweepBoard):
    def __init__(self, database: Database) -> None:
        self._database = database

    def now(self) -> float:
        return time.time()

    def review_rows(self) -> int:
        return self._database.column("SELECT coalesce(max(slot), 0) FROM reviews")[0]

    def workers(self) -> list[WorkerNote]:
        return []

    def _read(self, name: str) -> bytes | None:
        return next(
            iter(self._database.column("SELECT value FROM notes WHERE name = ?", name)), None
        )

    def _write(self, name: str, note: bytes) -> None:
        with self._database.writing():
            self._database.query("REPLACE INTO notes VALUES (?, ?)", name, note)
