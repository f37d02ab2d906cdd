"""What a worker looks up now and then, beside scoring: for its metrics, its health and `status`."""

import math
import os
import socket
import time

from shillwatch.models.errors import UserError
from shillwatch.models.learning.model import Registry
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.redis.presence import Board, WorkerNote
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.worker.metrics import Metrics
from shillwatch.stream_app.worker.offsets import read_log
from shillwatch.stream_app.worker.scoring import Scoring

KAFKA = "kafka"
_STALLED_SECONDS = 60


class Monitor:
    def __init__(
        self, settings: Settings, scoring: Scoring, health: Health, metrics: Metrics
    ) -> None:
        self.metrics_port = 0
        self.board = Board(scoring.store.connection)
        self._settings, self._scoring, self._health = settings, scoring, health
        self._metrics = metrics
        self._registry = Registry(scoring.store)
        self._has_started = False
        self._log_id: bytes | None = None
        metrics.healthy.set_function(lambda: not self.problem())

    def problem(self) -> str | None:
        """Why the worker takes no events. A rebalance after the first is too short to count."""
        self._has_started |= self._scoring.partitions is not None
        if self._health.problem or not self._has_started:
            return self._health.problem or "Joining the group"
        stalled = time.monotonic() - self._scoring.checked_at > _STALLED_SECONDS
        return "Scoring has stalled" if stalled else None

    def look_at_redis(self) -> None:
        metrics, partitions = self._metrics, self._scoring.partitions or []
        place = socket.gethostname(), os.getpid(), self.metrics_port
        self.board.post_worker(WorkerNote(*place, partitions, self.problem()))
        metrics.partitions.set(len(partitions))
        metrics.redis_memory.set(self._scoring.store.connection.memory()["used_memory"])
        model = self._registry.current()
        metrics.model_version.set(model.version)
        metrics.report_rate.set(model.arrival.report_rate if model.arrival.calibrated else math.nan)
        if sweep := self.board.last_sweep():
            metrics.sweep_age.set(self.board.now() - sweep.time)
            metrics.sweep_duration.set(sweep.seconds)

    def watch_kafka(self) -> None:
        """Until Kafka fails. The consumer hides an outage, so this is where one is noticed."""
        with open_admin(self._settings) as admin:
            while not self._health.stopping.is_set():
                log_id, _, ends = read_log(admin, self._settings)
                if self._log_id not in (None, log_id):
                    raise UserError(f"{self._settings.events_topic} was deleted and created again")
                self._log_id, applied = log_id, self._scoring.offsets
                self._metrics.lag.set(sum(max(ends.get(p, 0) - applied[p], 0) for p in applied))
                self._health.recover(KAFKA)
                self._health.stopping.wait(2)
