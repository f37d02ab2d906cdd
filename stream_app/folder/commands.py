"""What `send`, `status` and `restore` do with a data folder, whether or not it is served."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.corrections import correct_alerts
from shillwatch.models.alerts.verdicts import revision_floor
from shillwatch.models.arrival.erasure import adopt_tombstones
from shillwatch.models.arrival.tombstones import Tombstones, all_tombstones
from shillwatch.models.detector import Detector
from shillwatch.models.schema.frames import ARRIVED
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.register import read_register
from shillwatch.models.state.store import Changes
from shillwatch.models.state.transfer import COMPARED, FOOTING, LOG_ID, UNSENT
from shillwatch.replay.reading import Reading
from shillwatch.stream_app.folder.board import FolderBoard
from shillwatch.stream_app.folder.feed import held_alerts
from shillwatch.stream_app.folder.locks import claim
from shillwatch.stream_app.folder.store import FolderStore
from shillwatch.stream_app.live.pacing import BACKLOG_EVENTS, Pacing
from shillwatch.stream_app.live.restoring import restoring_changes
from shillwatch.stream_app.live.status import Status, status_of
from shillwatch.stream_app.live.tokens import adopt_tokens, read_tokens
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.sweeper.child import SweeperChild

REJECTED_FILE = "rejected.jsonl"
_EVENTS_AT_ONCE = 1_000  # a running server's requests wait for each of these commits
_TICK = 1e-6


def apply_reading(
    store: FolderStore, settings: Settings, reading: Reading, advance: Callable[[int], None]
) -> None:
    """A long file is scored while the server's sweeper learns, or else one of its own."""
    folder, events = store.database.folder, reading.events
    if reading.rejected:
        (folder / REJECTED_FILE).touch(0o600)
        with (folder / REJECTED_FILE).open("ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(reading.rejected))
    arrived = time.time() + _TICK * np.arange(-len(events), 0)
    events, detector = events.with_columns(pl.Series(ARRIVED, arrived)), Detector(store)
    is_long = len(events) >= BACKLOG_EVENTS
    with ExitStack() as stack:
        if is_long and stack.enter_context(claim(folder)):
            sweeper = SweeperChild(settings)
            stack.callback(sweeper.stop)
            sweeper.keep_alive()
        pacing = Pacing(FolderBoard(store.database), threading.Event())
        while len(events):
            count = int(min(pacing.room(), _EVENTS_AT_ONCE)) if is_long else len(events)
            detector.process(batch := events[:count])
            advance(len(batch))
            events = events[count:]


def folder_status(store: FolderStore) -> Status:
    folder = store.database.folder
    rejected = folder / REJECTED_FILE
    return status_of(
        store,
        FolderBoard(store.database),
        namespace=str(folder),
        lag=0,
        dead_letters=rejected.read_bytes().count(b"\n") if rejected.exists() else 0,
        unpublished_commits=0,
        memory_bytes=sum(path.stat().st_size for path in folder.glob("state.sqlite*")),
        memory_limit_bytes=None,
    )


def restore_folder(store: FolderStore, source: MemoryStore) -> None:
    """In one transaction. Erasures and tokens stay, and the feed's readers are told what no longer
    holds."""
    with store.database.writing():
        store.follow()
        adopt_tombstones(source, Tombstones.of(read_register(store)[0], all_tombstones(store)))
        floor, tokens = revision_floor(store), read_tokens(store)
        store.clear(source.schema)
        for changes in restoring_changes(source, np.sort(source.nodes()), floor):
            changes.positions = {}
            store.commit(changes)
        # Its later events will be in no log, so a backup of the folder is a history.
        store.commit(Changes(values=dict.fromkeys([FOOTING, LOG_ID, COMPARED, UNSENT])))
        adopt_tokens(store, tokens)
        correct_alerts(store, held_alerts(store), time.time())
    store.scrub()
