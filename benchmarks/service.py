"""Time the live service beside plain Faust, on its own Kafka and Redis and simulated reviews.

    python -m benchmarks.service [--reviews 100000] [--stored 1000000] [PART...]

It prints a Markdown table. Run it on a quiet machine: the servers share the cores with it.
"""

import argparse
from collections.abc import Iterator
from functools import cache
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import redis

from benchmarks import service_state as state
from benchmarks import service_streams as streams
from benchmarks.service_rig import Worker, read_records, wait_until_drained
from benchmarks.service_state import Row
from scripts.services import KafkaServer, RedisServer
from shillwatch.replay.simulator import SimulationOptions, simulate
from shillwatch.stream_app.settings import Settings

PARTS = ("drain", "backlog", "redis", "commands", "large")
_TEXTS = {"none": "no text", "english": "English", "chinese": "Chinese"}
_LATENCY_SECONDS = 20
_BACKLOG_REVIEWS = 20_000


@cache
def _events(reviews: int, text: str) -> pl.DataFrame:
    return simulate(SimulationOptions(reviews=reviews, text=text)).events


class Bench:
    def __init__(self, kafka: str, redis_url: str, folder: Path, reviews: int, stored: int) -> None:
        self._kafka, self._redis_url, self._folder = kafka, redis_url, folder
        self._reviews, self._stored, self._numbers = reviews, stored, count()

    def drain(self) -> Iterator[Row]:
        for text, label in _TEXTS.items():
            events = _events(self._reviews, text)
            textbook = streams.drain_baseline(self._fresh(), events, "textbook")
            reading = streams.drain_baseline(self._fresh(), events, "read-only")
            one, two = (streams.drain(self._fresh(), events, workers) for workers in (1, 2))
            yield f"Faust, textbook, {label}", f"{textbook:,.0f} events/s"
            yield f"Faust, reading only, {label}", f"{reading:,.0f} events/s"
            yield (
                f"One worker, {label}",
                f"{one.rate:,.0f} events/s: {one.rate / textbook:.1f}× the textbook, "
                f"{one.rate / reading:.0%} of reading only. "
                f"{len(events):,} events in {one.seconds:.1f} s with start-up",
            )
            yield (
                f"Two workers, {label}",
                f"{two.rate:,.0f} events/s: {two.rate / one.rate:.2f}× one",
            )
            for rate in (one.rate / 2, 100):
                found = streams.latency(self._fresh(), events, rate, _LATENCY_SECONDS)
                yield (
                    f"Event to verdict at {found.rate:,.0f} events/s, {label}",
                    f"median {found.median * 1000:.0f} ms, p99 {found.p99 * 1000:.0f} ms; "
                    f"a sweep ran {found.sweeping:.0%} of the time",
                )

    def backlog(self) -> Iterator[Row]:
        site = simulate(SimulationOptions(reviews=_BACKLOG_REVIEWS))
        live, replayed = streams.arrival_aps(self._fresh(), site.events, site.truth)
        yield (
            f"Arrival AP of a new worker with {_BACKLOG_REVIEWS:,} reviews waiting",
            f"{live:.3f}, and {replayed:.3f} in a replay",
        )

    def redis(self) -> Iterator[Row]:
        for text, label in _TEXTS.items():
            yield from state.redis_costs(self._fresh(), _events(self._reviews, text), label)
        yield from state.hot_node(self._fresh(), self._fresh(), _events(self._reviews, "none"))

    def commands(self) -> Iterator[Row]:
        settings, events = self._fresh(), _events(self._reviews, "english")
        log = state.write_log(events, self._folder / "events.jsonl")
        yield f"`send`, {len(events):,} events", f"{state.timed(settings, 'send', log):.1f} s"
        with Worker(settings):
            wait_until_drained(settings, 3600, pause=2)
        alerts = len(read_records(settings, settings.alerts_topic))
        yield (
            f"`alerts`, {alerts:,} alerts",
            f"{state.timed(settings, 'alerts', '--no-follow'):.1f} s",
        )

        seconds = streams.takeover(self._fresh(), events[:100])
        yield "From kill -9 of a worker to verdicts for its partitions", f"{seconds:.1f} s"

    def large(self) -> Iterator[Row]:
        return state.large_store(self._fresh(), _events(self._stored, "english"), self._folder)

    def _fresh(self) -> Settings:
        with redis.from_url(self._redis_url) as client:
            client.flushall()
        namespace = f"bench{next(self._numbers)}"
        servers = {"kafka": self._kafka, "redis": self._redis_url}
        return Settings(_env_file=None, namespace=namespace, **servers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}")
    parser.add_argument("--reviews", type=int, default=100_000, help="of each stream")
    parser.add_argument("--stored", type=int, default=1_000_000, help="reviews of the large store")
    parser.add_argument(
        "--appendfsync",
        choices=("always", "everysec"),
        default="always",
        help="Redis's setting. `always` is what production needs, and costs the textbook most",
    )
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no such part: {unknown.pop()}")
    durability = {"appendfsync": options.appendfsync}
    with KafkaServer() as kafka, RedisServer(durability) as server, TemporaryDirectory() as folder:
        bench = Bench(kafka.address, server.url, Path(folder), options.reviews, options.stored)
        print("| Measure | Result |\n| --- | --- |")
        for part in options.parts or PARTS:
            for measure, result in getattr(bench, part)():
                print(f"| {measure} | {result} |", flush=True)


if __name__ == "__main__":
    main()
