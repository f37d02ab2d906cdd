"""Kill workers, sweepers, Redis and Kafka under load, and check that nothing is lost or doubled.

    python -m benchmarks.chaos [--events 200000] [--faults 30] [--seed 0]

It starts its own servers. The seed fixes the events, the faults and the pauses between them; what
a process is doing when it is hit still varies from run to run.
"""

import argparse
import os
import random
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

import polars as pl

from benchmarks.service_rig import Worker, audit, send, until, wait_until_drained
from scripts.services import KafkaServer, RedisServer
from shillwatch.replay.simulator import SimulationOptions, simulate
from shillwatch.stream_app.redis import Outbox, open_store
from shillwatch.stream_app.redis.presence import Board
from shillwatch.stream_app.redis.status import unpublished_commits
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.sweeper.run import LEASE_SECONDS

FAULTS = ("kill a worker", "kill the sweeper", "kill Redis", "kill Kafka", "pause a worker")


@dataclass
class Outcome:
    events: int
    faults: Counter[str]
    faults_under_load: int  # those that struck while events were waiting
    sweeps: int
    crashes: list[str]  # the logs of workers that ended although nobody killed them
    differences: dict[str, int]

    @property
    def passed(self) -> bool:
        return not self.crashes and not any(self.differences.values())


def chaos_events(count: int, seed: int) -> pl.DataFrame:
    """Simulated reviews and reports, with edits, withdrawn reports and deletions among them."""
    events = simulate(SimulationOptions(reviews=count, seed=seed)).events
    reviews, labels = (events.filter(pl.col("type") == name) for name in ("review", "label"))
    later = pl.col("time") + 3600
    deleted = pl.lit("delete", events.schema["type"])
    extras = [
        reviews.gather_every(50).with_columns(later, text=pl.col("text") + " Edited."),
        labels.gather_every(10).with_columns(later, label=pl.lit("none")),
        labels.gather_every(7).with_columns(later, type=deleted, label=None, source=None),
    ]
    return pl.concat([events, *extras], how="vertical_relaxed").sort("time").head(count)


class Cluster:
    def __init__(self, kafka: KafkaServer, redis: RedisServer, rng: random.Random) -> None:
        self.settings = Settings(
            _env_file=None, kafka=kafka.address, redis=redis.url, namespace="chaos"
        )
        self.crashes: list[str] = []
        self.sweeps = 0
        self._kafka, self._redis, self._rng = kafka, redis, rng
        self.workers = [Worker(self.settings), Worker(self.settings)]

    def strike(self, fault: str) -> None:
        if fault == "kill a worker":
            self._replace(self._rng.randrange(2))
        elif fault == "kill the sweeper":
            with suppress(ProcessLookupError):
                os.kill(self._leader().sweeper_pid, signal.SIGKILL)
        elif fault == "pause a worker":  # with its sweeper, past the lease and the session
            worker = self._leader()
            worker.signal_all(signal.SIGSTOP)
            time.sleep(LEASE_SECONDS + 2)
            worker.signal_all(signal.SIGCONT)
        else:
            server = self._redis if fault == "kill Redis" else self._kafka
            server.kill()
            time.sleep(self._rng.uniform(0, 2))
            server.start()

    def settle(self) -> None:
        """Wait until both workers run. One that starts during an outage would rightly give up."""
        for number, worker in enumerate(self.workers):
            until(lambda w=worker: w.lines("Started") or w.process.poll() is not None)
            if worker.process.poll() is not None:
                self.crashes.append(worker.log)
                self._replace(number)

    def close(self) -> None:
        for worker in self.workers:
            self.sweeps += len(worker.lines("Swept"))
            worker.close()

    def _replace(self, number: int) -> None:
        old = self.workers[number]
        old.process.kill()
        old.process.wait()
        self.sweeps += len(old.lines("Swept"))
        old.close()
        self.workers[number] = Worker(self.settings)

    def _leader(self) -> Worker:
        return max(self.workers, key=lambda w: [line["time"] for line in w.lines("Took")][-1:])


def run_chaos(count: int, fault_count: int, seed: int) -> Outcome:
    rng, events = random.Random(seed), chaos_events(count, seed)
    faults = [FAULTS[number % len(FAULTS)] for number in range(fault_count)]
    rng.shuffle(faults)
    under_load = 0
    with KafkaServer() as kafka, RedisServer() as redis, ThreadPoolExecutor(1) as sender:
        with closing(Cluster(kafka, redis, rng)) as cluster:
            settings = cluster.settings
            for worker in cluster.workers:
                worker.ready()
            shares = events.iter_slices(-(-len(events) // fault_count))
            sent = 0
            for fault, share in zip(faults, shares, strict=True):
                sending = sender.submit(until, partial(_send_slowly, settings, share))
                sent += len(share)
                time.sleep(rng.uniform(0.2, 1.5))
                under_load += _applied(settings) < sent or not sending.done()
                print(f"{sent:>9,} events: {fault}", file=sys.stderr)
                cluster.strike(fault)
                sending.result()
                cluster.settle()
                # Sometimes the next fault finds the service recovered, and sometimes not.
                with suppress(TimeoutError):
                    wait_until_drained(settings, rng.choice([1, 20]))
            _finish(cluster)
        differences = audit(settings, events)
    counted = Counter(faults)
    return Outcome(len(events), counted, under_load, cluster.sweeps, cluster.crashes, differences)


def _send_slowly(settings: Settings, events: pl.DataFrame) -> bool:
    """Over two seconds or more. After an outage all are sent again, as a site would."""
    for piece in events.iter_slices(-(-len(events) // 8)):
        send(settings, piece)
        time.sleep(0.2)
    return True


def _applied(settings: Settings) -> int:
    with closing(open_store(settings)) as store:
        return sum(position.offset for position in store.positions().values())


def _finish(cluster: Cluster) -> None:
    """Let the workers drain the log and sweep it, and stop them."""
    settings = cluster.settings
    wait_until_drained(settings, 600)
    with closing(open_store(settings)) as store, Outbox(store, settings) as outbox:
        board, drained = Board(store.connection), time.time()
        with suppress(TimeoutError):  # the last sweep may have been just before
            until(lambda: (sweep := board.last_sweep()) and sweep.time > drained, 30)
        until(board.last_sweep)
        cluster.settle()
        for worker in cluster.workers:
            if worker.stop():
                cluster.crashes.append(worker.log)
        until(lambda: outbox.publish() >= 0 and not unpublished_commits(store))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--events", type=int, default=200_000)
    parser.add_argument("--faults", type=int, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    outcome = run_chaos(options.events, options.faults, options.seed)
    rows = {
        "events (simulated)": outcome.events,
        **{f"faults: {fault}": count for fault, count in sorted(outcome.faults.items())},
        "faults while events were waiting": outcome.faults_under_load,
        "sweeps completed": outcome.sweeps,
        "workers that ended by themselves": len(outcome.crashes),
        **outcome.differences,
    }
    print("| Chaos run | Count |\n| --- | --- |")
    print("\n".join(f"| {name[0].upper()}{name[1:]} | {count:,} |" for name, count in rows.items()))
    print(*outcome.crashes, sep="\n", file=sys.stderr)
    sys.exit(0 if outcome.passed else 1)


if __name__ == "__main__":
    main()
