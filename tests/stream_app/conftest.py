import subprocess

import pytest

from benchmarks.service_rig import SHILLWATCH, environment
from scripts.services import RedisServer
from shillwatch.stream_app.settings import Settings


@pytest.fixture
def own_redis():
    """A server that the test may kill, fill or reconfigure."""
    with RedisServer() as server:
        yield server


@pytest.fixture
def own_settings(own_redis, kafka_address, namespace):
    return Settings(_env_file=None, kafka=kafka_address, redis=own_redis.url, namespace=namespace)


@pytest.fixture
def shillwatch(tmp_path):
    def run(settings, *arguments, status=0):
        done = subprocess.run(
            [SHILLWATCH, *map(str, arguments)],
            cwd=tmp_path,
            env=environment(settings),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run
