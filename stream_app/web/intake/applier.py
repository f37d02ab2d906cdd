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
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import polars as pl

from shillwatch.models.arrival.batch import Batch
from shillwatch.models.arrival.tombstones import Tombstones
from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import Review, decode_event
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.schema.ids import review_keys
from shillwatch.stream_app import logs
from shillwatch.stream_app.kafka.event_messages import stated_arrival
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.recovery.journal import tombstone_messages
from shillwatch.stream_app.recovery.reconcile import open_reconciled
from shillwatch.stream_app.redis.commit import OutboxEntry
from shillwatch.stream_app.redis.errors import StateReplaced
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.intake.answers import answers_from, posted_frame
from shillwatch.stream_app.web.intake.parsing import Posted
from shillwatch.stream_app.web.interpreter import shorten_pauses

_CHECK_SECONDS = 1


class Reply(NamedTuple):
    answers: list[bytes]  # JSON, for each event
    unsent: list[tuple[str, OutboxEntry]]  # what they left in the outbox, for the server to publish


class _Applier:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._publisher = settings, Publisher(settings)
        self._store = open_reconciled(settings, pinned=True)
        self._detector = self._new_detector()
        self._check_at = 0.0
        # Loads the Chinese dictionary, which the first such review would otherwise wait for.
        schema = self._store.schema
        Batch(schema, event_frame(schema, [Review(review_id="-", text="很好")], 0.0))

    def apply(self, messages: Sequence[Message]) -> Reply:
        """Kafka comes first, so that whatever is in the store can be rebuilt from the log."""
        self._refuse_eviction()
        self._publisher.publish(messages)
        try:
            review_ids = self._process(messages)
        except StateReplaced:  # by a restore, whose models may reuse the versions that we hold
            self._detector = self._new_detector()
            review_ids = self._process(messages)
        unsent = list(self._store.unsent)
        self._store.unsent.clear()
        rows = self._store.rows("reviews", review_keys(review_ids))
        answers = answers_from(self._store.schema, rows, review_ids)
        return Reply(list(map(msgspec.json.encode, answers)), unsent)

    def _new_detector(self) -> Detector:
        def keep(tombstones: Tombstones) -> None:
            self._publisher.publish(tombstone_messages(self._settings, tombstones))

        return Detector(self._store, on_erasure=keep)

    def _refuse_eviction(self) -> None:
        if time.monotonic() >= self._check_at:
            self._store.connection.refuse_eviction()
            self._check_at = time.monotonic() + _CHECK_SECONDS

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


_applier: _Applier  # of this process


def start(settings: Settings) -> None:
    global _applier
    for stop in (signal.SIGINT, signal.SIGTERM):  # the server finishes its requests first
        signal.signal(stop, signal.SIG_IGN)
    threading.Thread(target=_end_with_server, daemon=True).start()
    logs.start_logging()
    _applier = _Applier(settings)
    shorten_pauses()


def apply(messages: Sequence[Message]) -> Reply:
    """Raises only UserError. After anything unforeseen the process ends, and the server with it."""
    try:
        return _applier.apply(messages)
    except UserError:
        raise
    except Exception as error:
        logs.failure(error)
        os._exit(1)


def _end_with_server() -> None:
    """A pool's process would outlive a server that is killed."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)
