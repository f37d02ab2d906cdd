"""Running real workers and reading what they publish: for the benchmarks, chaos and the tests."""

import json
import os
import signal
import subprocess
import sys
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self, TypeVar

import httpx
import numpy as np
import polars as pl
from kafka import TopicPartition

from scripts.services import free_ports
from shillwatch.models.arrays import Rows
from shillwatch.models.state.rows import join_rows
from shillwatch.models.state.store import Store, TableName, row_type
from shillwatch.stream_app.errors import Unavailable
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import open_admin, open_consumer
from shillwatch.stream_app.kafka.event_messages import frame_messages
from shillwatch.stream_app.kafka.publisher import Publisher
from shillwatch.stream_app.recovery.published import is_corrected
from shillwatch.stream_app.redis import open_store
from shillwatch.stream_app.redis.status import unpublished_commits
from shillwatch.stream_app.settings import Settings

SHILLWATCH = str(Path(sys.executable).with_name("shillwatch"))
Found = TypeVar("Found")


def environment(settings: Settings) -> dict[str, str]:
    others = {name: value for name, value in os.environ.items() if "SHILLWATCH_" not in name}
    if settings.data:
        return others | {"SHILLWATCH_DATA": str(settings.data)}
    if password := settings.kafka_password:
        others["SHILLWATCH_KAFKA_USERNAME"] = str(settings.kafka_username)
        others["SHILLWATCH_KAFKA_PASSWORD"] = password.get_secret_value()
    return others | {
        "SHILLWATCH_KAFKA": settings.kafka,
        "SHILLWATCH_REDIS": settings.redis_url,
        "SHILLWATCH_NAMESPACE": settings.namespace,
    }


def until(found: Callable[[], Found], seconds: float = 90, pause: float = 0.1) -> Found:
    """Wait, through outages, for something to be true."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(Unavailable):
            if result := found():
                return result
        time.sleep(pause)
    raise TimeoutError(f"Still not true after {seconds} s")


class Process:
    """A `shillwatch` command that runs until it is stopped, in an empty folder or in `folder`."""

    def __init__(
        self, settings: Settings, *arguments: str, folder: Path | None = None, **variables: str
    ) -> None:
        self._scratch = TemporaryDirectory(prefix="shillwatch-process-")
        self._log = Path(self._scratch.name, "log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [SHILLWATCH, *arguments],
                cwd=folder or self._scratch.name,
                env=environment(settings) | variables,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def log(self) -> str:
        return self._log.read_text()

    def lines(self, message: str) -> list[dict[str, Any]]:
        """The log's entries whose message starts so."""
        whole = [line for line in self.log.split("\n")[:-1] if line.startswith("{")]
        return [line for line in map(json.loads, whole) if line["message"].startswith(message)]

    def signal_all(self, number: int) -> None:
        """The process and its children."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(60)

    def close(self) -> None:
        self.signal_all(signal.SIGKILL)
        self.process.wait()
        self._scratch.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Worker(Process):
    def __init__(self, settings: Settings, *options: str, **others: Any) -> None:
        super().__init__(settings, "worker", *options, **others)

    @property
    def has_started(self) -> bool:
        return bool(self.lines("Started"))

    @property
    def sweeper_pid(self) -> int:
        return until(lambda: self.lines("Started a sweeper"))[-1]["sweeper_pid"]

    def get(self, path: str) -> tuple[int, str]:
        port = until(lambda: self.lines("Started"))[0]["metrics_port"]
        try:
            answer = urllib.request.urlopen(f"http://127.0.0.1:{port}{path}", timeout=30)
        except urllib.error.HTTPError as error:
            answer = error
        with answer:
            return answer.status, answer.read().decode()

    def ready(self) -> Self:
        until(lambda: self.get("/healthz")[0] == 200)
        return self


class Serve(Process):
    def __init__(self, settings: Settings, *options: str, port: int = 0, **variables: str) -> None:
        self.port = port or free_ports(1)[0]
        self.http = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}", timeout=60, trust_env=False
        )
        super().__init__(settings, "serve", "--port", str(self.port), *options, **variables)

    @property
    def has_started(self) -> bool:
        return "Serving" in self.log

    def ready(self) -> Self:
        until(lambda: self.has_started or self.process.poll() is not None)
        assert self.has_started, self.log
        return self

    def post(self, events: object, **headers: str) -> Any:
        """Through outages."""

        def answer() -> list[Any]:
            with suppress(httpx.TransportError):
                response = self.http.post("/v1/events", json=events, headers=headers)
                assert response.status_code in (200, 503), response.text
                return [response.json()] * (response.status_code == 200)
            return []

        return until(answer, 180)[0]

    def open_alerts(self) -> dict[str, dict[str, Any]]:
        found, query = {}, {"limit": 500}
        while True:
            page = self.http.get("/v1/alerts", params=query).raise_for_status().json()
            found |= {alert["alert_id"]: alert for alert in page["alerts"]}
            if not page["next"]:
                return found
            query["after"] = page["next"]


def send(settings: Settings, events: pl.DataFrame) -> None:
    topics.create_topics(settings)
    with Publisher(settings) as publisher:
        publisher.publish(frame_messages(settings, events))


def wait_until_drained(settings: Settings, seconds: float = 120, pause: float = 0.25) -> None:
    """Until every event is applied, and all that this announced is published."""

    def drained() -> bool:
        with open_admin(settings) as admin, closing(open_store(settings)) as store:
            ends = topics.end_offsets(admin, settings.events_topic)
            applied = {partition: at.offset for partition, at in store.positions().items()}
            return applied == ends and not unpublished_commits(store)

    until(drained, seconds, pause)


def wait_until_settled(settings: Settings, seconds: float = 120) -> None:
    """Until it is drained, and consumers have been told of all that a loss undid."""
    wait_until_drained(settings, seconds)

    def corrected() -> bool:
        with closing(open_store(settings)) as store:
            return is_corrected(store)

    until(corrected, seconds, 0.25)
    wait_until_drained(settings, seconds)


def read_records(settings: Settings, topic: str) -> list[Any]:
    with open_admin(settings) as admin:
        ends = topics.end_offsets(admin, topic)
    records: list[Any] = []
    with open_consumer(settings) as consumer:
        consumer.assign([TopicPartition(topic, partition) for partition in ends])
        while any(consumer.position(at) < ends[at.partition] for at in consumer.assignment()):
            for fetched in consumer.poll(200, max_records=10_000).values():
                records += fetched
    return records


def read_topic(settings: Settings, topic: str) -> list[dict[str, Any]]:
    return [json.loads(record.value) for record in read_records(settings, topic)]


def fold(messages: Iterable[dict[str, Any]], name: str) -> dict[str, dict[str, Any]]:
    """What a consumer holds that keeps the highest revision of each id."""
    return {each[name]: each for each in sorted(messages, key=lambda each: each["revision"])}


def all_rows(store: Store, table: TableName = "reviews") -> Rows:
    return join_rows([np.zeros(0, row_type(store.schema, table)), *store.scan(table)])
