"""The event time that labels mature by: that of the slowest partition that is not idle."""

from shillwatch.models.state.store import Position

_IDLE_SECONDS = 30


class EventClock:
    """A partition is idle once others have gone on for a while without it.

    >>> clock = EventClock()
    >>> clock.read({0: Position(5, 100.0), 1: Position(9, 900.0)}, wall=0)
    100.0
    >>> clock.read({0: Position(5, 100.0), 1: Position(12, 950.0)}, wall=60)
    950.0
    """

    def __init__(self) -> None:
        self._moved: dict[int, tuple[Position, float]] = {}

    def read(self, positions: dict[int, Position], wall: float) -> float | None:
        """None until a review has come through Kafka."""
        for partition, position in positions.items():
            known = self._moved.get(partition)
            if position.time and (not known or known[0].time != position.time):
                self._moved[partition] = position, wall
        latest = max((moved for _, moved in self._moved.values()), default=0)
        busy = (at.time for at, moved in self._moved.values() if moved >= latest - _IDLE_SECONDS)
        return min(busy, default=None)
