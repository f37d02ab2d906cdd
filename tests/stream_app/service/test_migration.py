"""State that version 0.1.0 really wrote opens whole. See format-1/README.md."""

import json
import lzma
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import msgspec
import numpy as np
import pytest
import redis
from starlette.testclient import TestClient

from benchmarks.service_rig import all_rows, read_topic, send, until, wait_until_drained
from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.graph.nodes import count_changes
from shillwatch.models.learning.model import Registry
from shillwatch.models.migrations import MIGRATIONS
from shillwatch.models.schema.fields import IP, Schema
from shillwatch.models.schema.ids import field_key, review_key
from shillwatch.models.state.rows import State, copy_by_name
from shillwatch.models.state.trail import read_trail
from shillwatch.replay.snapshot import load_snapshot
from shillwatch.stream_app.live.desk import MemoryDesk
from shillwatch.stream_app.live.mirror import Mirror
from shillwatch.stream_app.redis import migration, open_store
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.access import Access
from shillwatch.stream_app.web.app import create_app
from shillwatch.stream_app.web.reader import MemoryRows, Reader
from shillwatch.stream_app.web.site import Site
from tests.models.sites import SITE, frame, on_arrival, review, row

FOLDER = Path(__file__).with_name("format-1")
NEXT = json.loads((FOLDER / "next-review.json").read_text())
END = NEXT["event"]["time"]
DECIDED = "r0b4965c92251"  # the review with an analyst's note


@pytest.fixture
def client(settings):
    """On a namespace that holds the old state."""
    client = redis.from_url(settings.redis_url)
    keys = msgspec.msgpack.decode(lzma.decompress((FOLDER / "redis.msgpack.xz").read_bytes()))
    for command, name, arguments in keys:
        client.execute_command(command, f"{settings.namespace}:{name}", *arguments)
    return client


def contents(client, settings):
    read = {
        b"hash": client.hgetall,
        b"list": lambda name: client.lrange(name, 0, -1),
        b"set": client.smembers,
        b"zset": lambda name: client.zrange(name, 0, -1),
    }
    names = client.scan_iter(f"{settings.namespace}:*", 1000)
    return {name: read[client.type(name)](name) for name in names}


def comparable(answer):
    """Without what has been added since, and with only the figures of each reason."""
    if isinstance(answer, list):
        return list(map(comparable, answer))
    if not isinstance(answer, dict):
        return answer
    if "code" in answer:
        code = answer["code"].replace("chorus", "same_rating")
        return code, answer["weight"], re.findall(r"\d[\d.,]*", answer["text"])
    if "evidence" in answer:
        old = re.compile("come from|near-copies|came in|wrote more")
        answer = answer | {"evidence": list(filter(old.search, answer["evidence"]))}
    added = ("links", "attributes", "rules", "undated", "closed", "merged_into")
    return {name: comparable(value) for name, value in answer.items() if name not in added}


def assert_whole(store, rows):
    site = Site(
        "test", Reader(store, rows), Access(Settings(_env_file=None)), None, MemoryDesk(), "test"
    )
    api = TestClient(create_app(site), base_url="http://127.0.0.1")
    answers = json.loads(lzma.decompress((FOLDER / "answers.json.xz").read_bytes()))
    assert len(answers) > 700
    for path, answer in answers.items():
        assert comparable(api.get(path).json()) == comparable(answer), path

    reviews = all_rows(store)
    nodes, counts = count_changes(store.schema, reviews[:0], reviews)
    assert (store.counts(nodes) == counts).all()
    noted = np.array([review_key(DECIDED), field_key(IP, "203.0.113.7")], np.uint64)
    assert [entry.note for _, entry in read_trail(store, noted)] == ["A campus", "Has a receipt"]
    assert on_arrival(store, "campus2", "product", "target_reviews") == 2
    assert on_arrival(store, "campus2", "ip", "source_accounts") == 2
    registry = Registry(store)
    assert all(registry.load(each).sweep for each in registry.catalogue().versions)

    later = [
        NEXT["event"],
        {"type": "review", "review_id": "back", "user_id": "erased", "time": END - 100},
        {"type": "review", "review_id": "awaited", "time": END},
        {"type": "review", "review_id": "campus3", "ip": "203.0.113.7", "time": END},
    ]
    Detector(store).process(frame(later))
    assert comparable(api.get("/v1/reviews/probe").json()) == comparable(NEXT["verdict"])
    assert row(store, "back")["state"] == State.ERASED, "the tombstone holds"
    assert row(store, "awaited")["verdict"]["score"] == 1
    assert on_arrival(store, "campus3", "ip", "source_reviews") is None, "the trust holds"
    assert len(store.trail_containing(b"Has a receipt")) == 1


def test_a_backup_opens_whole():
    store = load_snapshot(FOLDER / "backup.snapshot").store
    assert_whole(store, MemoryRows(store))


def test_a_live_state_is_refused_until_it_is_migrated_and_then_whole(client, settings, shillwatch):
    before = contents(client, settings)
    for command in ("worker", "status", "serve --port 0"):
        assert "Run `shillwatch migrate`" in shillwatch(settings, *command.split(), status=1)
    assert contents(client, settings) == before
    assert "from format 1 to 4" in shillwatch(settings, "migrate")
    migrated = contents(client, settings)
    assert "needs no migration" in shillwatch(settings, "migrate")
    assert contents(client, settings) == migrated
    assert_whole(store := open_store(settings), Mirror(store))


def test_a_migration_may_be_interrupted_after_any_step_and_run_by_several(
    client, settings, monkeypatch
):
    monkeypatch.setattr(migration, "_PAGES_AT_ONCE", 1)
    for _ in range(3):
        assert migration.migration_step(Connection(settings)) == 1
        with pytest.raises(UserError, match="run `shillwatch migrate` again"):
            open_store(settings)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(migration.migrate_state, [Connection(settings) for _ in range(4)]))
    assert_whole(store := open_store(settings), Mirror(store))


def test_a_migration_that_is_overtaken_in_the_middle_of_a_step_reads_again(
    client, settings, monkeypatch
):
    def overtaken(pipe, *arguments):
        monkeypatch.setattr(redis.client.Pipeline, "lrange", redis.Redis.lrange)
        migration.migrate_state(Connection(settings))
        return pipe.lrange(*arguments)

    monkeypatch.setattr(redis.client.Pipeline, "lrange", overtaken)
    migration.migrate_state(Connection(settings))
    assert_whole(store := open_store(settings), Mirror(store))


def test_slots_that_retention_has_freed_stay_free(client, settings):
    page = f"{settings.namespace}:reviews:rows:0"
    neighbour = client.lindex(page, 4)[:8]
    client.lset(page, 3, "")
    migration.migrate_state(Connection(settings))
    assert (client.lindex(page, 3), client.lindex(page, 4)[:8]) == (b"", neighbour)


def test_an_empty_namespace_and_an_unknown_format_are_left_alone(settings):
    connection = Connection(settings)
    assert migration.migrate_state(connection) is None
    assert contents(connection.client, settings) == {}
    connection.client.hset(f"{settings.namespace}:meta", "format", 99)
    with pytest.raises(UserError, match="format version 99"):
        migration.migrate_state(connection)


def test_a_worker_goes_on_from_a_migrated_state(client, settings, start_worker):
    migration.migrate_state(Connection(settings))
    worker = start_worker(settings, "--skip-lost-events")  # this is another events topic
    send(settings, frame([NEXT["event"]]))
    wait_until_drained(settings)
    until(lambda: worker.lines("Swept"))
    published = {each["review_id"] for each in read_topic(settings, settings.scores_topic)}
    assert {"probe", "unpublished"} <= published


@pytest.mark.parametrize("version", [2, 3])
def test_a_live_state_with_rows_of_two_schemas_is_whole_and_nothing_in_it_is_yet_to_come(
    settings, version
):
    store, row_type = open_store(settings), MIGRATIONS[version].row_type
    Detector(store).process(frame([review("before", text="An early one", user_id="u")]))
    store.declare(SITE.declared)
    Detector(store).process(frame([review("after", device_id="d1", verified=True)], SITE))
    expected, client = all_rows(store), store.connection.client
    old = np.zeros(2, row_type(store.schema, "reviews"))
    copy_by_name(expected, old, {})
    old["filter_time"][0] = 4e9
    page = f"{settings.namespace}:reviews:rows:0"
    client.lset(page, 0, old[0].tobytes()[: row_type(Schema(), "reviews").itemsize])
    client.lset(page, 1, old[1].tobytes())
    client.hset(f"{settings.namespace}:meta", "format", version)
    assert migration.migrate_state(Connection(settings)) == version
    migrated = all_rows(open_store(settings))
    assert 0 <= time.time() - migrated["filter_time"][0] < 600
    migrated["filter_time"] = 0
    assert migrated.tobytes() == expected.tobytes()
