"""What the sweeper and the other processes tell each other besides the state."""

from abc import ABC, abstractmethod

import msgspec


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
    time: float = 0.0  # when it ended, by the board's clock


class SweepBoard(ABC):
    @abstractmethod
    def now(self) -> float: ...

    @abstractmethod
    def review_rows(self) -> int:
        """About how many the store has."""

    @abstractmethod
    def workers(self) -> list[WorkerNote]:
        """Those that are alive."""

    @abstractmethod
    def _read(self, name: str) -> bytes | None: ...

    @abstractmethod
    def _write(self, name: str, note: bytes) -> None: ...

    def post_sweep(self, note: SweepNote) -> None:
        note.time = self.now()
        self._write("sweep", msgspec.json.encode(note))

    def last_sweep(self) -> SweepNote | None:
        return msgspec.json.decode(self._read("sweep") or b"null", type=SweepNote | None)

    def count_failed_fits(self, count: int) -> None:
        self._write("failed_fits", b"%d" % (self.failed_fits() + count))

    def failed_fits(self) -> int:
        return int(self._read("failed_fits") or 0)

    def post_learned(self, rows: int) -> None:
        self._write("learned", b"%d" % rows)

    def learned_rows(self) -> int:
        """How many review rows there were when the model last learned."""
        return int(self._read("learned") or 0)

    def ask_for_learning(self) -> None:
        self._write("asked", b"%f" % self.now())

    def seconds_since_asked(self) -> float:
        return self.now() - float(self._read("asked") or 0)
