"""What processes tell each other besides the state: who is alive, and who sweeps."""

import secrets

import msgspec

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


class WorkerNote(msgspec.Struct):
    host: str
    pid: int
    metrics_port: int
    partitions: list[int]
    problem: str | None  # why it takes no events
    disagreement: str | None = None  # between the state's declarations and its configuration
    time: float = 0.0  # by Redis's clock


class SweepNote(msgspec.Struct):
    seconds: float
    reviews: int
    host: str
    pid: int
    time: float = 0.0  # when it ended, by Redis's clock


class Board:
    """The notes of the workers, and that of the last sweep."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._workers = f"{connection.prefix}workers"
        self._notes = f"{connection.prefix}notes"

    def post_worker(self, note: WorkerNote) -> None:
        self._post("workers", self._connection.name, note)

    def post_sweep(self, note: SweepNote) -> None:
        self._post("notes", "sweep", note)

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

    def last_sweep(self) -> SweepNote | None:
        with self._connection.errors():
            stored = self._connection.client.hget(self._notes, "sweep")
        return msgspec.json.decode(stored, type=SweepNote) if stored else None

    def count_failed_fits(self, count: int) -> None:
        with self._connection.errors():
            self._connection.client.hincrby(self._notes, "failed_fits", count)

    def failed_fits(self) -> int:
        with self._connection.errors():
            return int(self._connection.client.hget(self._notes, "failed_fits") or 0)

    def rows_and_learned(self) -> tuple[int, int]:
        """How many review rows there are, and how many there were when the model last learned."""
        with self._connection.errors():
            pipe = self._connection.client.pipeline(transaction=False)
            pipe.hget(f"{self._connection.prefix}meta", "reviews:slots:size")
            rows, learned = pipe.hget(self._notes, "learned").execute()
        return int(rows or 0), int(learned or 0)

    def post_learned(self, rows: int) -> None:
        self._connection.control("note", "notes", "learned", rows)

    def ask_for_learning(self) -> None:
        self._connection.control("note", "notes", "asked", str(self.now()))

    def seconds_since_asked(self) -> float:
        with self._connection.errors():
            return self.now() - float(self._connection.client.hget(self._notes, "asked") or 0)

    def now(self) -> float:
        with self._connection.errors():
            seconds, microseconds = self._connection.client.time()
        return seconds + microseconds / 1e6

    def _post(self, name: str, field: str, note: WorkerNote | SweepNote) -> None:
        note.time = self.now()
        self._connection.control("note", name, field, msgspec.json.encode(note))
