"""After a lost, older or restored Redis, the service reaches the right state or says what to do."""

import json
import time
from types import SimpleNamespace

import polars as pl
import pytest
import redis
from kafka import TopicPartition

from benchmarks.audit import audit
from benchmarks.service_rig import (
    all_rows,
    fold,
    read_topic,
    send,
    until,
    wait_until_drained,
    wait_until_settled,
)
from scripts.services import RedisServer, free_ports
from shillwatch.models.arrival.removal import expire_reviews
from shillwatch.models.detector import Detector
from shillwatch.models.errors import UserError
from shillwatch.models.learner import Learner
from shillwatch.models.sweep.run import AlertPolicy
from shillwatch.replay.runner import Replay
from shillwatch.replay.snapshot import load_snapshot, save_snapshot
from shillwatch.stream_app.cli.snapshots import backup, restore
from shillwatch.stream_app.erasure import erase_now
from shillwatch.stream_app.errors import StateReplaced
from shillwatch.stream_app.health import Health
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.topics import create_topics, end_offsets
from shillwatch.stream_app.recovery.reconcile import open_reconciled
from shillwatch.stream_app.redis import Outbox, open_store, read_status
from shillwatch.stream_app.worker.handler import EventHandler
from shillwatch.stream_app.worker.metrics import Metrics
from tests.models.sites import frame, label, review

THEIRS = [review("hers", 1, user_id="ann", text="Her own words"), label("hers", 2)]


@pytest.fixture
def history(events, tmp_path):
    replay = Replay()
    replay.feed(pl.concat([events[:400], frame(THEIRS)]))
    save_snapshot(replay.store, tmp_path / "history.zip")
    return tmp_path / "history.zip"


def run(command, settings, path, **options):
    servers = {"kafka": settings.kafka, "redis": settings.redis_url}
    command(path, **{"namespace": settings.namespace} | servers | options)


def lose_redis(settings):
    redis.from_url(settings.redis_url).flushall()


def expire_events(settings):
    with open_admin(settings) as admin:
        ends = end_offsets(admin, topic := settings.events_topic)
        admin.delete_records({TopicPartition(topic, p): end for p, end in ends.items()})


def texts(store):
    return set(store.content(all_rows(store)["key"])["text"])


def test_a_history_restored_again_names_the_gap_and_undoes_no_erasure(
    own_settings, history, events, start_worker
):
    settings = own_settings
    run(restore, settings, history)
    worker = start_worker(settings)
    send(settings, events[400:600])
    erase_now(settings, "ann")
    wait_until_drained(settings)
    expire_events(settings)
    lose_redis(settings)
    assert worker.process.wait(60) == 1
    assert "Kafka cannot give back history.zip (" in worker.log

    run(restore, settings, history)
    assert "Her own words" not in texts(open_store(settings))
    worker = start_worker(settings)
    assert worker.process.wait(60) == 1
    assert "have expired unread" in worker.log
    with pytest.raises(UserError, match="have expired unread"):
        open_reconciled(settings)
    start_worker(settings, "--skip-lost-events").ready()
    assert "Her own words" not in texts(open_reconciled(settings))


def test_a_redis_that_forgets_a_restore_stops_everything_and_spoils_no_backup(
    own_settings, history, events, start_worker, start_serve, shillwatch
):
    settings = own_settings
    run(restore, settings, history)
    run(backup, settings, good := history.with_name("good.zip"))
    lose_redis(settings)
    send(settings, events[400:500])
    for process in (start_worker(settings), start_serve(settings)):
        assert process.process.wait(60) == 1
        assert "history.zip" in process.log
        assert "Run `shillwatch restore`" in process.log

    before = good.read_bytes()
    Detector(open_store(settings)).process(events[400:2_000])
    assert "holds more than the live state" in shillwatch(settings, "backup", good, status=1)
    assert good.read_bytes() == before
    run(restore, settings, good, force=True)
    open_reconciled(settings)


def test_a_backup_replaces_a_file_that_it_has_outgrown(settings, events, tmp_path):
    store, path = open_store(settings), tmp_path / "nightly.zip"
    Detector(store).process(pl.concat([events[:300], frame(THEIRS)]))
    run(backup, settings, path)
    erase_now(settings, "ann")
    assert expire_reviews(store, all_rows(store), events["time"][100], 0)
    run(backup, settings, path)
    assert "Her own words" not in texts(load_snapshot(path).store)

    other = settings.model_copy(update={"namespace": f"{settings.namespace}-other"})
    Detector(open_store(other)).process(events.filter(type="review")[:2_000])
    with pytest.raises(UserError, match="their latest events, and 1 trusts and erasures"):
        run(backup, other, path)
    run(backup, other, path, force=True)
    assert len(all_rows(load_snapshot(path).store)) == 2_000


def test_a_restore_without_kafka_is_reconciled_before_anything_is_read(settings, history):
    create_topics(settings)
    erase_now(settings, "ann")
    served = open_reconciled(settings)
    run(restore, settings, history, force=True, kafka=f"127.0.0.1:{free_ports(1)[0]}")
    assert "Her own words" in texts(open_store(settings))
    assert "Her own words" not in texts(served)


def test_a_drill_into_another_redis_leaves_the_live_state_alone(settings, history, own_settings):
    create_topics(settings)
    Detector(open_reconciled(settings)).process(frame(THEIRS))
    run(restore, own_settings, history)
    assert len(all_rows(open_reconciled(settings))) == 1


def test_a_rebuild_neither_serves_nor_publishes_an_erased_review(
    own_settings, events, start_worker, start_serve
):
    settings = own_settings
    send(settings, pl.concat([frame(THEIRS), events]))
    worker, serve = start_worker(settings), start_serve(settings).ready()
    wait_until_drained(settings)
    serve.post({"type": "erase", "user_id": "ann"})
    wait_until_drained(settings)

    def about_her():
        topics = settings.scores_topic, settings.alerts_topic
        return {
            str(m) for topic in topics for m in read_topic(settings, topic) if "'hers'" in str(m)
        }

    def is_rebuilt():
        assert serve.http.get("/v1/reviews/hers").status_code == 404
        return read_status(settings).reviews == 3_000

    published = about_her()
    lose_redis(settings)
    until(is_rebuilt, pause=0)
    wait_until_settled(settings)
    assert worker.stop() == 0
    assert about_her() == published


def test_what_only_a_lost_sweep_published_is_corrected(settings, events, tmp_path, start_worker):
    create_topics(settings)
    store = open_reconciled(settings)
    with Outbox(store, settings) as outbox:
        Detector(store).process(events)
        run(backup, settings, tmp_path / "older.zip")  # its messages are still in the outbox
        store.unsent.clear()
        store.connection.client.delete(
            *(f"{settings.namespace}:outbox{end}" for end in ("", ":due"))
        )
        everything = all_rows(store), all_rows(store, "subjects")
        Learner(store, AlertPolicy(0.02)).sweep(*everything, events["time"].max())
        outbox.publish()
    lost = fold(read_topic(settings, settings.alerts_topic), "alert_id")
    run(restore, settings, tmp_path / "older.zip", force=True)
    worker = start_worker(settings)
    wait_until_settled(settings)
    assert worker.stop() == 0
    differences = audit(settings, events)
    assert not any(differences.values()), differences
    now = fold(read_topic(settings, settings.alerts_topic), "alert_id")
    retracted = {lost[name]["kind"] for name in lost if now[name]["status"] == "retracted"}
    assert {"review", "user", "ip"} <= retracted


def test_a_loss_is_noticed_even_if_no_event_was_lost_and_nothing_ran(settings):
    with RedisServer({"appendonly": "no"}) as server:
        settings = type(settings)(_env_file=None, redis=server.url)
        create_topics(settings)
        store = open_reconciled(settings)
        Detector(store).process(frame(THEIRS[:1]))
        store.connection.client.save()
        with Outbox(store, settings) as outbox:
            Detector(store).process(frame(THEIRS[1:]))
            outbox.publish()
        server.restart()
        Detector(store := open_reconciled(settings)).process(frame([label("hers", 3, "genuine")]))
        assert all_rows(store)["verdict"]["revision"] > 2


def test_a_worker_that_has_noticed_a_loss_applies_nothing_at_its_old_offsets(own_settings):
    def message(offset):
        value = json.dumps(review(f"r{offset}")).encode()
        stamp = {"timestamp": time.time(), "timestamp_type": 1, "headers": None}
        return SimpleNamespace(partition=0, offset=offset, value=value, **stamp)

    create_topics(own_settings)
    handler = EventHandler(own_settings, None, Health(), Metrics())
    handler.resume([0])
    handler.apply([message(0)])
    lose_redis(own_settings)
    with pytest.raises(StateReplaced):
        handler.check()
    handler.apply([message(1)])  # Faust goes on for a moment while it is being stopped
    assert open_store(own_settings).positions()[0].offset == 0
