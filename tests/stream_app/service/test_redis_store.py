"""What the Redis store promises beyond the contract that it shares with the memory store."""

import threading

import numpy as np
import polars as pl
import pytest
import redis

from benchmarks.service_rig import all_rows, read_topic, until
from scripts.services import free_ports
from shillwatch.models.alerts.verdicts import revision_floor
from shillwatch.models.arrival.removal import expire_reviews
from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.graph.nodes import count_changes
from shillwatch.models.learner import Learner
from shillwatch.models.learning.model import Model
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import State
from shillwatch.models.state.store import Changes, Conflict, Position
from shillwatch.models.sweep.run import AlertPolicy
from shillwatch.replay.simulator import SimulationOptions, simulate
from shillwatch.stream_app import logs
from shillwatch.stream_app.erasure import erase_now
from shillwatch.stream_app.errors import StateReplaced
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.live import restoring
from shillwatch.stream_app.live.mirror import Mirror
from shillwatch.stream_app.redis import (
    Outbox,
    RedisUnavailable,
    open_store,
    read_status,
    restore,
)
from shillwatch.stream_app.redis.backup import copy_state
from shillwatch.stream_app.redis.connection import Connection
from shillwatch.stream_app.redis.errors import LeaseLost
from shillwatch.stream_app.redis.presence import Board, Lease
from shillwatch.stream_app.redis.status import unpublished_commits
from shillwatch.stream_app.sweeper.loop import SweepLoop
from tests.models.sites import event, frame, traffic


def dump(settings):
    client = redis.from_url(settings.redis_url)
    return {name: client.dump(name) for name in client.scan_iter(f"{settings.namespace}:*", 1000)}


def as_set(rows):
    return {row.tobytes() for row in rows[rows["version"] > 0]}


def feed(store, events, at_once=500):
    detector = Detector(store)
    for batch in events.iter_slices(at_once):
        detector.process(batch)


def assert_counts_follow_from_rows(store):
    rows = all_rows(store)
    nodes, counts = count_changes(Schema(), rows[:0], rows)
    assert (store.counts(nodes) == counts).all()


def test_an_unknown_format_is_refused_untouched(settings, events):
    store = open_store(settings)
    feed(store, events[:50])
    store.connection.client.hset(f"{settings.namespace}:meta", "format", 99)
    before = dump(settings)
    for attempt in (
        lambda: open_store(settings),
        lambda: feed(store, events[50:99]),
        lambda: restore.replace_state(Connection(settings), MemoryStore()),
    ):
        with pytest.raises(UserError, match="format version 99"):
            attempt()
    assert dump(settings) == before


def test_a_commit_that_fills_redis_is_whole_and_the_next_writes_nothing(own_settings, events):
    store = open_store(own_settings)
    feed(store, events[:10])
    limit = store.connection.memory()["used_memory"] + 1_500_000
    store.connection.client.config_set("maxmemory", limit)
    with pytest.raises(RedisUnavailable, match="is full"):
        feed(store, events, 100)
    assert 10 < len(all_rows(store)) < 3_000
    assert_counts_follow_from_rows(store)

    store.connection.client.config_set("maxmemory", 1)
    before = dump(own_settings)
    with pytest.raises(RedisUnavailable, match="is full"):
        feed(store, events[-100:])
    assert dump(own_settings) == before
    assert erase_now(own_settings, events["user_id"][0])
    assert not store.content(all_rows(store)["key"])["user_id"].eq(events["user_id"][0]).any()
    assert expire_reviews(store, all_rows(store), np.inf, 0), "room can still be made"


@pytest.mark.parametrize("key", ["changes", "outbox:due", "reviews:content:0", "links:0"])
def test_a_commit_that_meets_a_foreign_key_writes_nothing(settings, events, key):
    store = open_store(settings)
    feed(store, events[:2])
    store.connection.client.set(f"{settings.namespace}:{key}", "not ours")
    before = dump(settings)
    with pytest.raises(UserError, match="overwritten by something else"):
        feed(store, events[2:3])
    assert dump(settings) == before


def test_memory_stays_in_budget_and_is_used_again_after_expiry(own_settings):
    events = simulate(SimulationOptions(reviews=20_000)).events
    store = open_store(own_settings)
    client, prefix = store.connection.client, store.connection.prefix
    feed(store, events)
    client.delete(f"{prefix}outbox", f"{prefix}outbox:due")  # as if it had been published

    def used():
        sizes = (client.memory_usage(name, samples=0) for name in client.scan_iter(count=1000))
        return sum(sizes)

    assert (used() - events["text"].str.len_bytes().sum()) / 20_000 <= 600
    pages = len(client.keys(f"{prefix}reviews:rows:*"))
    expire_reviews(store, all_rows(store), np.inf, 0)
    assert store.is_empty()
    assert not client.keys(f"{prefix}counts:*") + client.keys(f"{prefix}links:*")
    feed(store, events[:5_000])
    assert len(client.keys(f"{prefix}reviews:rows:*")) == pages
    assert_counts_follow_from_rows(store)


def test_a_sweeper_that_has_lost_its_lease_writes_nothing(settings, events):
    stale, other = open_store(settings), open_store(settings)
    feed(other, events)
    lease, rival = Lease(stale.connection, "lease", 60), Lease(other.connection, "lease", 60)
    assert lease.take()
    assert not rival.take()
    stale.lease = lease.token
    stale.commit(Changes(values={"a": b"1"}))
    stale.connection.client.delete(f"{settings.namespace}:lease")  # it ran out
    assert rival.take()
    assert not lease.renew()
    lease.release()
    before, rows = dump(settings), all_rows(other)
    with pytest.raises(LeaseLost):
        Learner(stale, AlertPolicy()).sweep(rows, all_rows(other, "subjects"), events["time"].max())
    assert dump(settings) == before


def test_a_label_that_arrives_during_a_sweep_wins(settings, events):
    sweeper, scorer = open_store(settings), open_store(settings)
    feed(scorer, events)
    mirror = Mirror(sweeper)
    mirror.refresh()
    reviews = events.filter(pl.col("type") == "review")
    cleared = reviews.gather_every(2).with_columns(
        type=pl.lit("label", events.schema["type"]),
        label=pl.lit("genuine"),
        source=pl.lit("analyst"),
    )
    feed(scorer, cleared)  # the sweep works on what the mirror saw before this
    rows = mirror.reviews.all
    Learner(sweeper, AlertPolicy(), 100).sweep(rows, mirror.subjects.all, events["time"].max())
    after = all_rows(scorer)
    decided = after[after["analyst"] != 0]
    assert len(decided) == len(cleared)
    assert not decided["verdict"]["flagged"].any()
    assert after["verdict"]["flagged"].any()
    assert_counts_follow_from_rows(scorer)
    assert mirror.refresh() == len(cleared), "the labels count as changes, and its own writes not"


def test_a_mirror_follows_falls_behind_and_survives_a_restore(settings, events):
    store, mirror = open_store(settings), Mirror(open_store(settings))

    def assert_in_step():
        assert mirror.refresh()
        assert as_set(mirror.reviews.all) == as_set(all_rows(store))
        assert not mirror.refresh()

    feed(store, events[:100])
    assert_in_step()
    feed(store, events[100:900], 7)
    expire_reviews(store, all_rows(store)[:50], np.inf, 0)
    followed = mirror.reviews
    assert_in_step()
    assert mirror.reviews is followed

    feed(store, events[900:])
    for _ in range(25):
        rows = all_rows(store)
        rows["version"] += 1
        store.commit(Changes(rows={"reviews": rows}))
    assert store.connection.client.llen(f"{settings.namespace}:changes") < 25, "the log is bounded"
    assert_in_step()

    feed(smaller := MemoryStore(), events[:20])
    restore.replace_state(Connection(settings), smaller)
    assert_in_step()
    assert len(mirror.reviews.all) == len(all_rows(smaller))


def test_nothing_worked_out_on_one_state_is_written_to_another(settings, events):
    pinned, free = open_store(settings, pinned=True), open_store(settings)
    feed(free, events[:10])
    free.connection.client.delete(*dump(settings))
    with pytest.raises(StateReplaced):
        pinned.commit(Changes(positions={0: Position(10, 0)}))
    with pytest.raises(Conflict):
        free.commit(Changes(values={"a": b"1"}))
    assert (free.positions(), free.values(["a"])) == ({}, [None])
    feed(free, events[:10])
    assert all_rows(free)["verdict"]["revision"].min() > 1_000


def test_the_messages_of_a_dead_process_are_published_by_another(settings, events):
    create_topics(settings)
    reviews = events.filter(pl.col("type") == "review")
    feed(open_store(settings), reviews[:40], 2)
    store = open_store(settings)
    with Outbox(store, settings) as outbox:
        feed(store, reviews[40:50])
        assert outbox.publish() >= 10
        until(lambda: outbox.publish() >= 0 and not unpublished_commits(store))
    verdicts = read_topic(settings, settings.scores_topic)
    assert sorted(each["review_id"] for each in verdicts) == sorted(reviews["review_id"][:50])


def test_messages_stay_in_the_outbox_until_kafka_confirms_them(settings, events):
    store = open_store(settings)
    feed(store, events[:5])
    outbox = Outbox(store, settings.model_copy(update={"kafka": f"127.0.0.1:{free_ports(1)[0]}"}))
    with pytest.raises(UserError, match="Cannot reach Kafka"):
        outbox.publish()
    assert unpublished_commits(store) == 1


def test_status_counts_reviews_with_and_without_a_user(settings, events):
    anonymous = pl.when(pl.int_range(pl.len()) % 3 > 0).then("user_id")
    feed(open_store(settings), events.with_columns(user_id=anonymous))
    status = read_status(settings)
    assert (status.reviews, status.reported) == (3_000, (events["type"] == "label").sum())


def test_a_backup_under_load_is_the_state_at_one_position(settings, events):
    store, batches = open_store(settings), list(events.iter_slices(10))
    feed(store, events[:2_000])

    def write():
        detector = Detector(open_store(settings))
        for number, batch in enumerate(batches[200:], 201):
            detector.process(batch, {0: Position(10 * number, 0.0)})

    (writer := threading.Thread(target=write)).start()
    until(store.positions, pause=0.001)
    copies = []
    while writer.is_alive():
        copies.append(copy_state(store))
    assert copies[0].positions()[0].offset < len(events), "it was taken midway"
    for copy in copies[:3]:
        feed(calm := MemoryStore(), events[: copy.positions()[0].offset])
        copied, expected = (np.sort(all_rows(each), order="key") for each in (copy, calm))
        for name in ("key", "state", "filter"):
            assert (copied[name] == expected[name]).all()
        posted = expected["key"][expected["state"] == State.POSTED]
        assert copy.content(posted).equals(calm.content(posted))


def test_a_backup_leaves_out_what_is_erased_or_expires_during_its_scan(settings, events):
    store, live = open_store(settings), open_store(settings)
    feed(store, events)
    scan, user = live.scan, events["user_id"][0]

    def scan_and_remove(table):
        yield from scan(table)
        if table == "reviews":
            Detector(store).process(frame([event("erase", 999, user_id=user)]))
            expire_reviews(store, all_rows(store)[-50:], np.inf, 0)

    live.scan = scan_and_remove
    copy = copy_state(live)
    copied, left = (np.sort(all_rows(each), order="key") for each in (copy, store))
    copied["version"] = left["version"]
    assert copied.tobytes() == left.tobytes()
    assert copy.content(left["key"]).equals(store.content(left["key"]))
    assert len(left) < 3_000
    assert user not in copy.content(left["key"])["user_id"]


def test_an_interrupted_restore_is_refused_until_it_is_done_again(settings, events, monkeypatch):
    feed(source := MemoryStore(), events)
    running = open_store(settings)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(restoring, "stored_values", lambda _: 1 / 0)
        restore.replace_state(Connection(settings), source)
    for attempt in (lambda: open_store(settings), running.check, lambda: feed(running, events)):
        with pytest.raises(RedisUnavailable, match="interrupted"):
            attempt()
    assert not restore.holds_state(Connection(settings))
    restore.replace_state(Connection(settings), source)
    store = open_store(settings)
    assert len(all_rows(store)) == 3_000
    assert revision_floor(store) > 1_000
    assert not unpublished_commits(store)
    assert_counts_follow_from_rows(store)


def test_a_failed_fit_is_logged_and_counted(settings, monkeypatch):
    store = open_store(settings)
    Detector(store).process(traffic(1_000, text="none").events)
    monkeypatch.setattr(Model, "is_finite", lambda _: False)
    monkeypatch.setattr(logs, "warning", (warnings := []).append)
    SweepLoop(store, Board(store.connection), settings).step()
    assert Board(store.connection).failed_fits() == 1
    assert warnings == ["A fit gave no finite weights. The model stays as it was"]
