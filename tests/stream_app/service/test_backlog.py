"""Backlogs and backfills through real workers."""

import time

import polars as pl
from kafka import KafkaProducer
from kafka.admin import ConfigResource

from benchmarks.service_rig import read_records, read_topic, send, until, wait_until_drained
from shillwatch.replay.metrics import Ranking
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.topic_settings import check_topics
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.redis import open_store
from tests.models.sites import DAY, replayed, rows, traffic


def test_a_backlog_is_scored_as_a_replay_would_and_a_backfill_changes_nothing(
    settings, start_worker
):
    site = traffic(10_000, seed=3)
    send(settings, site.events)
    worker = start_worker(settings)
    wait_until_drained(settings)
    later = site.truth[5_000:]

    def arrival_ap(store):
        scores = rows(store, later["review_id"])["verdict"]["arrival_score"]
        return Ranking(later["fake"].to_numpy(), scores).average_precision()

    assert arrival_ap(open_store(settings)) > arrival_ap(replayed(site.events).store) - 0.02

    def alerts_after_a_sweep(events):
        sweeps = len(worker.lines("Swept"))
        send(settings, events)
        until(lambda: len(worker.lines("Swept")) > sweeps)
        wait_until_drained(settings)
        return [each["status"] for each in read_topic(settings, settings.alerts_topic)]

    until(lambda: any(line["reviews"] == 10_000 for line in worker.lines("Swept")))
    report = site.events.filter(type="label").tail(1)
    before = alerts_after_a_sweep(report.with_columns(pl.col("time") + 1))
    after = alerts_after_a_sweep(
        pl.concat([site.events[:300], report.with_columns(pl.col("time") + 2)])
    )
    assert after.count("raised") - before.count("raised") <= 0.01 * before.count("raised")


def produce(settings, *values, **options):
    producer = KafkaProducer(bootstrap_servers=settings.kafka_servers, linger_ms=200)
    for value in values:
        producer.send(settings.events_topic, value, b"r", **options)
    producer.close()


def test_retention_counts_from_arrival_and_a_batch_keeps_its_order(settings, start_worker):
    create_topics(settings)
    versions = [b'{"type": "review", "review_id": "r", "text": "%d"}' % n for n in range(30)]
    produce(settings, *versions, timestamp_ms=int((time.time() - 40 * DAY) * 1000))
    stamps = [record.timestamp / 1000 for record in read_records(settings, settings.events_topic)]
    assert min(stamps) > time.time() - 600
    start_worker(settings)
    wait_until_drained(settings)
    store = open_store(settings)
    assert store.content(rows(store, ["r"])["key"])["text"].item() == "29"


def test_an_older_topic_is_made_to_count_from_arrival_unless_its_site_chose_otherwise(settings):
    chosen = settings.model_copy(update={"namespace": f"{settings.namespace}-chosen"})
    name, shape = "message.timestamp.type", {"num_partitions": 1, "replication_factor": 1}
    with open_admin(settings) as admin:
        admin.create_topics({settings.events_topic: shape})
        admin.create_topics({chosen.events_topic: shape | {"configs": {name: "CreateTime"}}})

        def value(topic):
            found = admin.describe_configs([ConfigResource("TOPIC", topic)], config_filter="all")
            return found["topic"][topic][name]["value"]

        for each in (chosen, settings):
            create_topics(each)
            check_topics(each)
        until(lambda: value(settings.events_topic) == "LogAppendTime", 10)
        assert value(chosen.events_topic) == "CreateTime"
