"""Topics and producers that the site set up itself, with Kafka's defaults or compression."""

import json

from kafka import KafkaProducer

from benchmarks.service_rig import read_topic, wait_until_drained
from shillwatch.stream_app.consumers.dead_letters import read_letters
from shillwatch.stream_app.kafka.clients import open_admin

CODECS = ["gzip", "snappy", "lz4", "zstd"]


def create_topics(settings, **configs):
    names = [f"{settings.namespace}.{n}" for n in ("events", "scores", "alerts", "dead-letters")]
    shape = {"num_partitions": 1, "replication_factor": 1, "configs": configs}
    with open_admin(settings) as admin:
        admin.create_topics(dict.fromkeys(names, shape))
        admin.wait_for_topics(names)


def produce(settings, *values, **options):
    producer = KafkaProducer(bootstrap_servers=settings.kafka_servers, **options)
    for value in values:
        producer.send(settings.events_topic, value).get(30)
    producer.close()


def review(id_):
    return json.dumps({"type": "review", "review_id": id_, "text": "Good food. " * 50}).encode()


def scored(settings):
    wait_until_drained(settings, 60)
    return {verdict["review_id"] for verdict in read_topic(settings, settings.scores_topic)}


def test_events_in_every_compression_are_scored(settings, start_worker):
    create_topics(settings)
    for codec in CODECS:
        produce(settings, review(codec), compression_type=codec)
    start_worker(settings)
    assert scored(settings) == set(CODECS)


def test_a_dead_letter_too_large_for_its_topic_is_cut_and_the_worker_goes_on(
    settings, start_worker
):
    create_topics(settings)  # of 1 MiB a message, which base64 takes these past
    originals = [b"before", b"x" * 900_000, b"between", b"y" * 900_000, b"after"]
    produce(settings, *originals, review("next"))
    worker = start_worker(settings)
    assert scored(settings) == {"next"}
    letters = []
    read_letters(settings, letters.append)
    assert sorted((letter.size, letter.original) for letter in letters) == sorted(
        (len(original), original[:10_000]) for original in originals
    )
    assert worker.stop() == 0


def test_an_aborted_transaction_is_not_scored_and_leaves_no_lag(settings, start_worker):
    create_topics(settings)
    producer = KafkaProducer(
        bootstrap_servers=settings.kafka_servers, transactional_id=settings.namespace
    )
    producer.init_transactions()
    ends = {"kept": producer.commit_transaction, "gone": producer.abort_transaction}
    for id_, end in [(f"{name} {n}", end) for n in range(2) for name, end in ends.items()]:
        producer.begin_transaction()
        producer.send(settings.events_topic, review(id_)).get(30)
        end()
    producer.close()
    worker = start_worker(settings)
    assert scored(settings) == {"kept 0", "kept 1"}
    assert not worker.lines("Waiting")
