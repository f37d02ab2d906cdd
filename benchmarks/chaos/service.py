"""Three workers and `serve` on three brokers and a replicated Redis, and what can befall them."""

import io
import os
import random
import signal
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from pathlib import Path

import polars as pl
import redis

from benchmarks.chaos.traffic import Leaver, old_reviews
from benchmarks.chaos.watcher import Watcher
from benchmarks.service_rig import Serve, Worker, send, until
from scripts.replicated import RedisPair
from scripts.services import KafkaServer
from shillwatch.stream_app.cli.snapshots import backup, restore
from shillwatch.stream_app.erasure import erase_now
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.sweeper.run import LEASE_SECONDS

WORKERS = 3
_LOST_HISTORY = "has lost the state that it held"


class Service:
    def __init__(
        self, brokers: list[KafkaServer], pair: RedisPair, folder: Path, rng: random.Random
    ) -> None:
        kafka = ",".join(broker.address for broker in brokers)
        self._servers = {"kafka": kafka, "redis": pair.url, "namespace": "chaos"}
        self.settings = Settings(_env_file=None, **self._servers)
        self.crashes: list[str] = []  # the logs of processes that ended without cause
        self.sweeps = 0
        self.sent: list[pl.DataFrame] = []
        self.leavers: list[tuple[Leaver, str]] = []  # yet to be erased, each with a bystander
        self.erased: dict[str, float] = {}  # when each erasure was confirmed
        self._brokers, self._pair, self._folder, self._rng = brokers, pair, folder, rng
        self._lost_broker: KafkaServer | None = None
        self._backups: list[Path] = []
        self._history: Path | None = None
        self.workers = [Worker(self.settings) for _ in range(WORKERS)]
        self.serve = Serve(self.settings)
        self.watcher = Watcher(self.serve.port)

    def kill_a_worker(self) -> None:
        self._replace(self._rng.choice(self.workers))

    def kill_serve(self) -> None:
        self._replace(self.serve)

    def kill_the_sweeper(self) -> None:
        with suppress(ProcessLookupError):
            os.kill(self._leader().sweeper_pid, signal.SIGKILL)

    def pause_a_worker(self) -> None:
        """With its sweeper, past the lease and the session."""
        worker = self._leader()
        worker.signal_all(signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 1)
        worker.signal_all(signal.SIGCONT)

    def lose_a_broker(self) -> None:
        """It stays away through the next fault."""
        self.return_the_broker()
        self._lost_broker = self._rng.choice(self._brokers)
        self._lost_broker.kill()

    def kill_redis(self) -> None:
        self._pair.primary.kill()
        time.sleep(self._rng.uniform(0, 2))
        self._pair.primary.start()

    def fail_over_to_a_replica(self) -> None:
        """It lacks the last seconds, and an erasure that was confirmed in them."""
        self._pair.cut_replication()
        self.erase_a_user()
        time.sleep(self._rng.uniform(0.2, 1))
        self._pair.fail_over(crash=self._rng.random() < 0.5)

    def empty_redis(self) -> None:
        """With a history, every process must stop and ask for it."""
        with redis.from_url(self._pair.primary.url) as client:
            client.flushall()
        if self._history:
            stopped = [*self.workers, self.serve]
            for each in stopped:
                if each.process.wait(90) != 1 or _LOST_HISTORY not in each.log:
                    self.crashes.append(each.log)
            self._run(restore, self._rng.choice([self._history, self._backups[-1]]))
            for each in stopped:
                self._replace(each)

    def restore_an_older_backup(self) -> None:
        older = self._rng.choice(self._backups[-2:])
        self.back_up()
        self._run(restore, older)

    def send_a_backfill(self) -> None:
        self.sent.append(old_reviews(self.sent[0], f"backfill{len(self.sent)}"))
        until(lambda: send(self.settings, pl.concat([self.sent[0][:300], self.sent[-1]])) or True)

    def erase_a_user(self) -> None:
        leaver, bystander = self.leavers.pop()
        if self._rng.random() < 0.5:
            self.serve.post({"type": "erase", "user_id": leaver.id})
        else:
            until(lambda: erase_now(self.settings, leaver.id) >= 0)
        self.erased[leaver.id] = time.time()
        self.sent.append(leaver.erasure(time.time()))
        self.watcher.add(leaver, bystander)

    def restore_history(self, path: Path) -> None:
        self._run(restore, path)
        self._history, self._backups = path, []
        self.back_up()

    def back_up(self) -> None:
        path = self._folder / f"backup-{time.time_ns()}"
        until(lambda: self._run(backup, path) or True)
        self._backups.append(path)

    def return_the_broker(self) -> None:
        if broker := self._lost_broker:
            broker.start()
            self._lost_broker = None
            until(self._are_in_sync)

    def settle(self) -> None:
        """Wait until all processes run. One that starts during an outage would rightly give up."""
        for each in [*self.workers, self.serve]:
            until(lambda each=each: each.has_started or each.process.poll() is not None)
            if each.process.poll() is not None:
                self.crashes.append(each.log)
                print(each.log[-2_000:], file=sys.stderr)
                self._replace(each)

    def close(self) -> None:
        self.watcher.close()
        for each in [*self.workers, self.serve]:
            self.sweeps += len(each.lines("Swept"))
            each.close()

    def _are_in_sync(self) -> bool:
        with open_admin(self.settings) as admin:
            partitions = [p for topic in admin.describe_topics() for p in topic["partitions"]]
        return all(len(each["isr_nodes"]) == len(self._brokers) for each in partitions)

    def _run(self, command: Callable[..., None], path: Path) -> None:
        with redirect_stdout(io.StringIO()):
            command(path, force=True, **self._servers)

    def _replace(self, old: Worker | Serve) -> None:
        old.process.kill()
        old.process.wait()
        self.sweeps += len(old.lines("Swept"))
        old.close()
        if isinstance(old, Serve):
            self.serve = Serve(self.settings, port=old.port)
        else:
            self.workers[self.workers.index(old)] = Worker(self.settings)

    def _leader(self) -> Worker:
        return max(self.workers, key=lambda w: [line["time"] for line in w.lines("Took")][-1:])


FAULTS: dict[str, Callable[[Service], None]] = {
    "kill a worker": Service.kill_a_worker,
    "kill serve": Service.kill_serve,
    "kill the sweeper": Service.kill_the_sweeper,
    "pause a worker": Service.pause_a_worker,
    "lose a broker": Service.lose_a_broker,
    "kill Redis": Service.kill_redis,
    "fail over to a replica": Service.fail_over_to_a_replica,
    "empty Redis": Service.empty_redis,
    "restore an older backup": Service.restore_an_older_backup,
    "send a backfill": Service.send_a_backfill,
    "erase a user": Service.erase_a_user,
}
