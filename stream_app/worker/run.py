"""A worker from start to stop: its threads, its sweeper process and its Faust app."""

import asyncio
import gc
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import NoReturn

from shillwatch.stream_app import logs
from shillwatch.stream_app.health import TRANSIENT_ERRORS, Health
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.redis.outbox import Outbox
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.sweeper.child import SweeperChild
from shillwatch.stream_app.worker.app import run_app
from shillwatch.stream_app.worker.endpoint import serve_endpoint
from shillwatch.stream_app.worker.metrics import Metrics
from shillwatch.stream_app.worker.monitor import KAFKA, Monitor
from shillwatch.stream_app.worker.scoring import PUBLISHING, Scoring

_LAST_PUBLISH_SECONDS = 2
_LONGEST_STOP_SECONDS = 9  # Docker kills after 10


def run_worker(
    settings: Settings, metrics_host: str, metrics_port: int | None, *, skip_lost: bool
) -> NoReturn:
    """A server that is not there at the start is an error. One that goes away is waited for."""
    logs.start_logging()
    health, metrics = Health(), Metrics()
    scoring = Scoring(settings, health, metrics, skip_lost=skip_lost)
    scoring.check()
    create_topics(settings)
    monitor = Monitor(settings, scoring, health, metrics)
    port = serve_endpoint(metrics_host, metrics_port, metrics.registry, monitor.problem)
    monitor.metrics_port = port
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: health.stopping.set())
    logs.info("Started", namespace=settings.namespace, metrics_port=port)

    _tune_interpreter()
    threading.Thread(target=_stop_at_the_latest, args=[health], daemon=True).start()
    outbox, sweeper = Outbox(scoring.store, settings), SweeperChild(settings)
    courier = health.keep_doing(
        PUBLISHING, lambda: metrics.published.inc(outbox.publish_when_due()), rest=0
    )
    health.keep_doing("redis", monitor.look_at_redis, rest=1)
    health.keep_doing(KAFKA, monitor.watch_kafka, rest=1)
    health.keep_doing("sweeper", sweeper.keep_alive, rest=1)
    asyncio.new_event_loop().run_until_complete(run_app(settings, scoring, health))

    sweeper.stop()
    scoring.store.has_parcels.set()
    courier.join(_LAST_PUBLISH_SECONDS)
    if not health.problem and not courier.is_alive():  # or the next worker finds what is left
        with suppress(*TRANSIENT_ERRORS):
            outbox.publish()
    with suppress(*TRANSIENT_ERRORS):
        monitor.board.leave()
    _exit(health)


def _stop_at_the_latest(health: Health) -> None:
    """A client of a server that is down may never end. Cutting it off loses nothing."""
    health.stopping.wait()
    time.sleep(_LONGEST_STOP_SECONDS)
    _exit(health)


def _exit(health: Health) -> NoReturn:
    logs.info("Stopped")
    os._exit(1 if health.failure else 0)


def _tune_interpreter() -> None:
    # Each answer of a server would otherwise wait up to 5 ms for a thread that is computing.
    sys.setswitchinterval(0.0002)
    # A batch makes many short-lived objects, and a full collection would stall it.
    gc.freeze()
    gc.set_threshold(20_000)
