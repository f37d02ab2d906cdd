"""A worker from start to stop: its threads, its sweeper process and its Faust app."""

import gc
import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from typing import NoReturn

import uvloop

from shillwatch.models.schema.fields import Field
from shillwatch.stream_app import logs
from shillwatch.stream_app.errors import Unavailable
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka.topic_settings import check_topics
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.recovery.reconcile import reconcile
from shillwatch.stream_app.redis import Outbox, open_store
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.sweeper.child import SweeperChild
from shillwatch.stream_app.worker.endpoint import serve_endpoint
from shillwatch.stream_app.worker.handler import PUBLISHING, EventHandler
from shillwatch.stream_app.worker.membership import stay_in_group
from shillwatch.stream_app.worker.metrics import Metrics
from shillwatch.stream_app.worker.monitor import KAFKA, Monitor

_LAST_PUBLISH_SECONDS = 2
_LONGEST_STOP_SECONDS = 9  # Docker kills after 10


def run_worker(
    settings: Settings,
    declared: Sequence[Field] | None,
    metrics_host: str,
    metrics_port: int | None,
    *,
    skip_lost: bool,
) -> NoReturn:
    """A server that is not there at the start is an error. One that goes away is waited for."""
    logs.start_logging()
    health, metrics = Health(), Metrics()
    create_topics(settings)
    check_topics(settings)
    with closing(open_store(settings, pinned=True)) as store:
        store.connection.refuse_eviction()
        if skip_lost:  # it allows for what was lost before the start, and no more
            reconcile(settings, store, skip_lost=True)
    handler = EventHandler(settings, declared, health, metrics)
    monitor = Monitor(settings, handler, health, metrics)
    port = serve_endpoint(metrics_host, metrics_port, metrics.registry, monitor.problem)
    monitor.metrics_port = port
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: health.stopping.set())
    logs.info("Started", namespace=settings.namespace, metrics_port=port)

    _tune_interpreter()
    threading.Thread(target=_stop_at_the_latest, args=[health], daemon=True).start()
    outbox, sweeper = Outbox(handler.store, settings), SweeperChild(settings)
    publishing = health.keep_doing(
        PUBLISHING, lambda: metrics.published.inc(outbox.publish_when_due()), rest=0
    )
    health.keep_doing("redis", monitor.look_at_redis, rest=1)
    health.keep_doing(KAFKA, monitor.watch_kafka, rest=1)
    health.keep_doing("sweeper", sweeper.keep_alive, rest=1)
    uvloop.new_event_loop().run_until_complete(stay_in_group(settings, handler, health))

    sweeper.stop()
    handler.store.has_unsent.set()
    publishing.join(_LAST_PUBLISH_SECONDS)
    if not health.problem and not publishing.is_alive():  # or the next worker finds what is left
        with suppress(Unavailable):
            outbox.publish()
    with suppress(Unavailable):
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
