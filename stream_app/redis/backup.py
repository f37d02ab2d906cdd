"""A copy of the live state as it was at one moment, taken while workers go on writing."""

import time

from shillwatch.models.arrays import Keys, Rows
from shillwatch.models.errors import UserError
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.store import TABLES, Changes, TableName
from shillwatch.models.state.transfer import UNSENT, piece_of, stored_values
from shillwatch.stream_app.live.mirror import ChangeLog, LogLost
from shillwatch.stream_app.live.store import LogEntry, keys_from
from shillwatch.stream_app.redis.outbox import unsent_keys
from shillwatch.stream_app.redis.presence import Lease
from shillwatch.stream_app.redis.store import RedisStore

_ATTEMPTS = 3
_CATCH_UPS = 20
_FEW_BYTES = 8 * 1_500  # of keys: so few are read again within milliseconds
_LONGEST_PAUSE_SECONDS = 5


def copy_state(live: RedisStore) -> MemoryStore:
    """Scan everything, read again what has changed meanwhile, and for the last of that hold
    commits back. The copy has no counters: a snapshot derives them from the rows."""
    for _ in range(_ATTEMPTS):
        try:
            return _Copy(live).make()
        except LogLost:
            continue
    raise UserError("The state changes faster than it can be copied. Try again with less load")


class _Copy:
    def __init__(self, live: RedisStore) -> None:
        self._live, self._log = live, ChangeLog(live)
        live.follow()
        self._copy = MemoryStore(live.schema)

    def make(self) -> MemoryStore:
        entries: list[LogEntry] = []
        for table in TABLES:
            for rows in self._live.scan(table):
                self._put(table, rows)
                entries += self._log.read()
        for left in reversed(range(_CATCH_UPS)):
            self._read_again(entries)
            few = sum(len(entry.reviews) for entry in entries) < _FEW_BYTES
            if (few or not left) and self._finish():
                return self._copy
            entries = self._log.read()
        raise LogLost

    def _finish(self) -> bool:
        pause = Lease(self._live.connection, "pause", _LONGEST_PAUSE_SECONDS)
        if not pause.take():  # another backup is finishing
            time.sleep(_LONGEST_PAUSE_SECONDS / _CATCH_UPS)
            return False
        try:
            self._read_again(self._log.read())
            values, positions = stored_values(self._live), self._live.positions()
            if unsent := unsent_keys(self._live, values.get(UNSENT)):
                values[UNSENT] = unsent
            if self._log.read():  # the pause ran out
                raise LogLost
        finally:
            pause.release()
        self._copy.commit(Changes(values=dict(values), positions=positions))
        return True

    def _read_again(self, entries: list[LogEntry]) -> None:
        noted = [entry.noted for entry in entries]
        for table in TABLES:
            keys = keys_from([*(getattr(entry, table) for entry in entries), *noted])
            rows = self._live.rows(table, keys)
            self._drop(table, keys[rows["version"] == 0])
            self._put(table, rows.compress(rows["version"] > 0))

    def _put(self, table: TableName, rows: Rows) -> None:
        piece, keys = piece_of(self._live, table, rows), rows["key"].copy()
        versions = self._copy.rows(table, keys)["version"]
        self._copy.commit(Changes(forgotten=keys[versions > 0]))
        rows["version"] = versions + 1
        self._copy.commit(Changes(rows={table: rows}, content=piece.content, trail=piece.trail))

    def _drop(self, table: TableName, keys: Keys) -> None:
        if table == "reviews":
            known = keys[self._copy.rows(table, keys)["version"] > 0]
            self._copy.commit(Changes(dropped=known, forgotten=known))
