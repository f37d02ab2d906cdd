"""The desk in Redis, which every `serve` of a namespace shares."""

from shillwatch.stream_app.live.desk import Desk
from shillwatch.stream_app.redis.connection import Connection


class RedisDesk(Desk):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def get(self, name: str, seconds: float = 0) -> bytes:
        return self._connection.control("desk_get", name, int(seconds * 1000)) or b""

    def put(self, name: str, value: bytes, seconds: float, expected: bytes | None = None) -> bool:
        condition = () if expected is None else (expected,)
        lifetime = int(seconds * 1000)
        return bool(self._connection.control("desk_put", name, value, lifetime, *condition))
