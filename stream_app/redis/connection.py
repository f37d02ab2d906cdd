"""One namespace of a Redis server, and the scripts that work on it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.retry import Retry

from shillwatch.models.errors import UserError
from shillwatch.models.state.rows import FORMAT_VERSION
from shillwatch.stream_app.redis.errors import RedisUnavailable, explain
from shillwatch.stream_app.settings import Settings

Argument = bytes | str | int


class Connection:
    """Threads may share it. It repeats no command: the caller knows whether that is safe."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.prefix = f"{settings.namespace}:"
        self.name = secrets.token_hex(4)
        try:
            self.client: Any = redis.Redis.from_url(
                settings.redis_url,
                protocol=2,
                socket_connect_timeout=5,
                socket_timeout=10,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise UserError("SHILLWATCH_REDIS has an option with a wrong value") from None
        self._read = self._script("no-writes,", "read")
        self._control = self._script("allow-oom,", "control")
        # Without allow-oom, a full Redis refuses a script before it starts, and never midway.
        self._commit = self._script("", "writes", "commit")
        self._commit_removal = self._script("allow-oom,", "writes", "commit")

    def read(self, name: str, *arguments: Argument) -> Any:
        return self._run(self._read, name, *arguments)

    def control(self, name: str, *arguments: Argument) -> Any:
        return self._run(self._control, name, *arguments)

    def commit(self, arguments: list[bytes], *, frees_memory: bool) -> int:
        return self._run(self._commit_removal if frees_memory else self._commit, *arguments)

    def memory(self) -> dict[str, Any]:
        with self.errors():
            return self.client.info("memory")

    def refuse_eviction(self) -> None:
        """An evicted key would falsify counts without a trace. The volatile-* policies do no
        harm: they evict only keys that expire, and no part of the state does."""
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
            raise explain(error, self.settings) from None

    def close(self) -> None:
        self.client.close()

    def _run(self, script: Script, *arguments: Argument) -> Any:
        with self.errors():
            return script(args=(self.prefix, FORMAT_VERSION, self.name, *arguments))

    def _script(self, flags: str, *parts: str) -> Script:
        folder = files(__package__) / "lua"
        sources = [(folder / f"{part}.lua").read_text("utf-8") for part in ("layout", *parts)]
        return self.client.register_script("\n".join([f"#!lua flags={flags}no-cluster", *sources]))
