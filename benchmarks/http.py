"""Times `shillwatch serve` on simulated reviews, with a throwaway Kafka and Redis or folder.

    python -m benchmarks.http --reviews 1000000 [--data]

A tenth of the reviews come from one gateway IP. Beside Kafka no worker runs. Posts are sent on a
fixed schedule and timed from when they were due, so a stall counts against all that it delays.
"""

import argparse
import gc
import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from scripts.services import HOST, KafkaServer, RedisServer, free_ports
from shillwatch.models.alerts.outgoing import alert_id
from shillwatch.models.schema.frames import event_objects
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.replay.runner import Replay
from shillwatch.replay.simulator import SimulationOptions, simulate
from shillwatch.replay.snapshot import load_snapshot, save_snapshot
from shillwatch.stream_app.folder.commands import restore_folder
from shillwatch.stream_app.folder.database import FILE
from shillwatch.stream_app.folder.store import FolderStore
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.restore import replace_state
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.console.rendering import url

GATEWAY = "198.51.100.1"
CLIENTS = 32
LOADS = 7  # of each page
WARM_UP_SECONDS = 10


def swept_store(reviews: int) -> MemoryStore:
    events = simulate(SimulationOptions(reviews=reviews)).events
    behind_gateway = (pl.col("type") == "review") & (pl.int_range(pl.len()) % 10 == 0)
    replay = Replay()
    replay.feed(
        events.with_columns(ip=pl.when(behind_gateway).then(pl.lit(GATEWAY)).otherwise("ip"))
    )
    replay.sweep()
    return replay.store


def stored_reviews(reviews: int, cache: Path | None) -> MemoryStore:
    if cache and cache.exists():
        return load_snapshot(cache).store
    store = swept_store(reviews)
    if cache:
        save_snapshot(store, cache)
    return store


@contextmanager
def in_redis(store: MemoryStore) -> Iterator[tuple[str, ...]]:
    """Gives the options of `serve`."""
    with KafkaServer() as kafka, RedisServer() as redis:
        settings = Settings(
            _env_file=None, kafka=kafka.address, redis=redis.url, namespace="shillwatch"
        )
        connection = Connection(settings)
        replace_state(connection, store)
        del store
        while connection.client.info("persistence")["aof_rewrite_in_progress"]:  # of that load
            time.sleep(0.5)
        yield "--kafka", settings.kafka, "--redis", settings.redis_url


def addresses(store: MemoryStore) -> dict[str, str]:
    """What to time. Each kind of case is the one with the most reviews."""
    rows = store.tables["reviews"].all
    pages = {"Queue": "/", "Queue, all open alerts": "/?status=open"}
    lookups = {"API: alerts": "/v1/alerts", "API: campaign alerts": "/v1/alerts?kind=campaign"}
    for kind, field in (
        ("ip", "ip"),
        ("user", "user_id"),
        ("product", "product_id"),
        ("campaign", ""),
    ):
        keys, sizes = np.unique(rows[kind][rows[kind] != 0], return_counts=True)
        key = keys[sizes.argmax()]
        example = store.content(rows["key"][rows[kind] == key][:1]).row(0, named=True)
        id_ = example[field] if field else alert_id("campaign", int(key))
        name = f"busiest {kind.replace('ip', 'IP')} ({sizes.max():,} reviews)"
        pages[name[0].upper() + name[1:]] = url(f"/{kind}", id=id_)
        lookups[f"API: {name}"] = f"/v1/{kind}s/{id_}"
    return pages | {
        "Review": url("/review", id=example["review_id"]),
        "Queue, by product and time": url("/", product=example["product_id"], since="2025-02-01"),
        "Search": url("/search", q=GATEWAY),
        "Audit": "/audit",
        "Decisions": "/decisions",
        "Overview, 30 days": "/overview",
        "Overview, all time": "/overview?days=0",
        "API: review": f"/v1/reviews/{example['review_id']}",
        **lookups,
    }


@contextmanager
def serving(*servers: object) -> Iterator[int]:
    (port,) = free_ports(1)
    command = [Path(sys.executable).with_name("shillwatch"), "serve", "--port", str(port)]
    started = time.perf_counter()
    plain = {name: value for name, value in os.environ.items() if not name.startswith("SHILLW")}
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(
            [*command, *map(str, servers)], cwd=folder, env=plain, stderr=subprocess.PIPE
        ) as run,
    ):
        try:
            if not (line := run.stderr.readline()).startswith(b"Serving"):
                sys.exit(line.decode())
            print(f"Ready after {time.perf_counter() - started:.1f} s.\n", flush=True)
            yield port
        finally:
            run.terminate()


def request(connection: HTTPConnection, address: str, body: bytes | None = None) -> None:
    connection.request("POST" if body else "GET", address, body)
    response = connection.getresponse()
    answer = response.read()
    if response.status >= 400:
        raise RuntimeError(f"{address}: {response.status} {answer[:300]!r}")


def time_page(port: int, address: str) -> list[float]:
    connection, seconds = HTTPConnection(HOST, port), []
    for _ in range(LOADS):
        start = time.perf_counter()
        request(connection, address)
        seconds.append(time.perf_counter() - start)
    return seconds


def new_reviews(count: int, seed: int) -> list[bytes]:
    events = simulate(SimulationOptions(reviews=count, seed=seed, reported=0)).events
    return [json.dumps(event).encode() for event in event_objects(events.drop("time"))]


def time_posts(port: int, bodies: list[bytes], rate: float) -> tuple[list[float], float]:
    """The latency of each post, and how many were answered a second."""
    start = time.perf_counter() + 0.1

    def client(first: int) -> list[float]:
        connection, seconds = HTTPConnection(HOST, port), []
        for number in range(first, len(bodies), CLIENTS):
            due = start + number / rate
            time.sleep(max(due - time.perf_counter(), 0))
            request(connection, "/v1/events", bodies[number])
            seconds.append(time.perf_counter() - due)
        return seconds

    with ThreadPoolExecutor(CLIENTS) as pool:
        seconds = [each for part in pool.map(client, range(CLIENTS)) for each in part]
    return seconds, len(bodies) / (time.perf_counter() - start)


@contextmanager
def browsing(port: int, pages: list[str]) -> Iterator[None]:
    """A moderator who opens a page every half second."""
    done, connection = threading.Event(), HTTPConnection(HOST, port)

    def browse() -> None:
        for address in cycle(pages):
            if done.wait(0.5):
                return
            request(connection, address)

    with ThreadPoolExecutor(1) as pool:
        moderator = pool.submit(browse)
        try:
            yield
        finally:
            done.set()
        moderator.result()


def row(name: str, seconds: list[float], shares: tuple[float, ...]) -> None:
    cells = (f"{1000 * value:,.1f}" for value in np.quantile(seconds, shares))
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def measure(port: int, pages: dict[str, str], rate: int, seconds: int) -> None:
    time_posts(port, new_reviews(rate * WARM_UP_SECONDS, 1), rate)
    print("| Request | Median, ms | Slowest, ms |\n| --- | ---: | ---: |")
    for name, address in pages.items():
        row(name, time_page(port, address), (0.5, 1))
    print(f"\n| One review a POST, {rate} a second | Median, ms | p99, ms | Slowest, ms |")
    print("| --- | ---: | ---: | ---: |")
    row("Alone", time_posts(port, new_reviews(rate * seconds, 2), rate)[0], (0.5, 0.99, 1))
    bodies = new_reviews(rate * seconds, 3)
    with browsing(port, list(pages.values())):
        row("Beside two pages a second", time_posts(port, bodies, rate)[0], (0.5, 0.99, 1))
    _, most = time_posts(port, new_reviews(rate * seconds, 4), np.inf)
    print(f"\n{CLIENTS} clients that post without pause get {most:,.0f} answers a second.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--reviews", type=int, default=1_000_000, help="how many are stored")
    parser.add_argument("--rate", type=int, default=200, help="posts a second")
    parser.add_argument("--seconds", type=int, default=30, help="of each run of posts")
    parser.add_argument("--cache", type=Path, help="keep the stored reviews here for the next run")
    parser.add_argument("--data", action="store_true", help="on a data folder, with its sweeper")
    options = parser.parse_args()
    store = stored_reviews(options.reviews, options.cache)
    pages = addresses(store)
    print(f"{len(store.tables['reviews'].all):,} simulated reviews.\n", flush=True)
    if options.data:
        with TemporaryDirectory() as folder:
            started = time.perf_counter()
            with closing(FolderStore(Path(folder), create=True)) as target:
                restore_folder(target, store)
            size = (Path(folder) / FILE).stat().st_size / 1e6
            print(f"Written in {time.perf_counter() - started:.0f} s: {size:,.0f} MB.")
            del store
            gc.freeze()
            with serving("--data", folder) as port:
                measure(port, pages, options.rate, options.seconds)
        return
    with in_redis(store) as servers:
        del store
        gc.freeze()
        with serving(*servers) as port:
            measure(port, pages, options.rate, options.seconds)


if __name__ == "__main__":
    main()
