"""What a worker looks up now and then, beside scoring: for its metrics, its health and `status`."""

import math
import os
import socket
import time

from shillwatch.models.errors import UserError
from shillwatch.models.learning.model import Registry
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.topics import Offsets
from shillwatch.stream_app.live.board import WorkerNote
from shillwatch.stream_app.recovery.event_log import read_log
from shillwatch.stream_app.redis.presence import Board
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.worker.handler import EventHandler
from shillwatch.stream_app.worker.metrics import Metrics
from shillwatch.stream_app.worker.offsets import eventless_offsets

KAFKA = "kafka"
_STALLED_SECONDS = 60


class Monitor:
    def __init__(
        self, settings: Settings, handler: EventHandler, health: Health, metrics: Metrics
    ) -> None:
        self.metrics_port = 0
        self.board = Board(handler.store.connection)
        self._settings, self._handler, self._health = settings, handler, health
        self._metrics = metrics
        self._registry = Registry(handler.store)
        self._has_started = False
        self._log_id: bytes | None = None
        metrics.healthy.set_function(lambda: not self.problem())

    def problem(self) -> str | None:
        """Why the worker takes no events. A rebalance after the first is too short to count."""
        self._has_started |= self._handler.partitions is not None
        if self._health.problem or not self._has_started:
            return self._health.problem or "Joining the group"
        stalled = time.monotonic() - self._handler.checked_at > _STALLED_SECONDS
        return "Scoring has stalled" if stalled else None

    def look_at_redis(self) -> None:
        metrics, partitions = self._metrics, self._handler.partitions or []
        note = WorkerNote(
            host=socket.gethostname(),
            pid=os.getpid(),
            metrics_port=self.metrics_port,
            partitions=partitions,
            problem=self.problem(),
            disagreement=self._handler.declarations.disagreement,
        )
        self.board.post_worker(note)
        metrics.partitions.set(len(partitions))
        memory = self._handler.store.connection.memory()
        metrics.redis_memory.set(memory.get("used_memory", math.nan))
        model = self._registry.current()
        metrics.model_version.set(model.version)
        metrics.report_rate.set(model.arrival.report_rate if model.arrival.calibrated else math.nan)
        metrics.unwatched_fakes.set(model.blind_spots.unwatched_fakes)
        metrics.failed_fits.set(self.board.failed_fits())
        if sweep := self.board.last_sweep():
            metrics.sweep_age.set(self.board.now() - sweep.time)
            metrics.sweep_duration.set(sweep.seconds)

    def watch_kafka(self) -> None:
        """Until Kafka fails. The consumer hides an outage, so this is where one is noticed."""
        before: Offsets = {}
        with open_admin(self._settings) as admin:
            while not self._health.stopping.is_set():
                log_id, firsts, ends = read_log(admin, self._settings)
                if self._log_id not in (None, log_id):
                    raise UserError(f"{self._settings.events_topic} was deleted and created again")
                self._log_id, applied = log_id, self._handler.offsets
                self._metrics.lag.set(sum(max(ends.get(p, 0) - applied[p], 0) for p in applied))
                self._health.recover(KAFKA)
                # Faust never shows offsets that hold no event. At the end of a partition they would
                # count as lag, and as lost once they expire.
                still = dict(applied.items() & before.items())
                if stuck := {p: at for p, at in still.items() if firsts[p] <= at < ends[p]}:
                    self._handler.eventless = eventless_offsets(self._settings, stuck)
                before = applied
                self._health.stopping.wait(2)
