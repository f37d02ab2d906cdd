"""When each message of the events topic arrived."""

import time
from typing import cast

from faust.types import Message

from shillwatch.models.state.store import Position
from shillwatch.stream_app.kafka.event_messages import stated_arrival
from shillwatch.stream_app.kafka.publisher import Headers

_TICK = 1e-6
_CLOCK_LEAD = 60  # seconds by which another machine's clock is believed to be ahead of ours
_CREATE_TIME = 0  # Kafka's number for a timestamp that the producer chose


class Arrivals:
    """Within a partition they always rise, although a producer's whole batch shares one timestamp.

    Each follows from the stored position and the messages since, so a redelivery gets the same.
    """

    def __init__(self, positions: dict[int, Position]) -> None:
        now = time.time()  # earlier formats stored the events' own time, which could be any
        self.positions = {
            partition: at if at.time <= now + _CLOCK_LEAD else Position(at.offset, 0.0)
            for partition, at in positions.items()
        }

    def take(self, message: Message, now: float) -> tuple[float, float]:
        """Move past a message. Tells its arrival, and the time of an event in it that has none."""
        stamped = message.timestamp or 0
        stamped = max(stamped, 0) if stamped <= now + _CLOCK_LEAD else now
        arrived = max(stamped, self.positions[message.partition].time + _TICK)
        self.positions[message.partition] = Position(message.offset + 1, arrived)
        stated = stated_arrival(cast(Headers, message.headers or ()))
        if stated and 0 < stated <= now + _CLOCK_LEAD:
            return stated, stated
        if message.timestamp_type == _CREATE_TIME and stamped < arrived - 1:
            return arrived, stamped
        return arrived, arrived

    def skip_to(self, partition: int, offset: int) -> None:
        self.positions[partition] = Position(offset, self.positions[partition].time)
