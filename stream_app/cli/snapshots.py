"""`shillwatch backup` and `shillwatch restore`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shillwatch.models.errors import UserError
from shillwatch.stream_app.cli.config_option import ConfigOption, declared_fields
from shillwatch.stream_app.cli.server_options import NamespaceOption, RedisOption

if TYPE_CHECKING:
    from shillwatch.models.state.memory_store import MemoryStore

SnapshotArgument = Annotated[Path, typer.Argument(metavar="SNAPSHOT", show_default=False)]


def backup(
    snapshot: SnapshotArgument, redis: RedisOption = None, namespace: NamespaceOption = None
) -> None:
    """Write the live state to one file, while the service runs."""
    from shillwatch.replay.snapshot import check_target, save_snapshot
    from shillwatch.stream_app.redis.backup import copy_state
    from shillwatch.stream_app.redis.store import open_store
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(redis=redis, namespace=namespace)
    check_target(snapshot)
    live = open_store(settings)
    if live.is_empty():  # or a mistyped namespace, or a loss, would overwrite a good backup
        raise UserError(
            f"The namespace {settings.namespace} in Redis at {settings.redis_address} is empty. "
            "Nothing was written"
        )
    copy = copy_state(live)
    save_snapshot(copy, snapshot)
    typer.echo(f"Saved {_reviews(copy):,} reviews to {snapshot}.")


def restore(
    snapshot: SnapshotArgument,
    force: Annotated[
        bool, typer.Option("--force", "--yes", help="Replace a live state without asking.")
    ] = False,
    config: ConfigOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Make a backup or a saved replay the live state. Workers then catch up from Kafka."""
    from shillwatch.models.state.declarations import settle_declarations
    from shillwatch.replay.snapshot import load_swept
    from shillwatch.stream_app.redis.connection import Connection
    from shillwatch.stream_app.redis.restore import check_room, holds_state, replace_state
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(redis=redis, namespace=namespace)
    connection = Connection(settings)
    connection.refuse_eviction()
    declared = declared_fields(config)
    source = load_swept(snapshot)
    for change in settle_declarations(source, declared):
        typer.echo(f"{change}.")
    check_room(connection, source)
    if not force and holds_state(connection):
        held = (
            f"The namespace {settings.namespace} in Redis at {settings.redis_address} has a state"
        )
        if not sys.stdin.isatty():
            raise UserError(f"{held}. Back it up, and pass --force to replace it")
        typer.confirm(f"{held}. Replace it?", abort=True)
    try:
        replace_state(connection, source)
    except UserError as error:
        raise UserError(
            f"{error}. The restore has not ended and the earlier state may be gone: run it again"
        ) from None
    typer.echo(f"Restored {_reviews(source):,} reviews into the namespace {settings.namespace}.")


def _reviews(store: "MemoryStore") -> int:
    from shillwatch.models.state.rows import State

    return int((store.tables["reviews"].all["state"] == State.POSTED).sum())
