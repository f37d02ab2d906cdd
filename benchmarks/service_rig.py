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

import numpy as np
import polars as pl
from kafka import TopicPartition

from shillwatch.models.alerts.outgoing import alert_id
from shillwatch.models.arrays import Rows
from shillwatch.models.detector import Detector
from shillwatch.models.graph.nodes import COUNTERS, count_changes
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import Kind, State, Status, join_rows
from shillwatch.models.state.store import Store, TableName, row_type
from shillwatch.stream_app.health import TRANSIENT_ERRORS
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import open_admin, open_consumer
from shillwatch.stream_app.kafka.event_messages import frame_messages
from shillwatch.stream_app.kafka.publisher import Publisher
from shillwatch.stream_app.redis import open_store
from shillwatch.stream_app.redis.status import unpublished_commits
from shillwatch.stream_app.settings import Settings

SHILLWATCH = str(Path(sys.executable).with_name("shillwatch"))
Found = TypeVar("Found")


def environment(settings: Settings) -> dict[str, str]:
    others = {name: value for name, value in os.environ.items() if "SHILLWATCH_" not in name}
    return others | {
        "SHILLWATCH_KAFKA": settings.kafka,
        "SHILLWATCH_REDIS": settings.redis_url,
        "SHILLWATCH_NAMESPACE": settings.namespace,
    }


def until(found: Callable[[], Found], seconds: float = 90, pause: float = 0.1) -> Found:
    """Wait, through outages, for something to be true."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(*TRANSIENT_ERRORS):
            if result := found():
                return result
        time.sleep(pause)
    raise TimeoutError(f"Still not true after {seconds} s")


class Worker:
    """`shillwatch worker` in an empty folder, or in `folder`."""

    def __init__(
        self, settings: Settings, *options: str, folder: Path | None = None, **variables: str
    ) -> None:
        self._scratch = TemporaryDirectory(prefix="shillwatch-worker-")
        self._log = Path(self._scratch.name, "log")
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [SHILLWATCH, "worker", *options],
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

    def signal_all(self, number: int) -> None:
        """The worker and its sweeper."""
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


def audit(settings: Settings, events: pl.DataFrame) -> dict[str, int]:
    """Count what differs from a calm run of these events, once the workers have stopped."""
    with closing(open_store(settings)) as store:
        schema = store.schema
    calm = MemoryStore(schema)
    Detector(calm).process(events)
    expected = all_rows(calm)
    nodes, calm_counts = count_changes(schema, expected[:0], expected)
    verdicts = read_topic(settings, settings.scores_topic)
    alerts = read_topic(settings, settings.alerts_topic)
    with closing(open_store(settings)) as store:
        reviews, subjects = all_rows(store), all_rows(store, "subjects")
        posted = reviews[reviews["state"] == State.POSTED]
        ids = store.content(posted["key"])["review_id"].to_list()
        exact = [COUNTERS.index(name) for name in ("reviews", "reported")]
        miscounted = store.counts(nodes)[:, exact] != calm_counts[:, exact]
        own_nodes, own_counts = count_changes(schema, reviews[:0], reviews)
        unfounded = store.counts(own_nodes) != own_counts
    latest = {name: each["revision"] for name, each in fold(verdicts, "review_id").items()}
    wanted = calm.content(expected["key"][expected["state"] == State.POSTED])["review_id"]
    stored = zip(ids, posted["verdict"]["revision"].tolist(), strict=True)
    folded = {
        name: (each["revision"], each["status"]) for name, each in fold(alerts, "alert_id").items()
    }
    return {
        "reviews without a verdict": len(set(wanted) - latest.keys()),
        "last verdicts that differ from the state": sum(latest.get(i) != at for i, at in stored),
        "counts that differ from a calm run": int(miscounted.sum()),
        "counters that differ from their reviews": int(unfounded.sum()),
        "alerts that differ from the state": len(
            folded.items() ^ _stored_alerts(schema, reviews, subjects).items()
        ),
        "revisions with two contents": _ambiguous(verdicts, "review_id")
        + _ambiguous(alerts, "alert_id"),
    }


def _subject_kind(schema: Schema, subject: np.void) -> str:
    return "campaign" if subject["kind"] == Kind.CAMPAIGN else schema.fields[subject["field"]].name


def _stored_alerts(schema: Schema, reviews: Rows, subjects: Rows) -> dict[str, tuple[int, str]]:
    alerts = {}
    for rows in (reviews, subjects):
        for row in rows[rows["verdict"]["alert_status"] != Status.NONE]:
            kind = "review" if rows is reviews else _subject_kind(schema, row)
            status = Status(row["verdict"]["alert_status"]).name.lower()
            alerts[alert_id(kind, int(row["key"]))] = int(row["verdict"]["alert_revision"]), status
    return alerts


def _ambiguous(messages: list[dict[str, Any]], name: str) -> int:
    first: dict[tuple[str, int], dict[str, Any]] = {}
    return sum(first.setdefault((m[name], m["revision"]), m) != m for m in messages)
