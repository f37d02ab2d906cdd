from contextlib import ExitStack
from functools import partial

import pytest

from benchmarks.service_rig import Serve, Worker
from shillwatch.replay.simulator import SimulationOptions, simulate


@pytest.fixture(scope="session")
def events():
    return simulate(SimulationOptions(reviews=3_000, seed=1, reported=0.5)).events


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
