"""Which cases each moderator has in hand, so that colleagues are led to others.

A hold forbids nothing. It ends with its owner's next page, or after a few minutes.
"""

import time
from collections.abc import Sequence

import msgspec

from shillwatch.stream_app.live.desk import Desk

HOLD_SECONDS = 300
_NAME = "holds"
_Holds = dict[str, tuple[float, list[int]]]  # by moderator: until when, and the cases' keys


def held_by_others(desk: Desk, name: str) -> dict[int, str]:
    return _owners(_current(desk.get(_NAME)), name)


def hold(desk: Desk, name: str, keys: Sequence[int], count: int) -> dict[int, str]:
    """Take the first `count` of these that are free. Tells who holds what, among the others."""

    def taken(stored: bytes) -> bytes:
        holds = _current(stored)
        others = _owners(holds, name)
        holds[name] = time.time() + HOLD_SECONDS, [key for key in keys if key not in others][:count]
        return msgspec.msgpack.encode(holds)

    return _owners(_current(desk.update(_NAME, taken, HOLD_SECONDS)), name)


def release(desk: Desk, name: str) -> None:
    hold(desk, name, [], 0)


def _current(stored: bytes) -> _Holds:
    holds = msgspec.msgpack.decode(stored, type=_Holds) if stored else {}
    return {name: each for name, each in holds.items() if each[0] > time.time()}


def _owners(holds: _Holds, but: str) -> dict[int, str]:
    return {key: name for name, (_, keys) in holds.items() if name != but for key in keys}
