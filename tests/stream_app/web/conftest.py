"""A swept simulation, shown in process from memory, or by a real `serve` on Kafka and Redis."""

import json
import os
import shutil
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from kafka import TopicPartition
from playwright.sync_api import sync_playwright
from starlette.testclient import TestClient

from shillwatch.models.detector import Detector
from shillwatch.models.schema.events import decode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import event_frame
from shillwatch.replay.runner import Replay
from shillwatch.replay.simulator import SimulationOptions, simulate
from shillwatch.replay.snapshot import load_snapshot, save_snapshot
from shillwatch.stream_app.kafka.clients import open_consumer
from shillwatch.stream_app.live.desk import MemoryDesk
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.restore import replace_state
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.access import Access
from shillwatch.stream_app.web.app import create_app
from shillwatch.stream_app.web.reader import MemoryRows, Reader
from shillwatch.stream_app.web.site import Site

SHILLWATCH = Path(sys.executable).with_name("shillwatch")


@pytest.fixture(scope="session")
def simulation():
    return simulate(SimulationOptions(reviews=3_000, seed=1))


@pytest.fixture(scope="session")
def snapshot(simulation, tmp_path_factory):
    replay, path = Replay(), tmp_path_factory.mktemp("web") / "simulated.snapshot"
    replay.feed(simulation.events)
    replay.sweep()
    save_snapshot(replay.store, path)
    return path


@pytest.fixture
def store(snapshot):
    return load_snapshot(snapshot).store


@pytest.fixture
def apply(store):
    """Apply events to `store`, before a client is made of it."""

    def apply(*events):
        decoded = [decode_event(Schema(), json.dumps(event).encode()) for event in events]
        Detector(store).process(event_frame(Schema(), decoded, time.time()))

    return apply


@pytest.fixture(scope="session")
def client_of():
    def client_of(store, token=None, hosts=()):
        access = Access(Settings(_env_file=None, token=token))
        site = Site("test", Reader(store, MemoryRows(store)), access, None, MemoryDesk(), "test")
        return TestClient(create_app(site, hosts), base_url="http://127.0.0.1:8000")

    return client_of


@pytest.fixture(scope="session")
def client(client_of, snapshot):
    return client_of(load_snapshot(snapshot).store)


class Server:
    def __init__(self, process, settings):
        self.process, self.settings = process, settings
        line = process.stderr.readline()
        assert line.startswith("Serving"), line + process.stderr.read()
        self.url = line.split()[-1]
        token = settings.token and settings.token.get_secret_value()
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False)

    def post(self, events):
        response = self.http.post("/v1/events", json=events)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, path, **query):
        response = self.http.get(path, params=query)
        assert response.status_code == 200, response.text
        return response.json()

    def messages(self, topic, wanted, count=1):
        """Read a topic from its start until `count` messages have the wanted fields."""
        found, deadline = [], time.monotonic() + 60
        name = f"{self.settings.namespace}.{topic}"
        with open_consumer(self.settings) as consumer:
            consumer.assign([TopicPartition(name, p) for p in consumer.partitions_for_topic(name)])
            while len(found) < count:
                assert time.monotonic() < deadline, f"{len(found)} of {count} on {topic}: {wanted}"
                read = [json.loads(r.value) for rs in consumer.poll(200).values() for r in rs]
                found += [message for message in read if wanted.items() <= message.items()]
        return found


@pytest.fixture(scope="session")
def serving(kafka_address, redis_url, tmp_path_factory):
    """Run `shillwatch serve` in a new namespace, which starts from a snapshot if one is given."""

    @contextmanager
    def serving(*arguments, start_from=None, folder=None, **given):
        namespace = f"test-{uuid.uuid4().hex[:12]}"
        values = {"kafka": kafka_address, "redis": redis_url, "namespace": namespace} | given
        settings = Settings(_env_file=None, **values)
        if start_from:
            replace_state(Connection(settings), load_snapshot(start_from).store)
        with subprocess.Popen(
            [SHILLWATCH, "serve", "--port", "0", *arguments],
            cwd=folder or tmp_path_factory.mktemp("serve"),
            env=os.environ | {f"SHILLWATCH_{name.upper()}": v for name, v in values.items()},
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                yield Server(process, settings)
            finally:
                process.terminate()

    return serving


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "These tests need Chromium on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)
