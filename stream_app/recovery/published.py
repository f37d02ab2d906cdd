"""What the scores and alerts topics say, beside what the state says."""

import time
from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeVar

import msgspec
import numpy as np
from kafka import KafkaAdminClient, TopicPartition

from shillwatch.models.alerts.corrections import (
    HeldAlert,
    Revision,
    correct_alerts,
    correct_verdicts,
)
from shillwatch.models.alerts.verdicts import revision_floor
from shillwatch.models.schema.ids import review_key
from shillwatch.models.state.store import TABLES, Changes, TableName
from shillwatch.models.state.transfer import COMPARED, LOG_ID, UNSENT
from shillwatch.stream_app import logs
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.spans import Spans, read_spans
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.redis.outbox import Unsent
from shillwatch.stream_app.redis.store import WENT_BACK, RedisStore
from shillwatch.stream_app.settings import Settings

_TAIL = 50  # messages of each partition. The commits that a Redis loses are its latest
_VERDICTS_AT_ONCE = 20_000
_ROUTINE_SECONDS = 10
# For so long after a loss, a process that had stalled may yet publish what was lost.
_STRAGGLING_SECONDS = 120

Held = TypeVar("Held")


class _HeldVerdict(msgspec.Struct, gc=False):
    review_id: str
    revision: Revision


def _spans(admin: KafkaAdminClient, topic: str, start: Callable[[int, int], int]) -> Spans:
    """`start` is given a partition and its end."""
    first, ends = topics.earliest_offsets(admin, topic), topics.end_offsets(admin, topic)
    return {
        TopicPartition(topic, p): range(max(first[p], start(p, end)), end)
        for p, end in ends.items()
    }


def _messages(settings: Settings, spans: Spans, shape: type[Held]) -> Iterator[Held]:
    decode = msgspec.json.Decoder(shape).decode
    for record in read_spans(settings, spans):
        try:
            yield decode(record.value or b"")
        except msgspec.DecodeError:  # not ours
            continue


def highest_lost_revision(store: RedisStore, settings: Settings, admin: KafkaAdminClient) -> int:
    """Of the latest messages that the state does not account for; 0 if there are none."""
    scores, alerts = (
        _spans(admin, topic, lambda _, end: end - _TAIL)
        for topic in (settings.scores_topic, settings.alerts_topic)
    )
    verdicts = list(_messages(settings, scores, _HeldVerdict))
    published: dict[tuple[TableName, str], list[tuple[int, int]]] = {}
    published["reviews", "revision"] = [(review_key(v.review_id), v.revision) for v in verdicts]
    held = list(_messages(settings, alerts, HeldAlert))
    for table in TABLES:
        published[table, "alert_revision"] = [(a.key, a.revision) for a in held if a.table == table]
    highest = 0
    for (table, column), pairs in published.items():
        keys, revisions = np.array(pairs, np.uint64).reshape(-1, 2).T
        stored = store.rows(table, keys.copy())["verdict"][column]
        highest = int(revisions[revisions > stored].max(initial=highest))
    floor = revision_floor(store)
    if not floor and any(span.stop for span in scores.values()) and store.is_empty():
        return max(highest, 1)  # even if the messages have expired
    return highest if highest > floor else 0


class _Compared(msgspec.Struct):
    """A stored value. A state that goes back takes it back too, to before the lost messages."""

    log_id: bytes | None = None  # the offsets hold beside this event log
    went_back: bytes | None = None  # the latest loss that has been corrected
    scores: Offsets = {}
    alerts: Offsets = {}


class Corrector:
    """Follows the alerts topic, and after a loss the scores topic too, and publishes whatever it
    takes for a consumer to hold what the state holds.

    `swept_until` tells the monotonic time up to which every change has been swept.
    """

    def __init__(
        self, store: RedisStore, settings: Settings, swept_until: Callable[[], float]
    ) -> None:
        self._store, self._settings, self._swept_until = store, settings, swept_until
        self._loss: bytes | None = None  # that is being caught up on
        self._goal: Offsets = {}
        self._caught_up: float | None = None
        self._due = self._straggling_until = 0.0

    def step(self) -> None:
        self._store.check()
        stored, went_back, log_id, unsent = self._store.values(
            [COMPARED, WENT_BACK, LOG_ID, UNSENT]
        )
        compared = msgspec.json.decode(stored or b"{}", type=_Compared)
        after_loss = compared.went_back != went_back
        if not after_loss and time.monotonic() < self._due:
            return
        with open_admin(self._settings) as admin:
            if after_loss and not self._has_recovered(admin, went_back):
                return
            known = compared if compared.log_id == log_id else _Compared()
            scores = self._since(admin, self._settings.scores_topic, known.scores)
            alerts = self._since(admin, self._settings.alerts_topic, known.alerts)
        if after_loss:
            self._straggling_until = time.monotonic() + _STRAGGLING_SECONDS
        straggling = time.monotonic() < self._straggling_until
        self._correct(scores if straggling else {}, alerts, Unsent.decode(unsent))
        reached = _Compared(log_id, went_back, _ends(scores), _ends(alerts))
        if reached != compared:
            values = {COMPARED: msgspec.json.encode(reached), UNSENT: None}
            self._store.commit(Changes(values=values))
        self._due = time.monotonic() + _ROUTINE_SECONDS

    def _has_recovered(self, admin: KafkaAdminClient, loss: bytes | None) -> bool:
        """Catching up and sweeping raise most of the lost alerts again, so those come first."""
        if loss != self._loss:
            self._goal = topics.end_offsets(admin, self._settings.events_topic)
            self._loss, self._caught_up = loss, None
        applied = {partition: at.offset for partition, at in self._store.positions().items()}
        if not self._caught_up and all(applied.get(p, 0) >= end for p, end in self._goal.items()):
            self._caught_up = time.monotonic()
        return self._caught_up is not None and self._swept_until() >= self._caught_up

    def _since(self, admin: KafkaAdminClient, topic: str, offsets: Offsets) -> Spans:
        # An offset beyond the end belongs to a topic that has been replaced.
        return _spans(admin, topic, lambda p, end: at if (at := offsets.get(p, 0)) <= end else 0)

    def _correct(self, scores: Spans, alerts: Spans, unsent: Unsent) -> None:
        store = self._store
        verdicts = correct_verdicts(store, dict.fromkeys(unsent.reviews, revision_floor(store)))
        messages = _messages(self._settings, scores, _HeldVerdict)
        while some := sorted(islice(messages, _VERDICTS_AT_ONCE), key=lambda each: each.revision):
            verdicts += correct_verdicts(store, {review_key(v.review_id): v.revision for v in some})
        never_sent = (HeldAlert(alert_id, 0, "raised", "") for alert_id in unsent.alerts)
        held = chain(never_sent, _messages(self._settings, alerts, HeldAlert))
        if (corrected := correct_alerts(store, held, time.time())) or verdicts:
            logs.info(
                "Corrected what was published before a loss", verdicts=verdicts, alerts=corrected
            )


def _ends(spans: Spans) -> Offsets:
    return {at.partition: span.stop for at, span in spans.items()}


def is_corrected(store: RedisStore) -> bool:
    """Whether consumers have been told of all that the latest loss or restore undid."""
    stored, went_back = store.values([COMPARED, WENT_BACK])
    return msgspec.json.decode(stored or b"{}", type=_Compared).went_back == went_back
