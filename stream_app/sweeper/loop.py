"""What the holder of the lease does: follow the store, learn, expire and sweep."""

import os
import socket
import time

from shillwatch.models.arrival.removal import expire_reviews
from shillwatch.models.graph.clock import present_time
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.graph.trust import have_run_out
from shillwatch.models.learner import Learner
from shillwatch.models.sweep.run import AlertPolicy
from shillwatch.stream_app import logs
from shillwatch.stream_app.live.board import SweepBoard, SweepNote
from shillwatch.stream_app.live.mirror import Mirror
from shillwatch.stream_app.live.store import SWEPT_ROWS, LiveStore
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.sweeper.pace import Pace

_ROWS_AT_ONCE = 100  # scoring waits during each of these commits
_HURRIED_SECONDS = 1.5  # after a worker has asked for learning, sweeps wait this long
_LEARNING_GROWTH = 1.05
_REST_SECONDS = 0.2


class SweepLoop:
    def __init__(self, store: LiveStore, board: SweepBoard, settings: Settings) -> None:
        self._store, self._retention_days = store, settings.retention_days
        policy = AlertPolicy(settings.alert_threshold, settings.alert_daily_budget)
        self._learner = Learner(store, policy, _ROWS_AT_ONCE)
        self._mirror, self._board = Mirror(store, self._learner.notice), board
        self._sweeping, self._learning = Pace(2, period=60), Pace(2, period=60)
        self._knows_of_flood = False
        self._surveyed_rows = self._ended_trusts = 0
        self.swept_until = 0.0  # the monotonic time up to which every change has been swept
        self.rest = 0.0  # seconds until the next step
        self._mirror.refresh()
        self._catalogue = self._learner.registry.catalogue()
        self._sweeping.wanted = bool(self._retention_days) or not self._is_as_restored()

    def step(self) -> None:
        looked, rows = time.monotonic(), self._board.review_rows()
        changed = self._mirror.refresh()
        self._sweeping.wanted |= changed > 0
        self._sweeping.wanted |= self._model_was_chosen() | self._trust_has_run_out()
        self._learning.wanted |= changed > 0
        # Workers are in a backlog, and wait for the model.
        is_hurried = self._board.seconds_since_asked() < _HURRIED_SECONDS
        self.rest = 0 if is_hurried else _REST_SECONDS
        started = time.monotonic()
        if is_hurried:
            if rows > _LEARNING_GROWTH * self._board.learned_rows():
                self._keep_up(rows)
        elif self._sweeping.is_due(started):
            self._sweep(present_time(self._mirror.reviews.all), started)
            self._board.post_learned(rows)
            self._surveyed_rows = rows
        elif self._learning.is_due(started):
            self._learner.learn(present_time(self._mirror.reviews.all))
            self._learning.ran(started, time.monotonic())
        if not self._sweeping.wanted:
            self.swept_until = looked
        self._tell_of_troubles()

    def _keep_up(self, rows: int) -> None:
        """By refits: a backlog's partitions are out of step, so its labels do not mature in order.
        As in a replay without sweeps, blind spots are surveyed each time the reviews double."""
        reviews, has_doubled = self._mirror.reviews.all, rows >= 2 * self._surveyed_rows
        self._learner.refit(reviews, present_time(reviews), surveying=has_doubled)
        if has_doubled:
            self._surveyed_rows = rows
        self._board.post_learned(rows)

    def _tell_of_troubles(self) -> None:
        if failed := self._learner.failed_fits:
            logs.warning("A fit gave no finite weights. The model stays as it was")
            self._board.count_failed_fits(failed)
            self._learner.failed_fits = 0
        flood = self._learner.registry.current().flood
        if flood and not self._knows_of_flood:
            logs.warning("The filter has reported reviews of every sort. See `shillwatch status`")
        self._knows_of_flood = bool(flood)

    def _sweep(self, now: float, started: float) -> None:
        """Rows that change meanwhile are left alone, and count as changes at the next step."""
        self._expire(now)
        reviews, subjects = self._mirror.reviews.all, self._mirror.subjects.all
        sweep = self._learner.sweep(reviews, subjects, now, clock=time.time())
        ended = time.monotonic()
        if sweep:
            note = SweepNote(ended - started, len(sweep.reviews), socket.gethostname(), os.getpid())
            self._board.post_sweep(note)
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

    def _trust_has_run_out(self) -> bool:
        """Since the last call. No event tells of it."""
        subjects, before = self._mirror.subjects.all, self._ended_trusts
        ended = have_run_out(subjects["decided"], subjects["until"], time.time())
        self._ended_trusts = int(ended.sum())
        return self._ended_trusts > before

    def _is_as_restored(self) -> bool:
        """Every restored row has version 1, and any change raises their sum."""
        tables = self._mirror.reviews, self._mirror.subjects
        versions = sum(int(table.all["version"].sum()) for table in tables)
        return self._store.values([SWEPT_ROWS]) == [b"%d" % versions]
