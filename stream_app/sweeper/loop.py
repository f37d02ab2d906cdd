"""What the holder of the lease does: follow the store, learn, expire and sweep."""

import os
import socket
import time

from shillwatch.models.arrival.removal import expire_reviews
from shillwatch.models.graph.clock import recent_time
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.learner import Learner
from shillwatch.models.state.rows import State
from shillwatch.models.sweep.run import AlertPolicy
from shillwatch.stream_app import logs
from shillwatch.stream_app.redis.mirror import Mirror
from shillwatch.stream_app.redis.presence import Board, SweepNote
from shillwatch.stream_app.redis.restore import SWEPT_ROWS
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.sweeper.clock import EventClock
from shillwatch.stream_app.sweeper.pace import Pace

_ROWS_AT_ONCE = 100  # scoring waits for Redis during each of these commits


class SweepLoop:
    def __init__(self, store: RedisStore, settings: Settings) -> None:
        self._store, self._retention_days = store, settings.retention_days
        policy = AlertPolicy(settings.alert_threshold, settings.alert_daily_budget)
        self._learner = Learner(store, policy, _ROWS_AT_ONCE)
        self._mirror, self._clock = Mirror(store, self._learner.notice), EventClock()
        self._sweeping, self._learning = Pace(2, period=60), Pace(2, period=60)
        self._knows_of_flood = False
        self._mirror.refresh()
        self._catalogue = self._learner.registry.catalogue()
        self._sweeping.wanted = bool(self._retention_days) or not self._is_as_restored()

    def step(self) -> None:
        changed = self._mirror.refresh()
        self._sweeping.wanted |= changed > 0
        self._sweeping.wanted |= self._model_was_chosen()
        self._learning.wanted |= changed > 0
        started = time.monotonic()
        now = self._clock.read(self._store.positions(), started)
        if self._sweeping.is_due(started):
            self._sweep(now or self._time_of_rows(), started)
        elif now and self._learning.is_due(started):
            self._learner.learn(now)
            self._learning.ran(started, time.monotonic())
        self._tell_of_troubles()

    def _tell_of_troubles(self) -> None:
        if failed := self._learner.failed_fits:
            logs.warning("A fit gave no finite weights. The model stays as it was")
            Board(self._store.connection).count_failed_fits(failed)
            self._learner.failed_fits = 0
        flood = self._learner.registry.current().flood
        if flood and not self._knows_of_flood:
            logs.warning("The filter has reported reviews of every sort. See `shillwatch status`")
        self._knows_of_flood = bool(flood)

    def _sweep(self, now: float, started: float) -> None:
        """Rows that change meanwhile are left alone, and count as changes at the next step."""
        self._expire(now)
        sweep = self._learner.sweep(self._mirror.reviews.all, self._mirror.subjects.all, now)
        ended = time.monotonic()
        if sweep:
            note = SweepNote(ended - started, len(sweep.reviews), socket.gethostname(), os.getpid())
            Board(self._store.connection).post_sweep(note)
            logs.info("Swept", reviews=note.reviews, seconds=round(note.seconds, 2))
        self._sweeping.ran(started, ended)
        self._learning.ran(ended, ended)

    def _expire(self, now: float) -> None:
        if not self._retention_days:
            return
        cutoff = min(now, time.time()) - self._retention_days * DAY
        if expired := expire_reviews(self._store, self._mirror.reviews.all, cutoff, now):
            logs.info("Expired", reviews=expired)
            self._mirror.refresh()

    def _model_was_chosen(self) -> bool:
        """By `shillwatch model`: a rollback, a freeze or the end of one."""
        before, self._catalogue = self._catalogue, self._learner.registry.catalogue()
        return self._catalogue != before and (self._catalogue.frozen or before.frozen)

    def _is_as_restored(self) -> bool:
        """Every restored row has version 1, and any change raises their sum."""
        tables = self._mirror.reviews, self._mirror.subjects
        versions = sum(int(table.all["version"].sum()) for table in tables)
        return self._store.values([SWEPT_ROWS]) == [b"%d" % versions]

    def _time_of_rows(self) -> float:
        reviews = self._mirror.reviews.all
        return recent_time(reviews["time"][reviews["state"] == State.POSTED])
