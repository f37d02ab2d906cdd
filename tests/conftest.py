"""Real servers for the tests: those of scripts/with-services, or else their own."""

import os
import uuid

import hypothesis
import pytest

from scripts.services import KafkaServer, RedisServer
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.stream_app.folder.store import FolderStore
from shillwatch.stream_app.redis import open_store
from shillwatch.stream_app.settings import Settings

hypothesis.settings.register_profile("repeatable", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("repeatable")

# No other setting of the developer's shell reaches a test.
_GIVEN = {name: os.environ.pop(name) for name in list(os.environ) if name.startswith("SHILLWATCH_")}


@pytest.fixture(scope="session")
def kafka_address():
    if "SHILLWATCH_KAFKA" in _GIVEN:
        yield _GIVEN["SHILLWATCH_KAFKA"]
    else:
        with KafkaServer() as server:
            yield server.address


@pytest.fixture(scope="session")
def redis_url():
    if "SHILLWATCH_REDIS" in _GIVEN:
        yield _GIVEN["SHILLWATCH_REDIS"]
    else:
        with RedisServer() as server:
            yield server.url


@pytest.fixture(params=["memory", "redis", "sqlite"])
def new_store(request):
    """Makes empty stores, of every kind in turn."""
    if request.param == "memory":
        return MemoryStore
    if request.param == "sqlite":
        folder = request.getfixturevalue("tmp_path")
        return lambda: FolderStore(folder / uuid.uuid4().hex, create=True)
    url = request.getfixturevalue("redis_url")
    return lambda: open_store(Settings(_env_file=None, redis=url, namespace=uuid.uuid4().hex))


@pytest.fixture
def namespace():
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def settings(kafka_address, redis_url, namespace, monkeypatch):
    """Both servers under a fresh namespace. Commands that the test runs inherit the same."""
    monkeypatch.setenv("SHILLWATCH_KAFKA", kafka_address)
    monkeypatch.setenv("SHILLWATCH_REDIS", redis_url)
    monkeypatch.setenv("SHILLWATCH_NAMESPACE", namespace)
    return Settings(_env_file=None)
