import subprocess
from contextlib import ExitStack
from functools import partial

import pytest

from benchmarks.service_rig import SHILLWATCH, Serve, Worker, environment
from scripts.services import RedisServer
from shillwatch.replay.simulator import SimulationOptions, simulate
from shillwatch.stream_app.settings import Settings


@pytest.fixture(scope="session")
def events():
    return simulate(SimulationOptions(reviews=3_000, seed=1, reported=0.5)).events


@pytest.fixture
def own_redis():
    """A server that the test may kill, fill or reconfigure."""
    with RedisServer() as server:
        yield server


@pytest.fixture
def own_settings(own_redis, kafka_address, namespace):
    return Settings(_env_file=None, kafka=kafka_address, redis=own_redis.url, namespace=namespace)


@pytest.fixture
def start():
    with ExitStack() as stack:

        def start(kind, *arguments, **options):
            process = stack.enter_context(kind(*arguments, **options))
            stack.callback(lambda: print(process.log))  # shown if the test fails
            return process

        yield start


@pytest.fixture
def start_worker(start):
    return partial(start, Worker)


@pytest.fixture
def start_serve(start):
    return partial(start, Serve)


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
