"""The sweeper process: it stands by until it gets the lease, and works while it holds it."""

import json
import os
import signal
import threading
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, NoReturn

from shillwatch.stream_app import logs
from shillwatch.stream_app.errors import StateReplaced, Unavailable
from shillwatch.stream_app.folder.board import FolderBoard
from shillwatch.stream_app.folder.store import FolderStore
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.recovery.published import Corrector
from shillwatch.stream_app.recovery.reconcile import open_reconciled
from shillwatch.stream_app.redis.errors import LeaseLost
from shillwatch.stream_app.redis.outbox import Outbox
from shillwatch.stream_app.redis.presence import Board, Lease
from shillwatch.stream_app.redis.store import RedisStore
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.sweeper.loop import SweepLoop

LEASE_SECONDS = 10
_STANDBY_SECONDS = 0.25


class _Sweeper:
    def __init__(self, settings: Settings, health: Health) -> None:
        self._settings, self._health = settings, health
        self._store: RedisStore | None = None
        self._lease: Lease | None = None
        self._loop: SweepLoop | None = None
        self._corrector: Corrector | None = None

    def work(self) -> None:
        store, lease = self._connect()
        try:
            store.check()
            if store.lease is None:
                self._loop = None
                if not lease.take():
                    self._health.stopping.wait(_STANDBY_SECONDS)
                    return
                store.lease = lease.token
                logs.info("Took the lease: this process learns and sweeps")
            if not lease.renew():
                raise LeaseLost
            self._loop = self._loop or SweepLoop(store, Board(store.connection), self._settings)
            self._loop.step()
            self._health.stopping.wait(self._loop.rest)
        except StateReplaced:
            self._loop = None
        except LeaseLost:
            logs.warning("Lost the lease. Standing by")
            store.lease = self._loop = None

    def correct(self) -> None:
        """From a thread of its own, since it waits for Kafka."""
        if self._loop:
            self._corrector = self._corrector or Corrector(
                open_reconciled(self._settings, pinned=True), self._settings, self._swept_until
            )
            with suppress(StateReplaced):
                self._corrector.step()

    def _swept_until(self) -> float:
        return loop.swept_until if (loop := self._loop) else 0.0

    def renew(self) -> None:
        """From a thread of its own, since a sweep may take longer than the lease lasts."""
        if self._lease:
            self._lease.renew()

    def release(self) -> None:
        with suppress(Unavailable):
            if self._lease:
                self._lease.release()

    def _connect(self) -> tuple[RedisStore, Lease]:
        if not self._store or not self._lease:
            store = self._store = open_reconciled(self._settings, pinned=True)
            self._lease = Lease(store.connection, "lease", LEASE_SECONDS)
            outbox = Outbox(store, self._settings)

            def publish() -> None:
                if store.lease:
                    outbox.publish_when_due()
                else:
                    self._health.stopping.wait(1)

            self._health.keep_doing("publishing", publish, rest=0)
        return self._store, self._lease


def _sweep_folder(folder: Path, settings: Settings, health: Health) -> None:
    with closing(FolderStore(folder, pinned=True)) as store, suppress(StateReplaced):
        store.database.leave_checkpoints_to_others()
        loop = SweepLoop(store, FolderBoard(store.database), settings)
        while not health.stopping.wait(max(loop.rest, 0.02)):
            loop.step()
            health.recover("sweeping")


def run_sweeper(parent: BinaryIO) -> NoReturn:
    logs.start_logging()
    if not (line := parent.readline()):
        os._exit(0)
    health = Health()
    settings = Settings(**json.loads(line) | {"_env_file": None})
    signal.signal(signal.SIGTERM, lambda *_: health.stopping.set())
    threading.Thread(target=_stop_with, args=(parent, health), daemon=True).start()
    if settings.data:  # its parent owns the folder, so there is no lease to take
        health.keep_doing(
            "sweeping", partial(_sweep_folder, settings.data, settings, health), rest=0
        )
        health.stopping.wait()
        os._exit(1 if health.failure else 0)
    sweeper = _Sweeper(settings, health)
    health.keep_doing("sweeping", sweeper.work, rest=0.02)
    health.keep_doing("correcting", sweeper.correct, rest=1)
    health.keep_doing("lease", sweeper.renew, rest=LEASE_SECONDS / 5)
    health.stopping.wait()
    # A sweep may be cut off anywhere: each commit is whole, and its messages are in the outbox.
    threading.Timer(1, os._exit, [1]).start()
    sweeper.release()
    os._exit(1 if health.failure else 0)


def _stop_with(parent: BinaryIO, health: Health) -> None:
    parent.read()
    health.stopping.set()
