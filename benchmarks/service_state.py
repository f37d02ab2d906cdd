"""What the state in Redis costs: memory, operations, a hot node, a large sweep, and copies."""

import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import polars as pl

from benchmarks.service_rig import SHILLWATCH, Worker, environment, send, until, wait_until_drained
from shillwatch.models.detector import Detector
from shillwatch.models.schema.events import encode_event
from shillwatch.models.schema.frames import event_objects
from shillwatch.stream_app.redis import RedisStore, open_store
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.worker.app import BATCH_EVENTS

Row = tuple[str, str]


def _feed(store: RedisStore, events: pl.DataFrame) -> float:
    """Apply events as a worker does, and tell the seconds. The outbox is emptied unsent."""
    detector, seconds = Detector(store), 0.0
    for batch in events.iter_slices(BATCH_EVENTS):
        started = time.perf_counter()
        detector.process(batch)
        seconds += time.perf_counter() - started
        if store.unsent:
            store.connection.control("drop_entries", store.unsent.pop()[0])
    return seconds


def redis_costs(settings: Settings, events: pl.DataFrame, label: str) -> Iterator[Row]:
    store = open_store(settings)
    client, reviews = store.connection.client, (events["type"] == "review").sum()
    client.config_resetstat()
    before = store.connection.memory()["used_memory"]
    _feed(store, events)
    used = store.connection.memory()["used_memory"] - before
    text = events["text"].str.len_bytes().sum()
    commands = client.info("commandstats")
    scripts = commands.pop("cmdstat_evalsha")
    inner = sum(command["calls"] for command in commands.values())
    yield (
        f"Redis for a review, {label}",
        f"{(used - text) / reviews:,.0f} bytes plus {text / reviews:,.0f} of text; "
        f"{inner / reviews:.0f} operations in {scripts['usec'] / reviews:.0f} µs; "
        f"{scripts['calls'] / events.height * BATCH_EVENTS:.0f} round trips a batch",
    )


def hot_node(usual: Settings, hot: Settings, events: pl.DataFrame) -> Iterator[Row]:
    """Two equal stores, but for one user, IP and product that hold all reviews of the second."""
    reviews = events.filter(pl.col("type") == "review")
    crowded = reviews.with_columns(
        user_id=pl.lit("one"), ip=pl.lit("203.0.113.7"), product_id=pl.lit("one")
    )
    last, seconds = len(reviews) // 10, []
    for settings, stream in ((usual, reviews), (hot, crowded)):
        store = open_store(settings)
        _feed(store, stream[:-last])
        seconds.append(_feed(store, stream[-last:]))
    yield (
        f"One user, IP and product with {len(reviews):,} reviews",
        f"{seconds[1] / seconds[0]:.2f}× the usual time an event",
    )


def timed(settings: Settings, *arguments: object) -> float:
    started = time.perf_counter()
    command = [SHILLWATCH, *map(str, arguments)]
    subprocess.run(command, env=environment(settings), capture_output=True, check=True)
    return time.perf_counter() - started


def write_log(events: pl.DataFrame, path: Path) -> Path:
    with path.open("wb") as file:
        file.writelines(encode_event(event) + b"\n" for event in event_objects(events))
    return path


def large_store(settings: Settings, events: pl.DataFrame, folder: Path) -> Iterator[Row]:
    """Restore a replayed history, and add 1% to it twice: the first sweep finds cold caches."""
    step, stored = len(events) // 100, int((events["type"] == "review").sum())
    history, snapshot = write_log(events[: -2 * step], folder / "history.jsonl"), folder / "h.zip"
    timed(settings, "replay", history, "--out", folder / "replay", "--save", snapshot)
    client = open_store(settings).connection.client
    client.config_set("slowlog-log-slower-than", 1_000)
    client.config_set("slowlog-max-len", 100_000)
    client.slowlog_reset()
    yield (
        f"`restore` of a replay, {stored:,} reviews",
        f"{timed(settings, 'restore', snapshot):.1f} s",
    )
    yield "Slowest Redis call of that", _slowest(client)
    with Worker(settings) as worker:
        until(lambda: worker.lines("Took the lease"))
        for name, end in (("First", len(events) - step), ("Next", len(events))):
            earlier = len(worker.lines("Swept"))
            send(settings, events[end - step : end])
            count = (events[:end]["type"] == "review").sum()
            until(lambda n=count: [s for s in worker.lines("Swept") if s["reviews"] == n], 1800, 1)
            wait_until_drained(settings, 600, pause=1)
            seconds = max(line["seconds"] for line in worker.lines("Swept")[earlier:])
            yield f"{name} sweep of {count:,} reviews, after 1% changed", f"{seconds:.1f} s"
        yield "Slowest Redis call of scoring and sweeping them", _slowest(client)
        yield "`status`", f"{timed(settings, 'status'):.1f} s"
        yield "`backup`", f"{timed(settings, 'backup', snapshot):.1f} s"
        yield "Slowest Redis call of those", _slowest(client)
    yield "`restore` of that backup", f"{timed(settings, 'restore', snapshot, '--force'):.1f} s"


def _slowest(client: Any) -> str:
    slowest = max((entry["duration"] for entry in client.slowlog_get(-1)), default=0)
    client.slowlog_reset()
    return f"{slowest / 1000:.0f} ms" if slowest else "under 1 ms"
