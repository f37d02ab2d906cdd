import json
import os
import pty
import sqlite3
import subprocess
import sys
from contextlib import contextmanager, suppress
from subprocess import PIPE

from scripts.services import KafkaServer
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.publisher import Message
from shillwatch.stream_app.settings import Settings
from tests.stream_app.kafka.support import SHILLWATCH, alert_message, publish, shillwatch


def subjects(done):
    return [json.loads(line)["subject"] for line in done.stdout.splitlines()]


@contextmanager
def following(*options):
    command = [SHILLWATCH, "alerts", *options]
    with subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.terminate()
    assert process.returncode == 0


def test_a_pipe_gets_every_alert_and_a_group_resumes(settings):
    stray = Message(settings.alerts_topic, None, b"\xff")
    publish(settings, [alert_message(settings, "a"), stray, alert_message(settings, "b")])
    first = shillwatch("alerts", "--no-follow", "--group", "g")
    assert subjects(first) == ["a", "b"]
    assert f"Skipped {settings.alerts_topic}:0:1" in first.stderr
    publish(settings, [alert_message(settings, "c")])
    assert subjects(shillwatch("alerts", "--no-follow", "--group", "g", "--new")) == ["c"]
    assert subjects(shillwatch("alerts", "--no-follow", "--new")) == []


def test_a_missing_topic_and_a_newer_schema_are_errors(settings):
    assert f"no topic {settings.alerts_topic}" in shillwatch("alerts", "--no-follow").stderr
    publish(settings, [Message(settings.alerts_topic, None, b'{"schema": 2}')])
    done = shillwatch("alerts", "--no-follow")
    assert done.returncode == 1
    assert "has schema 2" in done.stderr


def test_a_terminal_gets_a_table_of_inert_text(settings):
    publish(settings, [alert_message(settings, "\x1b[2J[red]\u202e", why="好\x9b\r\n")])
    screen, terminal = pty.openpty()
    subprocess.run([SHILLWATCH, "alerts", "--no-follow"], stdout=terminal, check=True)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # how Linux ends a terminal's output
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    header, row = shown.decode().splitlines()
    assert header.split() == ["TIME", "STATUS", "KIND", "SCORE", "SUBJECT", "WHY"]
    assert row.split()[2:] == ["raised", "review", "0.90", r"\x1b[2J[red]\u202e", r"好\x9b\r\n"]


def test_following_waits_for_the_topic_and_outlasts_the_broker():
    with KafkaServer() as kafka, following("--kafka", kafka.address, "--group", "g") as process:
        settings = Settings(kafka=kafka.address, _env_file=None)
        assert "Waiting for a worker" in process.stderr.readline()
        publish(settings, [alert_message(settings, "before")])
        assert json.loads(process.stdout.readline())["subject"] == "before"
        kafka.kill()
        assert f"Kafka at {kafka.address} does not answer" in process.stderr.readline()
        kafka.start()
        publish(settings, [alert_message(settings, "after")])
        assert json.loads(process.stdout.readline())["subject"] == "after"


def test_reading_covers_every_partition_of_a_widened_topic(settings):
    publish(settings, [])
    with open_admin(settings) as admin:
        admin.create_partitions({settings.alerts_topic: 3})
    publish(settings, [alert_message(settings, f"{n:02}") for n in range(30)])
    assert sorted(subjects(shillwatch("alerts", "--no-follow"))) == [f"{n:02}" for n in range(30)]


def test_the_example_consumer_keeps_the_highest_revisions(settings, tmp_path, pytestconfig):
    history = [("a", 2, "retracted"), ("b", 1, "raised"), ("a", 1, "raised"), ("b", 3, "updated")]
    publish(settings, [alert_message(settings, *step) for step in history * 2])
    example = pytestconfig.rootpath / "examples" / "alert_consumer.py"
    lines = shillwatch("alerts", "--no-follow").stdout.encode()
    changes = subprocess.check_output([sys.executable, example, tmp_path / "db"], input=lines)
    assert len(changes.splitlines()) == 3
    rows = sqlite3.connect(tmp_path / "db").execute("SELECT subject, revision FROM open_alerts")
    assert rows.fetchall() == [("b", 3)]
