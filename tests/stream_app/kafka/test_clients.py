import os
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest
from kafka.admin import ConfigResource

from scripts.services import free_ports
from shillwatch.models.errors import UserError
from shillwatch.stream_app.kafka import topics
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.dead_letters import MAX_ORIGINAL_BYTES, DeadLetter, dead_letter
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.kafka.reader import TopicReader
from tests.stream_app.kafka.support import publish, records_of, shillwatch


def test_workers_that_race_create_the_topics_with_their_retention(settings):
    with ThreadPoolExecutor() as pool:
        list(pool.map(topics.create_topics, [settings] * 3))
    with open_admin(settings) as admin:
        assert topics.end_offsets(admin, settings.events_topic) == dict.fromkeys(range(6), 0)
        described = admin.describe_configs([ConfigResource("topic", settings.events_topic)])
    assert described["topic"][settings.events_topic]["retention.ms"]["value"] == "2592000000"


def test_more_replicas_than_brokers_is_refused_with_the_cause(settings):
    with pytest.raises(UserError, match=r"cannot create .* only 1 broker"):
        topics.create_topics(settings.model_copy(update={"topic_replicas": 3}))


def test_offsets_follow_what_is_published_and_handled(settings):
    topic, group = settings.alerts_topic, f"{settings.namespace}.test"
    publish(settings, (Message(topic, None, b"%d" % n) for n in range(12_000)))

    def fail_at_the_eighth(record):
        if record.offset == 7:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        TopicReader(settings, topic, print, group=group).read(fail_at_the_eighth)
    with open_admin(settings) as admin:
        assert topics.earliest_offsets(admin, topic) == {0: 0}
        assert topics.committed_offsets(admin, group, topic) == {0: 7}
        assert topics.end_offsets(admin, topic) == {0: 12_000}
        assert topics.end_offsets(admin, f"{topic}.missing") == {}


def test_a_message_that_the_broker_refuses_is_an_error_and_the_next_goes_through(settings):
    topic = settings.alerts_topic
    topics.create_topics(settings)
    with Publisher(settings) as publisher:
        with pytest.raises(UserError, match=f"too large.*{topic}"):
            publisher.publish([Message(topic, None, bytes(5 * 2**20))])
        publisher.publish([Message(topic, None, b"next")])
    assert [record.value for record in records_of(settings, topic)] == [b"next"]


@pytest.mark.parametrize("size", [topics.EVENTS_TOPIC_BYTES - 200, 20 * 2**20])
def test_a_huge_original_fits_in_a_dead_letter(settings, size):
    original = os.urandom(size)
    publish(settings, [dead_letter(settings, original, cause="x" * size, origin="t:0:0", time=-1)])
    (record,) = records_of(settings, settings.dead_letters_topic)
    letter = msgspec.json.decode(record.value, type=DeadLetter)
    assert letter.size == size
    assert len(letter.original) == min(size, MAX_ORIGINAL_BYTES)
    assert original.startswith(letter.original)


@pytest.mark.parametrize("command", ["send -", "alerts", "dead-letters list"])
def test_an_unreachable_broker_gets_one_line_that_names_it(command):
    address = f"127.0.0.1:{free_ports(1)[0]}"
    done = shillwatch(*command.split(), "--kafka", address)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert f"Cannot reach Kafka at {address}" in line
