"""What runs in the process that produces and applies posted events.

It is apart from the web server because Python runs one thread at a time: beside a page that is
being rendered, the detector would wait for its turn hundreds of times a batch.
"""

import math
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

import msgspec
import polars as pl

from shillwatch.models.arrival.batch import Batch
from shillwatch.models.arrival.erasure import Keeper
from shillwatch.models.decisions import acts
from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import Review, decode_event
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.schema.ids import review_keys
from shillwatch.stream_app import logs
from shillwatch.stream_app.errors import StateReplaced
from shillwatch.stream_app.folder.store import FolderStore
from shillwatch.stream_app.kafka.event_messages import stated_arrival
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.live.store import LiveStore
from shillwatch.stream_app.recovery.journal import tombstone_messages
from shillwatch.stream_app.recovery.reconcile import open_reconciled
from shillwatch.stream_app.redis.commit import OutboxEntry
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.intake.answers import answers_from, posted_frame
from shillwatch.stream_app.web.intake.parsing import Posted
from shillwatch.stream_app.web.interpreter import shorten_pauses

_CHECK_SECONDS = 1


Unsent = list[tuple[str, OutboxEntry]]  # what was left in the outbox, for the server to publish


class _Applier:
    def __init__(self, store: LiveStore, on_erasure: Keeper | None = None) -> None:
        self._store, self._new_detector = store, partial(Detector, store, on_erasure=on_erasure)
        self._detector = self._new_detector()
        # Loads the Chinese dictionary, which the first such review would otherwise wait for.
        Batch(store.schema, event_frame(store.schema, [Review(review_id="-", text="很好")], 0.0))

    def apply(self, messages: Sequence[Message]) -> list[bytes]:
        """The answer to each, as JSON."""
        try:
            review_ids = self._process(messages)
        except StateReplaced:  # by a restore, whose models may reuse the versions that we hold
            self._detector = self._new_detector()
            review_ids = self._process(messages)
        rows = self._store.rows("reviews", review_keys(review_ids))
        answers = answers_from(self._store.schema, rows, review_ids)
        return list(map(msgspec.json.encode, answers))

    def perform(self, act: acts.Act) -> bool:
        try:
            self._store.check()  # a restore may have come since the last commit
        except StateReplaced:
            self._detector = self._new_detector()
        return acts.perform(self._store, self._detector, act)

    def take_unsent(self) -> Unsent:
        return []

    def _process(self, messages: Sequence[Message]) -> pl.Series:
        try:
            schema = self._store.schema
            events = [
                Posted(decode_event(schema, each.value), stated_arrival(each.headers) or math.inf)
                for each in messages
            ]
        except UserError:  # the server has checked them, so it knows a later schema
            self._store.check()
            raise
        self._detector.process(frame := posted_frame(schema, events))
        return frame["review_id"]


class _LoggingApplier(_Applier):
    """Kafka comes first, so that whatever is in Redis can be rebuilt from the log. But an act may
    be refused, so its events follow the commit, through the outbox."""

    def __init__(self, settings: Settings) -> None:
        self._publisher, self._redis = Publisher(settings), open_reconciled(settings, pinned=True)
        self._check_at = 0.0
        super().__init__(
            self._redis, lambda kept: self._publisher.publish(tombstone_messages(settings, kept))
        )

    def apply(self, messages: Sequence[Message]) -> list[bytes]:
        if time.monotonic() >= self._check_at:
            self._redis.connection.refuse_eviction()
            self._check_at = time.monotonic() + _CHECK_SECONDS
        self._publisher.publish(messages)
        return super().apply(messages)

    def take_unsent(self) -> Unsent:
        unsent = list(self._redis.unsent)
        self._redis.unsent.clear()
        return unsent


_applier: _Applier  # of this process


def start(settings: Settings) -> None:
    global _applier
    for stop in (signal.SIGINT, signal.SIGTERM):  # the server finishes its requests first
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_end_with_server, daemon=True).start()
    logs.start_logging()
    if settings.data:
        store = FolderStore(settings.data, pinned=True)
        store.database.leave_checkpoints_to_others()
        _applier = _Applier(store)
    else:
        _applier = _LoggingApplier(settings)
    shorten_pauses()


def apply(messages: Sequence[Message]) -> tuple[list[bytes], Unsent]:
    with _ending_on_the_unforeseen():
        return _applier.apply(messages), _applier.take_unsent()


def perform(act: acts.Act) -> tuple[bool, Unsent]:
    with _ending_on_the_unforeseen():
        return _applier.perform(act), _applier.take_unsent()


@contextmanager
def _ending_on_the_unforeseen() -> Iterator[None]:
    """The server ends with this process."""
    try:
        yield
    except (UserError, acts.Stale):
        raise
    except Exception as error:
        logs.failure(error)
        os._exit(1)


def _end_with_server() -> None:
    """A pool's process would outlive a server that is killed."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
