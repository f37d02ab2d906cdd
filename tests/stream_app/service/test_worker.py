"""A real worker on real Kafka and Redis, when nothing breaks."""

import json
import os
import signal

import polars as pl
import pytest
import redis

from benchmarks.audit import audit
from benchmarks.service_rig import (
    all_rows,
    fold,
    read_topic,
    send,
    until,
    wait_until_drained,
)
from scripts.services import free_ports
from shillwatch.models.graph.nodes import DAY, count_changes
from shillwatch.models.schema.fields import Schema
from shillwatch.models.state.rows import State
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.kafka.topics import committed_offsets, create_topics, end_offsets
from shillwatch.stream_app.redis import open_store, read_status
from shillwatch.stream_app.settings import Settings
from tests.models.sites import frame, rows


def publish(settings, *values):
    create_topics(settings)
    with Publisher(settings) as publisher:
        publisher.publish(Message(settings.events_topic, b"one", value) for value in values)


def wait_for_sweep(worker, reviews):
    until(lambda: any(line["reviews"] == reviews for line in worker.lines("Swept")))


def test_a_stream_gets_verdicts_alerts_a_model_and_a_clean_stop(
    settings, events, start_worker, shillwatch, tmp_path
):
    for name in ("models", "replay", "stream_app", "numpy"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('imported from the folder')")
    files = set(tmp_path.iterdir())
    worker = start_worker(settings, folder=tmp_path)
    send(settings, events)
    wait_for_sweep(worker, 3_000)
    wait_until_drained(settings)

    status = json.loads(shillwatch(settings, "status", "--json"))
    assert (status["reviews"], status["lag"], status["dead_letters"]) == (3_000, 0, 0)
    assert status["reported"] == (events["type"] == "label").sum()
    assert [each["pid"] for each in status["workers"]] == [worker.process.pid]
    assert status["model_version"] > 0
    assert "3,000, of which" in shillwatch(settings, "status")
    assert worker.get("/healthz") == (200, '{"status":"ok"}')
    assert "shillwatch_reviews_scored_total 3000.0" in worker.get("/metrics")[1]
    assert os.getpriority(os.PRIO_PROCESS, worker.sweeper_pid) > os.getpriority(os.PRIO_PROCESS, 0)

    sweeps = len(worker.lines("Swept"))
    with pytest.raises(TimeoutError):  # its own writes are no reason to sweep again
        until(lambda: len(worker.lines("Swept")) > sweeps + 1, 5)
    assert worker.stop() == 0
    assert read_status(settings).workers == []
    assert not any(audit(settings, events).values())
    verdicts = read_topic(settings, settings.scores_topic)
    assert {each["revision"] for each in verdicts if each["stage"] == "arrival"} == {1}
    assert {"review", "ip"} <= {
        each["kind"] for each in read_topic(settings, settings.alerts_topic)
    }
    assert all(json.loads(line)["level"] == "info" for line in worker.log.splitlines())
    assert set(tmp_path.iterdir()) == files


def test_bad_messages_become_dead_letters_and_the_next_is_scored(settings, start_worker):
    bad = {
        b"secret words": "JSON is malformed",
        b'{"type": "review", "review_id": "secret \xff"}': "UTF-8",
        b"null": "Expected `object`",
        None: "empty",
        b'{"type": "review", "review_id": "a", "x": ' + b"[" * 100_000: "nested too deeply",
        b'{"type": "review", "review_id": "b", "text": "%s"}' % (b"x" * 2_000_000): "larger than",
        b'{"type": "review", "review_id": "c", "rating": "secret"}': "rating",
    }
    worker = start_worker(settings)
    publish(settings, *bad, b'{"type": "review", "review_id": "good", "text": "secret"}')
    wait_until_drained(settings)
    letters = read_topic(settings, settings.dead_letters_topic)
    assert all(cause in each["cause"] for cause, each in zip(bad.values(), letters, strict=True))
    assert list(fold(read_topic(settings, settings.scores_topic), "review_id")) == ["good"]
    publish(settings, b"only a bad one")
    wait_until_drained(settings)
    assert read_status(settings).dead_letters == len(bad) + 1
    assert "secret" not in worker.log


def test_an_erased_user_is_gone_from_redis_and_backups_and_stays_gone(
    settings, events, start_worker, shillwatch, tmp_path
):
    secrets = ["erased-person", "198.18.77.66", "words that only they wrote"]
    theirs = events.filter(pl.col("type") == "review")[:12].with_columns(
        review_id="their-" + pl.col("review_id"),
        **dict(zip(("user_id", "ip", "text"), map(pl.lit, secrets), strict=True)),
    )
    reports = theirs.with_columns(
        type=pl.lit("label", events.schema["type"]), label=pl.lit("fake"), note=pl.lit(secrets[0])
    ).with_columns(user_id=None, ip=None, text=None, product_id=None, rating=None)
    client = redis.from_url(settings.redis_url)

    def in_redis():
        read = {
            b"hash": client.hgetall,
            b"list": lambda name: client.lrange(name, 0, -1),
            b"set": client.smembers,
            b"zset": lambda name: client.zrange(name, 0, -1),
            b"string": client.get,
            b"none": str,
        }
        names = list(client.scan_iter(f"{settings.namespace}:*", 1000))
        everything = repr([(name, read[client.type(name)](name)) for name in names])
        return [secret for secret in secrets if secret in everything]

    worker = start_worker(settings)
    send(settings, pl.concat([events[:500], theirs, reports], how="vertical_relaxed"))

    def their_alerts():
        alerts = fold(read_topic(settings, settings.alerts_topic), "alert_id").values()
        return [each["status"] for each in alerts if each["subject"] in secrets]

    until(lambda: len(their_alerts()) == 2, pause=1)
    assert in_redis() == secrets
    assert "Reviews erased: 12" in shillwatch(settings, "erase", secrets[0])
    again = theirs.with_columns(review_id="late-" + pl.col("review_id"))
    send(settings, pl.concat([theirs, again, reports], how="vertical_relaxed"))
    wait_until_drained(settings)
    assert in_redis() == []
    assert their_alerts() == ["retracted"] * 2

    shillwatch(settings, "backup", "after.zip")
    copy = settings.model_copy(update={"namespace": f"{settings.namespace}-copy"})
    shillwatch(copy, "restore", "after.zip")
    assert worker.stop() == 0
    settings = copy
    assert in_redis() == []
    assert read_status(copy).reviews == (events[:500]["type"] == "review").sum()


def test_a_warm_start_raises_no_alerts_and_touches_no_other_namespace(
    settings, events, start_worker, shillwatch, tmp_path
):
    other = settings.model_copy(update={"namespace": f"{settings.namespace}.other"})
    history = events.select(pl.exclude("audit", "source"))[:2_500]
    history.write_ndjson(tmp_path / "history.jsonl")
    shillwatch(settings, "replay", "history.jsonl", "--out", "out", "--save", "history.zip")
    shillwatch(other, "restore", "history.zip")
    untouched = all_rows(open_store(other)).tobytes()
    assert open_store(settings).is_empty()
    assert "is empty" in shillwatch(settings, "backup", "history.zip", status=1)
    shillwatch(settings, "restore", "history.zip")
    assert "--force" in shillwatch(settings, "restore", "history.zip", status=1)

    worker = start_worker(settings).ready()
    until(lambda: worker.lines("Took the lease"))
    send(settings, events[:2_500])
    wait_until_drained(settings)
    assert read_topic(settings, settings.alerts_topic) == []
    assert not worker.lines("Swept")

    versions = shillwatch(settings, "model", "list").splitlines()[1:]
    earlier = int(versions[-2].split()[0])
    assert f"Version {earlier} is current" in shillwatch(settings, "model", "rollback")
    send(settings, events[2_500:])
    wait_for_sweep(worker, 3_000)
    wait_until_drained(settings)
    verdicts = read_topic(settings, settings.scores_topic)
    assert {each["model_version"] for each in verdicts if each["stage"] == "arrival"} == {earlier}
    assert "no model version 999" in shillwatch(settings, "model", "rollback", 999, status=1)
    shillwatch(settings, "model", "unfreeze")
    until(lambda: read_status(settings).model_version > earlier + 1, pause=0.5)
    assert all_rows(open_store(other)).tobytes() == untouched


def test_under_retention_old_reviews_leave_with_their_counts(settings, events, start_worker):
    worker = start_worker(settings, SHILLWATCH_RETENTION_DAYS="60")
    send(settings, events)
    wait_until_drained(settings)
    store, latest = open_store(settings), events["time"].max()
    until(lambda: all_rows(store)["edited"].min(initial=latest) > latest - 75 * DAY)
    assert worker.stop() == 0
    rows = all_rows(store)
    recent = events.filter(pl.col("type") == "review", pl.col("time") > latest - 60 * DAY)
    assert len(recent) <= (rows["state"] == State.POSTED).sum() == read_status(settings).reviews
    nodes, counts = count_changes(Schema(), rows[:0], rows)
    assert (store.counts(nodes) == counts).all()


def test_a_worker_without_a_partition_is_healthy_and_takes_over(settings, events, start_worker):
    one = {"SHILLWATCH_TOPIC_PARTITIONS": "1"}
    workers = [start_worker(settings, **one).ready(), start_worker(settings, **one).ready()]
    until(lambda: sorted(each.partitions for each in read_status(settings).workers) == [[], [0]])
    (busy,) = (each for each in workers if each.lines("Assigned")[-1]["partitions"])
    assert busy.stop() == 0
    send(settings, events[:100])
    wait_until_drained(settings)


def test_faust_commits_the_groups_offsets(settings, events, start_worker):
    start_worker(settings)
    send(settings, events[:500])
    with open_admin(settings) as admin:
        topic, group = settings.events_topic, settings.worker_group
        until(lambda: committed_offsets(admin, group, topic) == end_offsets(admin, topic), 30)


def test_the_sweeper_ends_with_a_killed_worker(settings, start_worker):
    worker = start_worker(settings)
    until(lambda: worker.lines("Took the lease"))
    client = redis.from_url(settings.redis_url)
    assert client.exists(f"{settings.namespace}:lease")
    os.kill(worker.process.pid, signal.SIGKILL)
    until(lambda: not client.exists(f"{settings.namespace}:lease"))  # it would renew it for ever


@pytest.mark.parametrize("command", ["worker", "status"])
def test_an_unreachable_server_is_named_without_its_password(settings, shillwatch, command):
    (port,) = free_ports(1)
    url = f"redis://user:hunter2@127.0.0.1:{port}/0"
    no_redis = Settings(_env_file=None, redis=url)
    (line,) = shillwatch(no_redis, command, status=1).splitlines()
    assert f"Redis at redis://127.0.0.1:{port}/0" in line
    assert "hunter2" not in line
    no_kafka = Settings(_env_file=None, kafka=f"127.0.0.1:{port}")
    (line,) = shillwatch(no_kafka, command, status=1).splitlines()
    assert f"Kafka at 127.0.0.1:{port}" in line


def test_a_farm_is_alerted_by_the_first_sweep_after_its_twelfth_review(
    settings, events, start_worker
):
    product, end = events["product_id"].drop_nulls().mode().min(), events["time"].max()
    shared = {"type": "review", "ip": "198.51.100.1", "product_id": product, "rating": 5}
    farm = [
        shared | {"review_id": f"x{n}", "user_id": f"x{n}", "time": end + n * 3_600}
        for n in range(12)
    ]
    worker = start_worker(settings)
    send(settings, events)
    wait_for_sweep(worker, 3_000)
    send(settings, frame(farm))
    wait_for_sweep(worker, 3_012)
    swept = rows(open_store(settings), [each["review_id"] for each in farm])
    (key,) = set(swept["campaign"].tolist())

    def announced():
        alerts = read_topic(settings, settings.alerts_topic)
        return [each for each in alerts if each["alert_id"] == f"campaign-{key:016x}"]

    until(announced)
    assert "12 reviews come from 1 shared IP" in announced()[-1]["campaign"]["evidence"]
