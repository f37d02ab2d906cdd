"""Real workers, while processes die and the state is taken from under them."""

import os
import shutil
import signal

import numpy as np
import polars as pl
import redis
from kafka import TopicPartition

from benchmarks.audit import audit
from benchmarks.chaos.run import run_chaos
from benchmarks.chaos.service import FAULTS
from benchmarks.service_rig import (
    all_rows,
    fold,
    read_topic,
    send,
    until,
    wait_until_drained,
)
from scripts.replicated import RedisPair
from scripts.services import KafkaServer, free_ports
from shillwatch.models.detector import Detector
from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.state.store import Changes
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.redis import Outbox, open_store, read_status
from shillwatch.stream_app.redis.status import unpublished_commits
from shillwatch.stream_app.settings import Settings
from tests.models.sites import frame, review


def assert_as_if_calm(settings, events, *workers):
    wait_until_drained(settings)
    assert [worker.stop() for worker in workers] == [0] * len(workers)
    store = open_store(settings)
    with Outbox(store, settings) as outbox:  # a sweep that was cut off leaves messages
        until(lambda: outbox.publish() >= 0 and not unpublished_commits(store))
    differences = audit(settings, events)
    assert not any(differences.values()), differences


def wait_until_it_says(worker, cause):
    until(lambda: (answer := worker.get("/healthz"))[0] == 503 and cause in answer[1])
    assert cause in worker.log


def test_a_short_chaos_run_loses_nothing():
    outcome = run_chaos(4_000, len(FAULTS), seed=0)
    assert outcome.passed, outcome
    assert outcome.faults.keys() == set(FAULTS)
    assert outcome.sweeps
    assert outcome.looks


def test_the_audit_finds_lost_messages_and_wrong_counts(settings, events):
    store = open_store(settings)
    create_topics(settings)
    Detector(store).process(pl.concat([events[1:500], frame([review("stray")])]))  # and no message
    user = all_rows(store)["user"][:1].copy()
    store.commit(Changes(counts=(user, np.ones((1, len(COUNTERS)), np.int32))))
    found = audit(settings, events[:500])
    assert [name for name, count in found.items() if not count] == ["revisions with two contents"]


def test_workers_join_and_leave_and_a_stalled_sweeper_is_replaced(settings, events, start_worker):
    first = start_worker(settings).ready()
    until(lambda: first.lines("Took the lease"))
    os.kill(first.sweeper_pid, signal.SIGSTOP)
    second, pieces = start_worker(settings), events.iter_slices(100)
    while not second.lines("Assigned") and (piece := next(pieces, None)) is not None:
        send(settings, piece)
    until(lambda: [len(each.partitions) for each in read_status(settings).workers] == [3, 3])
    until(lambda: second.lines("Swept"))
    os.kill(first.sweeper_pid, signal.SIGCONT)
    until(lambda: first.lines("Lost the lease"))
    assert not first.lines("Swept")
    first.process.terminate()
    send(settings, events)
    assert first.process.wait(60) == 0
    assert_as_if_calm(settings, events, second)


def test_the_worker_waits_while_redis_is_down_full_or_evicting(
    own_settings, own_redis, events, start_worker
):
    settings, client = own_settings, redis.from_url(own_settings.redis_url)
    worker = start_worker(settings).ready()
    send(settings, events[:500])
    own_redis.kill()
    send(settings, events[500:1_000])
    wait_until_it_says(worker, f"Cannot reach Redis at {settings.redis_address}")
    own_redis.start()
    wait_until_drained(settings)

    client.config_set("maxmemory", 1)
    send(settings, events[1_000:2_000])
    wait_until_it_says(worker, "is full")
    assert read_status(settings).lag == 1_000
    client.config_set("maxmemory", 0)
    wait_until_drained(settings)

    client.config_set("maxmemory-policy", "allkeys-lru")
    wait_until_it_says(worker, "set to evict keys")
    send(settings, events[2_000:])
    assert read_status(settings).lag == len(events) - 2_000
    client.config_set("maxmemory-policy", "noeviction")
    assert_as_if_calm(settings, events, worker.ready())


def test_retention_frees_a_full_redis_that_evicts_expiring_keys(own_settings, events, start_worker):
    store = open_store(own_settings)
    Detector(store).process(events)
    client = store.connection.client
    client.delete(*client.keys("*:outbox*"))
    worker = start_worker(own_settings)
    until(lambda: worker.lines("Swept"))
    assert worker.stop() == 0
    client.config_set("maxmemory-policy", "volatile-lru")
    client.config_set("maxmemory", client.info("memory")["used_memory"] - 300_000)
    worker = start_worker(own_settings, SHILLWATCH_RETENTION_DAYS="30")
    until(lambda: worker.lines("Expired"))
    worker.ready()
    assert not worker.lines("Lost the lease")
    assert client.info("stats")["evicted_keys"] == 0


def test_a_redis_that_has_become_a_replica_is_left_for_its_successor(
    kafka_address, namespace, start_worker, start_serve
):
    with RedisPair() as pair:
        settings = Settings(
            _env_file=None, kafka=kafka_address, redis=pair.url, namespace=namespace
        )
        worker, serve = start_worker(settings), start_serve(settings).ready()
        serve.post(review("before"))
        worker.ready()
        with redis.from_url(pair.primary.url) as client:  # it answers MASTERDOWN, even to reads
            client.config_set("replica-serve-stale-data", "no")
            pair.cut_replication()
            client.replicaof("127.0.0.1", free_ports(1)[0])
        wait_until_it_says(worker, "takes no writes")
        pair.primary, pair.replica = pair.replica, pair.primary
        assert serve.post(review("after"))["review_id"] == "after"
        wait_until_drained(settings)
        until(lambda: serve.http.get("/healthz").status_code == 200)
        assert (read_status(settings).reviews, worker.ready().stop()) == (2, 0)


def test_the_worker_catches_up_when_redis_goes_back_or_comes_back_empty(
    own_settings, own_redis, events, start_worker, shillwatch, tmp_path
):
    settings, reviews = own_settings, events.filter(pl.col("type") == "review")
    files, older = own_redis.folder / "appendonlydir", tmp_path / "older"

    def assert_caught_up(lost):
        """The lost reviews are scored again, with revisions above all that went before."""
        wait_until_drained(settings)
        assert read_status(settings).reviews == len(reviews)
        now = fold(read_topic(settings, settings.scores_topic), "review_id")
        assert all(now[name]["revision"] > before[name]["revision"] for name in lost["review_id"])
        before.update(now)

    worker = start_worker(settings)
    send(settings, reviews[:1_000])
    wait_until_drained(settings)
    shillwatch(settings, "backup", "older.zip")
    own_redis.kill()
    shutil.copytree(files, older)
    own_redis.start()
    send(settings, reviews[1_000:])
    wait_until_drained(settings)
    before = fold(read_topic(settings, settings.scores_topic), "review_id")

    own_redis.kill()
    shutil.rmtree(files)
    shutil.copytree(older, files)
    own_redis.start()
    assert_caught_up(reviews[1_000:])
    shillwatch(settings, "restore", "older.zip", "--force")
    assert_caught_up(reviews[1_000:])
    redis.from_url(settings.redis_url).flushall()
    assert_caught_up(reviews)

    assert worker.stop() == 0
    redis.from_url(settings.redis_url).flushall()
    worker = start_worker(settings)
    assert_caught_up(reviews)
    assert worker.lines("Redis lacks what was published")


def test_the_worker_stops_when_kafka_lacks_what_redis_needs(own_settings, events, start_worker):
    settings = own_settings
    worker = start_worker(settings)
    send(settings, events[:300])
    wait_until_drained(settings)
    with open_admin(settings) as admin:
        admin.delete_records({TopicPartition(settings.events_topic, 0): 5})
    redis.from_url(settings.redis_url).flushall()
    assert worker.process.wait(60) == 1
    assert "offsets 0 to 4 have expired unread" in worker.log

    worker = start_worker(settings, "--skip-lost-events")
    wait_until_drained(settings)
    assert worker.lines("Reading from the start")

    with open_admin(settings) as admin:
        admin.delete_topics([settings.events_topic])
    wait_until_it_says(worker, "has no topic")
    send(settings, events[300:])
    assert worker.process.wait(60) == 1
    worker = start_worker(settings)
    assert worker.process.wait(60) == 1
    assert "the topic was replaced" in worker.log


def test_a_backup_restored_beside_another_topic_reads_all_of_that(
    settings, events, start_worker, shillwatch
):
    other = settings.model_copy(update={"namespace": f"{settings.namespace}-other"})
    first = start_worker(settings)
    send(settings, events[:300])
    wait_until_drained(settings)
    shillwatch(settings, "backup", "state.zip")
    assert first.stop() == 0
    shillwatch(other, "restore", "state.zip")
    send(other, events[300:1_200])  # longer than the first, so the old offsets would fit
    second = start_worker(other)
    wait_until_drained(other)
    assert read_status(other).reviews == (events[:1_200]["type"] == "review").sum()
    assert second.lines("Reading from the start")


def test_the_worker_waits_for_kafka_and_can_be_stopped_meanwhile(
    redis_url, namespace, events, start_worker
):
    with KafkaServer() as kafka:
        settings = Settings(
            _env_file=None, kafka=kafka.address, redis=redis_url, namespace=namespace
        )
        worker, leaving = start_worker(settings), start_worker(settings)
        send(settings, events[:1_500])
        worker.ready(), leaving.ready()
        kafka.kill()
        wait_until_it_says(worker, f"Kafka at {kafka.address}")
        assert leaving.stop() == 0
        kafka.start()
        send(settings, events[1_500:])
        assert_as_if_calm(settings, events, worker)
