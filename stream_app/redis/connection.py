"""One namespace of a Redis server, and the scripts that work on it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any
from weakref import WeakSet

import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.exceptions import NoPermissionError
from redis.retry import Retry

from shillwatch.models.errors import UserError
from shillwatch.models.state.rows import FORMAT_VERSION
from shillwatch.stream_app.redis.errors import RedisUnavailable, explain, needs_new_connections
from shillwatch.stream_app.settings import Settings

Argument = bytes | str | int


class Connection:
    """Threads may share it. It repeats no command: the caller knows whether that is safe.

    `interruptions` counts the times when the server behind the address may have become another.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.prefix = f"{settings.namespace}:"
        self.name = secrets.token_hex(4)
        self.interruptions = 0
        self._connected: WeakSet[Any] = WeakSet()
        self._may_ask_info = True
        try:
            self.client: Any = redis.Redis.from_url(
                settings.redis_url,
                protocol=2,
                socket_connect_timeout=5,
                socket_timeout=10,
                retry=Retry(NoBackoff(), 0),
                redis_connect_func=self._on_connect,
            )
        except ValueError:
            raise UserError("SHILLWATCH_REDIS has an option with a wrong value") from None
        self._read = self._script("no-writes,", "read")
        self._control = self._script("allow-oom,", "control")
        # Without allow-oom, a full Redis refuses a script before it starts, and never midway.
        self._commit = self._script("", "writes", "commit")
        self._commit_even_if_full = self._script("allow-oom,", "writes", "commit")

    def read(self, name: str, *arguments: Argument) -> Any:
        return self._run(self._read, name, *arguments)

    def control(self, name: str, *arguments: Argument) -> Any:
        return self._run(self._control, name, *arguments)

    def commit(self, arguments: list[bytes], *, even_if_full: bool) -> int:
        return self._run(self._commit_even_if_full if even_if_full else self._commit, *arguments)

    def memory(self) -> dict[str, Any]:
        """The server's figures. There are none for a user who may not run INFO."""
        with self.errors():
            try:
                return self.client.info("memory") if self._may_ask_info else {}
            except NoPermissionError:
                self._may_ask_info = False
                return {}

    def refuse_eviction(self) -> None:
        """An evicted key would falsify counts without a trace. The volatile-* policies do no
        harm: they evict only keys that expire, and none of ours does."""
        policy = self.memory().get("maxmemory_policy", "noeviction")
        if policy.startswith("allkeys"):
            raise RedisUnavailable(
                f"Redis at {self.settings.redis_address} is set to evict keys ({policy}). "
                "Set its maxmemory-policy to noeviction; if it has evicted any, restore a backup"
            )

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except redis.RedisError as error:
            if needs_new_connections(error):
                self.interruptions += 1
                self._connected.clear()
                self.client.connection_pool.disconnect(inuse_connections=False)
            raise explain(error, self.settings) from None

    def close(self) -> None:
        self.client.close()

    def _on_connect(self, connection: Any) -> None:
        """redis-py replaces a closed socket without a word."""
        self.interruptions += connection in self._connected
        self._connected.add(connection)
        connection.on_connect()

    def _run(self, script: Script, *arguments: Argument) -> Any:
        with self.errors():
            return script(args=(self.prefix, FORMAT_VERSION, self.name, *arguments))

    def _script(self, flags: str, *parts: str) -> Script:
        folder = files(__package__) / "lua"
        sources = [(folder / f"{part}.lua").read_text("utf-8") for part in ("layout", *parts)]
        return self.client.register_script("\n".join([f"#!lua flags={flags}no-cluster", *sources]))
