"""What can go wrong with Redis, each in one line that names the server and no password."""

import re

from redis import exceptions

from shillwatch.models.errors import UserError
from shillwatch.models.state.rows import FORMAT_VERSION
from shillwatch.models.state.store import Conflict
from shillwatch.stream_app.errors import StateReplaced, Unavailable
from shillwatch.stream_app.settings import Settings

UNDER_WAY = "-migrating"  # follows the stored format version during a migration
_REFUSED_IN_SCRIPT = re.compile("ACL failure|user executing the script")


class RedisUnavailable(Unavailable):
    """Redis cannot be used now."""


class RedisFull(RedisUnavailable):
    """It has reached its maxmemory."""


class StateRewound(StateReplaced):
    """The state lacks something that it held before, and has no new epoch yet."""


class Restoring(RedisUnavailable):
    """A restore has begun and has not ended."""


class Paused(RedisUnavailable):
    """A backup holds commits back for a moment."""


class LeaseLost(Exception):
    """Another process learns and sweeps now. Nothing was written."""


def needs_new_connections(error: exceptions.RedisError) -> bool:
    """After a failover, open connections still lead to the server that has stepped down."""
    return _is_unreachable(error) or _is_replica(error)


def _is_unreachable(error: exceptions.RedisError) -> bool:
    return isinstance(error, exceptions.ConnectionError | exceptions.TimeoutError)


def _is_replica(error: exceptions.RedisError) -> bool:
    # redis-py strips the code that it knows. A script that is refused keeps it inside the text.
    known = isinstance(error, exceptions.ReadOnlyError | exceptions.MasterDownError)
    return known or any(
        code in str(error) for code in ("READONLY", "MASTERDOWN", "readonly replica")
    )


def explain(error: exceptions.RedisError, settings: Settings) -> Exception:
    server, cause = f"Redis at {settings.redis_address}", " ".join(str(error).split())[:200]
    if isinstance(error, exceptions.AuthenticationError):
        return UserError(f"{server} refused the login. Check SHILLWATCH_REDIS")
    if isinstance(error, exceptions.NoPermissionError) or _REFUSED_IN_SCRIPT.search(cause):
        return UserError(f"{server} refused a command ({cause}). See docs/permissions.md")
    if isinstance(error, exceptions.OutOfMemoryError):
        return RedisFull(f"{server} is full. Raise its maxmemory, or set a retention period")
    if _is_unreachable(error):
        return RedisUnavailable(
            f"Cannot reach {server} ({cause}). Check --redis or SHILLWATCH_REDIS"
        )
    code, _, detail = cause.partition(" ")
    if _is_replica(error) or code in ("MISCONF", "BUSY", "NOREPLICAS", "UNBLOCKED"):
        return RedisUnavailable(f"{server} takes no writes: {cause}")
    if "DAMAGED" in cause or "WRONGTYPE" in cause:
        return UserError(
            f"Keys of the namespace {settings.namespace} in {server} were removed or overwritten "
            "by something else. Restore a backup"
        )
    if code == "FORMAT":
        return format_error(settings, detail)
    return _refusal(code, server) or UserError(
        f"{server} refused a request: {cause}. Shillwatch needs Redis 7 or later, not a cluster"
    )


def format_error(settings: Settings, stored: str) -> UserError:
    server = f"Redis at {settings.redis_address}"
    if stored.endswith(UNDER_WAY):
        return UserError(
            f"A migration of the state in {server} is under way, or was interrupted. "
            "If none is running, run `shillwatch migrate` again"
        )
    is_earlier = stored.isdecimal() and 0 < int(stored) < FORMAT_VERSION
    cure = (
        "Run `shillwatch migrate`" if is_earlier else "Upgrade Shillwatch, or use another namespace"
    )
    return UserError(
        f"{server} holds state of format version {stored}; this Shillwatch reads version "
        f"{FORMAT_VERSION}. {cure}"
    )


def _refusal(code: str, server: str) -> Exception | None:
    """The answers of our own scripts."""
    return {
        "CONFLICT": Conflict(),
        "LEASE": LeaseLost(),
        "PAUSED": Paused(f"A backup of {server} is being finished"),
        "REPLACED": StateReplaced(f"The state in {server} was replaced, emptied or declared anew"),
        "REWOUND": StateRewound(f"The state in {server} went back in time"),
        "RESTORING": Restoring(
            f"A restore into {server} is under way, or was interrupted. "
            "If none is running, run `shillwatch restore` again"
        ),
    }.get(code)
