"""What `backup` and `restore` do so that neither loses a good state nor undoes an erasure."""

import time
from pathlib import Path

import msgspec
import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.arrival.erasure import adopt_tombstones
from shillwatch.models.arrival.removal import have_expired
from shillwatch.models.arrival.timing import hold_back
from shillwatch.models.errors import UserError
from shillwatch.models.sentences import counted
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import State
from shillwatch.models.state.store import Changes, Store
from shillwatch.models.state.transfer import EXPIRED_BEFORE, FOOTING, LOG_ID
from shillwatch.replay.snapshot import read_rows
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.recovery.footing import Footing
from shillwatch.stream_app.recovery.journal import Restore, read_journal, write_journal
from shillwatch.stream_app.settings import Settings

_EVENT_TIMES = ("edited", "filter_time", "analyst_time")


def posted_reviews(store: Store) -> int:
    return sum(int((rows["state"] == State.POSTED).sum()) for rows in store.scan("reviews"))


def apply_journal(settings: Settings, store: MemoryStore) -> None:
    """Erase from a copy whoever has been erased from the namespace."""
    with open_admin(settings) as admin:
        adopt_tombstones(store, read_journal(settings, admin).tombstones)
    store.outbox.clear()


def make_live(source: MemoryStore, file: str) -> None:
    """Make a snapshot's state fit to be the live one."""
    for table in source.tables.values():
        hold_back(table.all, time.time())
    if not Footing.decode(source.values([FOOTING])[0]):
        footing = Footing(f"{file} ({counted(posted_reviews(source), 'review')})")
        source.commit(Changes(values={FOOTING: msgspec.json.encode(footing)}))


def announce_restore(settings: Settings, source: MemoryStore, file: str) -> None:
    """So that it is missed if Redis loses it before any worker has seen it."""
    stored, log_id = source.values([FOOTING, LOG_ID])
    history = (Footing.decode(stored) or Footing()).history
    create_topics(settings, [settings.journal_topic], others_too=False)
    record = Restore(file, history, log_id.decode() if log_id else None, settings.redis_address)
    write_journal(settings, record)


def refuse_to_lose(path: Path, copy: Store) -> None:
    """Raise if the snapshot at `path` holds an event that `copy` lacks and should have."""
    expired_before = float(copy.values([EXPIRED_BEFORE])[0] or 0)
    reviews, subjects, saved = 0, 0, path.stat().st_mtime
    for table, old in read_rows(path):
        new = copy.rows(table, old["key"])
        if table == "reviews":
            is_behind = [_is_behind(new, old, name, saved) for name in _EVENT_TIMES]
            lost = np.any(is_behind, axis=0) & (new["state"] != State.ERASED)
            reviews += int((lost & ~have_expired(old, expired_before)).sum())
        else:
            subjects += int(_is_behind(new, old, "decided", saved).sum())
    if reviews or subjects:
        raise UserError(
            f"{path} holds more than the live state, which lacks {counted(reviews, 'review')} or "
            f"their latest events, and {subjects:,} trusts and erasures. Nothing was written. "
            "Restore that file, choose another name, or pass --force to replace it"
        )


def _is_behind(new: Rows, old: Rows, column: str, saved: float) -> Array:
    """A time that was still to come when the file was saved has been held back in a live state."""
    return np.where(old[column] > saved, new[column] == 0, new[column] < old[column])
