"""The event time that the learner goes by."""

import pytest

from shillwatch.models.state.store import Position
from shillwatch.stream_app.sweeper.clock import EventClock
from shillwatch.stream_app.worker.progress import Progress

NOW = 1_767_225_600.0


@pytest.mark.parametrize("wild", [0.0, 4_070_908_800.0])
def test_one_wild_date_does_not_move_a_partition_even_right_after_a_restart(wild):
    progress = Progress({0: Position(10, NOW)})
    assert progress.after({0: 11}, [(0, wild)]) == {0: Position(11, NOW)}


def test_a_partition_follows_its_reviews():
    progress = Progress({0: Position(0, 0.0), 1: Position(0, 0.0)})
    positions = progress.after({0: 50, 1: 3}, [(0, NOW + second) for second in range(50)])
    assert NOW + 40 <= positions[0].time < NOW + 50
    assert positions[1] == Position(3, 0.0)


def test_a_backfill_that_runs_ahead_on_one_partition_does_not_move_the_clock():
    clock, unused = EventClock(), Position(0, 0.0)
    assert clock.read({2: unused}, wall=0) is None
    for step in range(1, 100):
        positions = {0: Position(step, NOW + step), 1: Position(step, NOW + 1e6 * step), 2: unused}
        assert clock.read(positions, wall=step) == NOW + step
