"""Running commands and filling and reading topics, for the tests of Kafka's clients."""

import subprocess
import sys
from pathlib import Path

import msgspec

from shillwatch.models.schema.messages import Alert, Reason
from shillwatch.stream_app.kafka.publisher import Message, Publisher
from shillwatch.stream_app.kafka.reader import TopicReader
from shillwatch.stream_app.kafka.topics import create_topics

SHILLWATCH = str(Path(sys.executable).with_name("shillwatch"))


def shillwatch(*arguments, stdin=""):
    command = [SHILLWATCH, *map(str, arguments)]
    return subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)


def records_of(settings, topic):
    records = []
    TopicReader(settings, topic, print).read(records.append)
    return records


def publish(settings, messages):
    create_topics(settings)
    with Publisher(settings) as publisher:
        publisher.publish(messages)


def alert_message(settings, subject, revision=1, status="raised", why="a reason"):
    alert = Alert(
        alert_id=f"review:{subject}",
        revision=revision,
        status=status,
        kind="review",
        subject=subject,
        stage="sweep",
        score=0.9,
        calibrated=True,
        reasons=[Reason("ip_reports", 1.5, why)],
        time="2026-03-01T12:00:00Z",
    )
    return Message(settings.alerts_topic, alert.alert_id.encode(), msgspec.json.encode(alert))
