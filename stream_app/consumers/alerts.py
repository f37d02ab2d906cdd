"""Where `shillwatch alerts` sends each alert."""

import sys
from collections.abc import Callable

from kafka.consumer.fetcher import ConsumerRecord

from shillwatch.models.schema.messages import MESSAGE_SCHEMA, Alert
from shillwatch.stream_app.consumers.output import (
    RunningTable,
    decode_record,
    print_json_line,
    warn,
)
from shillwatch.stream_app.kafka.reader import TopicReader

AlertSink = Callable[[Alert, bytes], None]  # an alert, and its JSON as the topic holds it


def feed_alerts(reader: TopicReader, sink: AlertSink) -> None:
    def handle(record: ConsumerRecord) -> None:
        if alert := decode_record(record, Alert, MESSAGE_SCHEMA):
            sink(alert, record.value)

    reader.read(handle)


def print_alerts(feed: Callable[[AlertSink], None], following: object | None) -> None:
    if not sys.stdout.isatty():
        feed(lambda _, document: print_json_line(document))
        return
    table = RunningTable({"TIME": 16, "STATUS": 9, "KIND": 8, "SCORE": 5, "SUBJECT": 16}, "WHY")
    if following:
        warn(f"Following {following}. Ctrl-C stops")
    feed(lambda alert, _: table.add(_cells(alert)))
    if not table.rows:
        print("No alerts.")


def _cells(alert: Alert) -> list[str]:
    return [
        alert.time[:16].replace("T", " "),
        alert.status,
        alert.kind,
        f"{alert.score:.2f}" + ("" if alert.calibrated else "?"),
        alert.subject,
        "; ".join(reason.text for reason in alert.reasons),
    ]
