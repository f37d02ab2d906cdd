"""What processes tell each other besides the state: who is alive, and who sweeps."""

import secrets

import msgspec

from shillwatch.stream_app.live.board import SweepBoard, WorkerNote
from shillwatch.stream_app.redis.connection import Connection

_SILENT_SECONDS = 10


class Lease:
    """A key that one process holds until it stops renewing it."""

    def __init__(self, connection: Connection, name: str, seconds: float) -> None:
        self.token = ""
        self._connection, self._name, self._milliseconds = connection, name, int(seconds * 1000)

    def take(self) -> bool:
        """It takes a new token each time, so nothing from an earlier hold can be written."""
        self.token = secrets.token_hex(8)
        return bool(self._connection.control("take", self._name, self.token, self._milliseconds))

    def renew(self) -> bool:
        return bool(self._connection.control("renew", self._name, self.token, self._milliseconds))

    def release(self) -> None:
        self._connection.control("release", self._name, self.token)


class Board(SweepBoard):
    """With the notes of the workers too."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._workers = f"{connection.prefix}workers"
        self._notes = f"{connection.prefix}notes"

    def post_worker(self, note: WorkerNote) -> None:
        note.time = self.now()
        self._connection.control(
            "note", "workers", self._connection.name, msgspec.json.encode(note)
        )

    def leave(self) -> None:
        with self._connection.errors():
            self._connection.client.hdel(self._workers, self._connection.name)

    def workers(self) -> list[WorkerNote]:
        """Those that are alive. The notes of the others are removed."""
        with self._connection.errors():
            oldest = self.now() - _SILENT_SECONDS
            stored = self._connection.client.hgetall(self._workers)
            notes = {name: msgspec.json.decode(n, type=WorkerNote) for name, n in stored.items()}
            if silent := [name for name, note in notes.items() if note.time < oldest]:
                self._connection.client.hdel(self._workers, *silent)
        return [note for note in notes.values() if note.time >= oldest]

    def review_rows(self) -> int:
        with self._connection.errors():
            meta = f"{self._connection.prefix}meta"
            return int(self._connection.client.hget(meta, "reviews:slots:size") or 0)

    def now(self) -> float:
        with self._connection.errors():
            seconds, microseconds = self._connection.client.time()
        return seconds + microseconds / 1e6

    def _read(self, name: str) -> bytes | None:
        with self._connection.errors():
            return self._connection.client.hget(self._notes, name)

    def _write(self, name: str, note: bytes) -> None:
        self._connection.control("note", "notes", name, note)
