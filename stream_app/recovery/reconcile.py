"""What every long-running process does before it trusts the state in Redis."""

from contextlib import suppress
from functools import partial

from shillwatch.models.arrival.erasure import adopt_tombstones
from shillwatch.stream_app import logs
from shillwatch.stream_app.errors import StateReplaced
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.recovery.footing import FootingCheck
from shillwatch.stream_app.recovery.journal import read_journal, share_tokens, write_journal
from shillwatch.stream_app.recovery.published import highest_lost_revision
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings


def open_reconciled(settings: Settings, *, pinned: bool = False) -> RedisStore:
    """The live state, reconciled now and whenever it may have gone back. The topics must exist."""
    return RedisStore(Connection(settings), pinned=pinned, reconcile=partial(reconcile, settings))


def reconcile(settings: Settings, store: RedisStore, *, skip_lost: bool = False) -> None:
    """Any number of processes may do this at once. It changes nothing in a state that is whole."""
    while True:
        with suppress(StateReplaced), open_admin(settings) as admin:
            # Revisions must never be used twice.
            if revision := highest_lost_revision(store, settings, admin):
                logs.warning("Redis lacks what was published before. Catching up from Kafka")
                store.reopen(rewound=True, floor=revision)
            # Stop if the log cannot give back what is missing.
            footing = FootingCheck(store, settings, admin)
            journal = read_journal(settings, admin)
            footing.settle(journal, skip_lost=skip_lost)
            # Erasures come before any event, so that catching up brings nobody back.
            write_journal(settings, adopt_tombstones(store, journal.tombstones))
            share_tokens(settings, journal, store)
            store.check()
            return
