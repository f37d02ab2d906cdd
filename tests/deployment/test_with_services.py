import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import redis

from scripts.services import RedisServer

SHOW_SERVERS_AND_WAIT = """
import os, signal, sys
signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
print(os.environ["SHILLWATCH_KAFKA"], os.environ["SHILLWATCH_REDIS"], flush=True)
signal.pause()
"""


def test_a_signal_reaches_the_command_and_nothing_is_left(tmp_path, pytestconfig):
    script = pytestconfig.rootpath / "scripts" / "with-services"
    with subprocess.Popen(
        [script, sys.executable, "-c", SHOW_SERVERS_AND_WAIT],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(tmp_path)},
    ) as process:
        try:
            kafka, redis_url = process.stdout.readline().split()
            assert redis.from_url(redis_url).config_get("appendfsync") == {"appendfsync": "always"}
            assert len(list(tmp_path.iterdir())) == 2
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 7
    assert list(tmp_path.iterdir()) == []
    for address in (kafka, redis_url.removesuffix("/0")):
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", int(address.rpartition(":")[2])))


@pytest.mark.timeout(60)
def test_a_server_does_not_outlive_an_owner_that_is_killed(pytestconfig):
    program = (
        "import os; from scripts.services import RedisServer; s = RedisServer(); s.start();"
        "print(s.url, s.folder, flush=True); os.kill(os.getpid(), 9)"
    )
    command = [sys.executable, "-c", program]
    done = subprocess.run(command, cwd=pytestconfig.rootpath, stdout=subprocess.PIPE, text=True)
    url, folder = done.stdout.split()
    while Path(folder).exists():
        time.sleep(0.1)
    with pytest.raises(redis.ConnectionError):
        redis.from_url(url).ping()


def test_redis_keeps_its_port_and_data_through_a_kill():
    with RedisServer() as server:
        redis.from_url(server.url).set("key", "value")
        server.restart()
        assert redis.from_url(server.url).get("key") == b"value"
