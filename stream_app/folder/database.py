"""The folder's SQLite file: its tables, its transactions and its errors."""

import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from shillwatch.models.errors import UserError
from shillwatch.models.state.rows import FORMAT_VERSION
from shillwatch.stream_app.errors import Unavailable
from shillwatch.stream_app.folder.locks import locked

FILE = "state.sqlite"
_APPLICATION_ID = int.from_bytes(b"SHIL")
_BUSY_SECONDS = 5
_BRIEF_WAIT_MILLISECONDS = 20  # for a reader, while writers wait too
_LONGEST_LOG_PAGES = 25_000  # of 4 KB
_CATCH_UPS = 3
# SQLite may leave a copy of a record behind when it moves it to another page. So the two tables
# with people's words only grow at their end, and a record is removed by setting it to null.
_TABLES = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE notes (name TEXT PRIMARY KEY, value) WITHOUT ROWID;
CREATE TABLE named_values (name TEXT PRIMARY KEY, value BLOB);
CREATE TABLE positions (partition INTEGER PRIMARY KEY, offset INTEGER, time REAL);
CREATE TABLE reviews (slot INTEGER PRIMARY KEY, key INTEGER UNIQUE, campaign, content, row BLOB);
CREATE INDEX members ON reviews (campaign) WHERE campaign != 0;
CREATE TABLE subjects (slot INTEGER PRIMARY KEY, key INTEGER UNIQUE, row BLOB);
CREATE TABLE content (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE trail (id INTEGER PRIMARY KEY, key INTEGER, entry BLOB);
CREATE INDEX trails ON trail (key);
CREATE TABLE counts (key INTEGER PRIMARY KEY, counters BLOB);
CREATE TABLE links (user INTEGER, review INTEGER, PRIMARY KEY (user, review)) WITHOUT ROWID;
CREATE TABLE changes (number INTEGER PRIMARY KEY AUTOINCREMENT, entry BLOB);
CREATE TABLE feed (
    number INTEGER PRIMARY KEY AUTOINCREMENT, alert_id TEXT UNIQUE, revision, status, time
)
"""


class Database:
    """Threads may share it, and any number of processes may have one on the same folder."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.folder, self._lock = folder, threading.RLock()
        if not create and not (folder / FILE).is_file():
            raise UserError(f"{folder} holds no state. Start `shillwatch serve --data` on it first")
        with self._errors():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            if not (folder / FILE).exists():  # closing it would release another connection's locks
                (folder / FILE).touch(0o600)
            self._writers = (folder / "writers.lock").open("a")
            self._sqlite = sqlite3.connect(
                folder / FILE, _BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        self._open_or_create()

    def query(self, sql: str, *parameters: Any) -> list[Any]:
        with self._lock, self._errors():
            return self._sqlite.execute(sql, parameters).fetchall()

    def column(self, sql: str, *parameters: Any) -> list[Any]:
        return [value for (value,) in self.query(sql, *parameters)]

    def for_each(self, sql: str, parameters: Iterable[Sequence[Any]]) -> None:
        with self._lock, self._errors():
            self._sqlite.executemany(sql, parameters)

    def note(self, name: str) -> Any:
        """A value that is kept beside the state, or None."""
        return next(iter(self.column("SELECT value FROM notes WHERE name = ?", name)), None)

    def keep_note(self, name: str, value: object) -> None:
        with self.writing():
            self.query("REPLACE INTO notes VALUES (?, ?)", name, value)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """All reads inside see one moment."""
        with self._transaction("BEGIN"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All writes inside happen, or none. One inside another is part of that."""
        with self._lock:
            if self._sqlite.in_transaction:
                yield
            else:
                with self._turn(), self._transaction("BEGIN IMMEDIATE"):
                    yield

    @property
    def is_in_transaction(self) -> bool:
        return self._sqlite.in_transaction

    def leave_checkpoints_to_others(self) -> None:
        """One that a commit makes holds up every writer."""
        self.query("PRAGMA wal_autocheckpoint = 0")

    def checkpoint(self) -> None:
        """Copy the write-ahead log into the file while writers go on. It starts anew only when all
        of it has been copied, so for the last of a long one they wait."""
        ((_, pages, _),) = self.query("PRAGMA wal_checkpoint(PASSIVE)")
        if pages > _LONGEST_LOG_PAGES:
            for _ in range(_CATCH_UPS):
                self.query("PRAGMA wal_checkpoint(PASSIVE)")
            self._checkpoint_alone("RESTART", _BRIEF_WAIT_MILLISECONDS)

    def empty_the_log(self) -> bool:
        """The log holds earlier forms of pages. False if a reader still needs them."""
        self.query("PRAGMA wal_checkpoint(PASSIVE)")
        return self._checkpoint_alone("TRUNCATE", 10 * _BRIEF_WAIT_MILLISECONDS)

    def _checkpoint_alone(self, mode: str, milliseconds: int) -> bool:
        with self._lock, self._turn():
            self.query(f"PRAGMA busy_timeout = {milliseconds}")
            ((busy, _, _),) = self.query(f"PRAGMA wal_checkpoint({mode})")
            self.query(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")
        return not busy

    def close(self) -> None:
        with self._lock:
            self._sqlite.close()
            self._writers.close()

    def _open_or_create(self) -> None:
        self.query("PRAGMA secure_delete = ON")
        self.query("PRAGMA synchronous = FULL")
        if not self.column("SELECT count(*) FROM sqlite_schema")[0]:
            with self._turn():
                self.query("PRAGMA journal_mode = WAL")
            with self.writing():
                if not self.column("SELECT count(*) FROM sqlite_schema")[0]:
                    for statement in _TABLES.split(";"):
                        self.query(statement)
                    self.query(f"PRAGMA application_id = {_APPLICATION_ID}")
                    self.query(f"PRAGMA user_version = {FORMAT_VERSION}")
        if self.column("PRAGMA application_id") != [_APPLICATION_ID]:
            raise UserError(f"{self.folder / FILE} is not Shillwatch's. Choose another folder")
        if (version := self.column("PRAGMA user_version")[0]) != FORMAT_VERSION:
            raise UserError(
                f"{self.folder} holds state of format version {version}; this Shillwatch reads "
                f"version {FORMAT_VERSION}. Upgrade Shillwatch"
            )

    def _turn(self) -> AbstractContextManager[bool]:
        """SQLite makes a second writer sleep and try again. This lock wakes it at once."""
        return locked(self._writers, wait=True)

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        with self._lock:
            self.query(begin)
            try:
                yield
                self.query("COMMIT")
            finally:
                if self._sqlite.in_transaction:
                    self.query("ROLLBACK")

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:  # such as a full disk
            raise Unavailable(f"Cannot use {self.folder / FILE}: {error}") from None
        except sqlite3.DatabaseError as error:
            raise UserError(
                f"{self.folder / FILE} is damaged ({error}). Restore a backup into a new folder"
            ) from None
        except OSError as error:
            raise UserError(f"Cannot use the folder {self.folder}: {error.strerror}") from None
