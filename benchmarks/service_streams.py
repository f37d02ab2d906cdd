"""The service's speed on a stream: draining a backlog, and from event to verdict."""

import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np
import polars as pl

from benchmarks.service_baselines import EVENTS_A_MARK
from benchmarks.service_rig import (
    Worker,
    environment,
    read_records,
    send,
    until,
    wait_until_drained,
)
from shillwatch.models.schema.ids import review_keys
from shillwatch.models.state.store import Store
from shillwatch.replay.metrics import Ranking
from shillwatch.replay.runner import Replay
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.event_messages import frame_messages
from shillwatch.stream_app.kafka.publisher import Publisher
from shillwatch.stream_app.redis import open_store, read_status
from shillwatch.stream_app.settings import Settings

_BASELINE_SECONDS = 15
_TICK_SECONDS = 0.005


class Drain(NamedTuple):
    rate: float  # events a second, from the first verdict to the last
    seconds: float  # from the start of the process to the last verdict


def stamp_verdicts_on_arrival(settings: Settings) -> None:
    """Create the scores topic so that a verdict's timestamp is when the broker stored it."""
    shape = {"num_partitions": settings.topic_partitions, "replication_factor": 1}
    configs = {"message.timestamp.type": "LogAppendTime"}
    with open_admin(settings) as admin:
        admin.create_topics({settings.scores_topic: shape | {"configs": configs}})


def first_times(settings: Settings, topic: str) -> dict[bytes, float]:
    """The timestamp of each key's first message."""
    records = reversed(read_records(settings, topic))
    return {record.key: record.timestamp / 1000 for record in records}


def drain(settings: Settings, events: pl.DataFrame, workers: int) -> Drain:
    stamp_verdicts_on_arrival(settings)
    send(settings, events)
    started = time.time()
    with ExitStack() as stack:
        for _ in range(workers):
            stack.enter_context(Worker(settings))
        wait_until_drained(settings, 3600, pause=2)
    times = first_times(settings, settings.scores_topic).values()
    return Drain(len(events) / (max(times) - min(times)), max(times) - started)


def arrival_aps(
    settings: Settings, events: pl.DataFrame, truth: pl.DataFrame, workers: int = 1
) -> tuple[float, float]:
    """Over the later half: of new workers that find all events waiting, and of a replay."""
    drain(settings, events, workers)
    replay, later = Replay(), truth[len(truth) // 2 :]
    replay.feed(events)

    def grade(store: Store) -> float:
        scores = store.rows("reviews", review_keys(later["review_id"]))["verdict"]["arrival_score"]
        return Ranking(later["fake"].to_numpy(), scores).average_precision()

    return grade(open_store(settings)), grade(replay.store)


def drain_baseline(settings: Settings, events: pl.DataFrame, name: str) -> float:
    """Events a second, over the backlog or over its first seconds."""
    stamp_verdicts_on_arrival(settings)
    send(settings, events)
    reviews = int((events["type"] == "review").sum())
    each = EVENTS_A_MARK if name == "read-only" else len(events) / reviews
    command = [sys.executable, "-m", "benchmarks.service_baselines", name]
    with open_admin(settings) as admin:

        def events_done() -> float:
            return each * sum(topics.end_offsets(admin, settings.scores_topic).values())

        process = subprocess.Popen(command, env=environment(settings), stdout=subprocess.DEVNULL)
        try:
            until(events_done, pause=0.5)
            with suppress(TimeoutError):
                until(lambda: events_done() > len(events) - 2 * each, _BASELINE_SECONDS, pause=1)
        finally:
            process.kill()
            process.wait()
    times = [record.timestamp / 1000 for record in read_records(settings, settings.scores_topic)]
    return each * (len(times) - 1) / (max(times) - min(times))


class Latency(NamedTuple):
    rate: float
    median: float
    p99: float
    sweeping: float  # the share of the time


def latency(settings: Settings, events: pl.DataFrame, rate: float, seconds: float) -> Latency:
    """Send the last events at a steady rate, once the others are stored and swept."""
    live = min(int(rate * seconds), len(events) * 2 // 3)
    stamp_verdicts_on_arrival(settings)
    send(settings, events[:-live])
    messages = list(frame_messages(settings, events[-live:]))
    with Worker(settings) as worker, Publisher(settings) as publisher:
        wait_until_drained(settings, 3600, pause=1)
        until(lambda: worker.lines("Swept"), 600, pause=0.5)
        started, sent = time.time(), 0
        while sent < live:
            due = int((time.time() - started) * rate)
            publisher.publish(messages[sent:due])
            sent = due
            time.sleep(_TICK_SECONDS)
        ended = time.time()
        wait_until_drained(settings, 600, pause=1)
        stored = int((events["type"] == "review").sum())
        until(lambda: worker.lines("Swept")[-1]["reviews"] == stored, 600, pause=0.5)
        sweeping = _share_of_time(worker.lines("Swept"), started, ended)
    arrived = first_times(settings, settings.events_topic)
    answered = first_times(settings, settings.scores_topic)
    waits = [answered[key] - at for key, at in arrived.items() if at >= started]
    median, p99 = np.quantile(waits, [0.5, 0.99])
    return Latency(live / (ended - started), median, p99, sweeping)


def takeover(settings: Settings, events: pl.DataFrame) -> float:
    """Seconds from killing one of two workers until the other has scored for its partitions."""
    with Worker(settings) as doomed, Worker(settings):
        until(lambda: [bool(w.partitions) for w in read_status(settings).workers] == [True] * 2)
        doomed.process.kill()
        killed = time.time()
        send(settings, events)
        wait_until_drained(settings)
        return time.time() - killed


def _share_of_time(sweeps: list[dict], start: float, end: float) -> float:
    ends = [datetime.fromisoformat(line["time"]).timestamp() for line in sweeps]
    spans = zip(ends, (line["seconds"] for line in sweeps), strict=True)
    return sum(max(min(at, end) - max(at - took, start), 0) for at, took in spans) / (end - start)
