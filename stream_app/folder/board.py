"""The sweeper's board, in the folder's database."""

import time

from shillwatch.stream_app.folder.database import Database
from shillwatch.stream_app.live.board import SweepBoard, WorkerNote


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
        return self._database.note(name)

    def _write(self, name: str, note: bytes) -> None:
        self._database.keep_note(name, note)
