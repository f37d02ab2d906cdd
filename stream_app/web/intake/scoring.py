"""The process that produces and applies posted events.

It is apart from the web server because Python runs one thread at a time: beside a page that is
being rendered, the detector would wait for its turn hundreds of times a batch.
"""

import signal
import time
from contextlib import suppress
from socket import socket

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.outgoing import verdicts_of
from shillwatch.models.arrival.batch import Batch
from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import Event, Review
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.schema.ids import entity_keys
from shillwatch.models.schema.messages import Verdict
from shillwatch.models.state.rows import State
from shillwatch.models.state.store import Notices, Store
from shillwatch.stream_app import logs
from shillwatch.stream_app.kafka.event_messages import event_message
from shillwatch.stream_app.kafka.publisher import Publisher
from shillwatch.stream_app.redis import RedisStore, open_store
from shillwatch.stream_app.redis.errors import StateReplaced
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.interpreter import shorten_pauses

_CHECK_SECONDS = 1


class Accepted(msgspec.Struct):
    """The answer to an event that names no stored review."""

    accepted: bool


class Reply(msgspec.Struct):
    """An answer for each event of a batch, or why there is none."""

    answers: list[msgspec.Raw] = []
    parcels: list[str] = []  # what the batch left in the outbox, for the server to publish
    error: str | None = None


def score_batches(settings: Settings, server: socket) -> None:
    """Reply once when ready, and then to each batch, until the server hangs up."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # the server finishes its requests first
        signal.signal(stop, signal.SIG_IGN)
    logs.start_logging()
    try:
        with Publisher(settings) as publisher:
            _serve(_Scorer(settings, publisher, open_store(settings, pinned=True)), server)
    except Exception as error:
        _send(server, Reply(error=logs.failure(error)))


def _serve(scorer: "_Scorer", server: socket) -> None:
    decoder = msgspec.json.Decoder(list[Event])
    shorten_pauses()
    _send(server, Reply())
    with suppress(ConnectionError), server.makefile("rb") as lines:
        while (line := lines.readline()).endswith(b"\n"):
            _send(server, scorer.reply(decoder.decode(line)))


def _send(server: socket, reply: Reply) -> None:
    with suppress(ConnectionError):
        server.sendall(msgspec.json.encode(reply) + b"\n")


class _Scorer:
    def __init__(self, settings: Settings, publisher: Publisher, store: RedisStore) -> None:
        self._settings, self._publisher, self._store = settings, publisher, store
        self._detector = Detector(store)
        self._check_at = 0.0
        # Loads the Chinese dictionary, which the first such review would otherwise wait for.
        Batch(event_frame([Review(review_id="-", text="很好")], 0.0))

    def reply(self, events: list[Event]) -> Reply:
        """Kafka comes first, so that whatever is in the store can be rebuilt from the log."""
        try:
            self._refuse_eviction()
            self._publisher.publish(event_message(self._settings, event) for event in events)
            frame = event_frame(events, None)
            self._apply(frame)
            answers = _answers(self._store, frame["review_id"])
        except UserError as error:
            return Reply(error=str(error))
        parcels = list(self._store.parcels)
        self._store.parcels.clear()
        return Reply([msgspec.Raw(msgspec.json.encode(answer)) for answer in answers], parcels)

    def _refuse_eviction(self) -> None:
        if time.monotonic() >= self._check_at:
            self._store.connection.refuse_eviction()
            self._check_at = time.monotonic() + _CHECK_SECONDS

    def _apply(self, frame: pl.DataFrame) -> None:
        try:
            self._detector.process(frame)
        except StateReplaced:  # by a restore, whose models may reuse the versions that we hold
            self._detector = Detector(self._store)
            self._detector.process(frame)


def _answers(store: Store, review_ids: pl.Series) -> list[Verdict | Accepted]:
    rows = store.rows("reviews", entity_keys("review", review_ids))
    posted = np.flatnonzero(rows["state"] == State.POSTED)
    verdicts = verdicts_of(Notices(rows.take(posted), review_ids.gather(posted)))
    by_place = dict(zip(posted.tolist(), verdicts, strict=True))
    return [by_place.get(place) or Accepted(True) for place in range(len(rows))]
