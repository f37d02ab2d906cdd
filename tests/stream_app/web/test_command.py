"""`shillwatch serve` as a process: where it listens, how it starts and how it stops."""

import os
import signal
import socket
from pathlib import Path

import pytest

from scripts.services import free_ports
from shillwatch.models.errors import UserError
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.server import serve


def refusal(host="127.0.0.1", port=0, snapshot=Path("absent.snapshot"), **settings):
    with pytest.raises(UserError) as error:
        serve(Settings(_env_file=None, **settings), None, host, port, snapshot, None, print)
    return str(error.value)


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "0"])
def test_it_refuses_to_start_beyond_loopback_without_a_token(host, monkeypatch):
    monkeypatch.setattr(socket.socket, "bind", lambda *_: pytest.fail("It bound the port"))
    assert "SHILLWATCH_TOKEN" in refusal(host)


def test_it_names_a_port_in_use_a_missing_snapshot_and_a_missing_server():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in refusal(port=taken.getsockname()[1])
    assert "absent.snapshot" in refusal()
    (closed,) = free_ports(1)
    message = refusal(snapshot=None, redis=f"redis://:hunter2@127.0.0.1:{closed}")
    assert "Cannot reach Redis" in message
    assert "hunter2" not in message


def test_a_snapshot_needs_no_servers(serving, snapshot):
    (closed,) = free_ports(1)
    nowhere = {"kafka": f"127.0.0.1:{closed}", "redis": f"redis://127.0.0.1:{closed}"}
    with serving("--snapshot", snapshot, **nowhere) as server:
        assert "Read-only snapshot" in server.http.get("/").text
        assert server.get("/v1/alerts")["total"] > 0


def test_it_runs_beside_models_py_and_publishes_everything_before_it_stops(serving, tmp_path):
    for name in ("models.py", "replay.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module')")
    with serving(folder=tmp_path) as server:
        server.post({"type": "review", "review_id": "last"})
        server.process.terminate()
        assert server.process.stderr.read() == ""  # it ends once the scoring process has gone too
        assert server.process.wait() == 0
    assert server.messages("scores", {"review_id": "last"})
    assert sorted(path.name for path in tmp_path.iterdir()) == ["models.py", "replay.py"]


def test_it_stops_with_the_cause_when_its_scoring_process_dies(serving):
    with serving() as server:
        pid = server.process.pid
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if "spawn_main" in Path(f"/proc/{child}/cmdline").read_text():
                os.kill(int(child), signal.SIGKILL)
        assert server.process.wait() == 1
        assert "scoring process has stopped" in server.process.stderr.read()
