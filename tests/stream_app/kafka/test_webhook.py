import base64
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from standardwebhooks import Webhook

from tests.stream_app.kafka.support import alert_message, publish, shillwatch

SECRET = "whsec_" + base64.b64encode(bytes(range(32))).decode()


class Receiver(BaseHTTPRequestHandler):
    """Verifies each signature, and answers with the server's next status, or else 204."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        alert = Webhook(SECRET).verify(body, dict(self.headers))
        self.server.received.append((alert["subject"], self.headers["webhook-id"]))
        if status := self.server.statuses.pop(0) if self.server.statuses else 204:
            self.send_response(status)
            self.send_header("location", "/elsewhere")
            self.end_headers()


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setenv("SHILLWATCH_WEBHOOK_SECRET", SECRET)
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.received, server.statuses = [], []
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.shutdown()


def deliver(receiver, *options):
    url = f"http://user:hunter2@127.0.0.1:{receiver.server_port}/hunter2"
    done = shillwatch("alerts", "--no-follow", "--webhook", url, *options)
    assert "hunter2" not in done.stdout + done.stderr
    return done


def test_a_failed_request_is_repeated_under_the_same_id(settings, receiver):
    publish(settings, [alert_message(settings, "好\r\n", revision) for revision in (1, 2)])
    receiver.statuses = [None, 307]  # hang up, then redirect
    assert deliver(receiver).returncode == 0
    first, second, third, next_revision = receiver.received
    assert first == second == third != next_revision


@pytest.mark.parametrize("status, options", [(500, ["--give-up-after", "0"]), (410, [])])
def test_only_delivered_alerts_are_committed(settings, receiver, status, options):
    publish(settings, [alert_message(settings, subject) for subject in "abc"])
    receiver.statuses = [200, status]
    failed = deliver(receiver, *options)
    assert failed.returncode == 1
    assert f"answered {status}" in failed.stderr
    assert deliver(receiver).returncode == 0
    assert [subject for subject, _ in receiver.received] == ["a", "b", "b", "c"]


@pytest.mark.parametrize("secret", ["", "hunter2", "not base64 " * 9])
def test_nothing_is_sent_without_a_good_secret(settings, receiver, monkeypatch, secret):
    monkeypatch.setenv("SHILLWATCH_WEBHOOK_SECRET", secret)
    assert "needs SHILLWATCH_WEBHOOK_SECRET" in deliver(receiver).stderr
    assert receiver.received == []
