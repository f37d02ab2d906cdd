"""`shillwatch backup` and `shillwatch restore`"""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shillwatch.models.errors import UserError
from shillwatch.stream_app.cli.config_option import ConfigOption, declared_fields
from shillwatch.stream_app.cli.server_options import (
    DataOption,
    KafkaOption,
    NamespaceOption,
    RedisOption,
)

if TYPE_CHECKING:
    from shillwatch.models.state.memory_store import MemoryStore
    from shillwatch.models.state.store import Store
    from shillwatch.stream_app.settings import Settings


def backup(
    snapshot: Annotated[Path, typer.Argument(metavar="SNAPSHOT", show_default=False)],
    force: Annotated[
        bool, typer.Option("--force", help="Replace a file that holds more than the live state.")
    ] = False,
    data: DataOption = None,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Write the live state to one file, while the service runs."""
    from shillwatch.replay.snapshot import check_target, save_snapshot
    from shillwatch.stream_app.recovery import snapshots
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(data=data, kafka=kafka, redis=redis, namespace=namespace)
    check_target(snapshot)
    with _at_one_moment(settings) as state:
        if snapshot.exists() and not force:
            snapshots.refuse_to_lose(snapshot, state)
        save_snapshot(state, snapshot, is_live=True)
        typer.echo(f"Saved {snapshots.posted_reviews(state):,} reviews to {snapshot}.")


@contextmanager
def _at_one_moment(settings: "Settings") -> Iterator["Store"]:
    from shillwatch.stream_app.folder.store import FolderStore
    from shillwatch.stream_app.recovery.snapshots import apply_journal
    from shillwatch.stream_app.redis import open_store
    from shillwatch.stream_app.redis.backup import copy_state

    live = FolderStore(settings.data) if settings.data else open_store(settings)
    if live.is_empty():
        raise UserError(f"Nothing was written: {_place(settings)} is empty")
    if not isinstance(live, FolderStore):
        copy = copy_state(live)
        with _if_kafka_answers("The backup holds the erasures that Redis knows of"):
            apply_journal(settings, copy)
        yield copy
    else:
        with live.database.reading():
            live.follow()
            yield live


def _place(settings: "Settings") -> str:
    return settings.state_name + ("" if settings.data else f" in Redis at {settings.redis_address}")


def restore(
    snapshot: Annotated[
        Path, typer.Argument(metavar="SNAPSHOT", help="- is standard input.", show_default=False)
    ],
    force: Annotated[
        bool, typer.Option("--force", "--yes", help="Replace a live state without asking.")
    ] = False,
    config: ConfigOption = None,
    data: DataOption = None,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Make a backup or a saved replay the live state. Workers then catch up from Kafka."""
    from shillwatch.models.learning.model import Registry
    from shillwatch.models.state.declarations import settle_declarations
    from shillwatch.replay.snapshot import STANDARD_INPUT, load_snapshot
    from shillwatch.stream_app.recovery import snapshots
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(data=data, kafka=kafka, redis=redis, namespace=namespace)
    declared = declared_fields(config)
    source = load_snapshot(snapshot).store
    name = "a piped snapshot" if snapshot == STANDARD_INPUT else snapshot.name
    snapshots.make_live(source, name)
    for change in settle_declarations(source, declared):
        typer.echo(f"{change}.")
    if settings.data:
        from shillwatch.stream_app.folder.commands import restore_folder
        from shillwatch.stream_app.folder.store import FolderStore

        with closing(FolderStore(settings.data, create=True)) as store:
            if not force and not store.is_empty():
                _ask_to_replace(settings)
            restore_folder(store, source)
    else:
        _restore_into_redis(settings, source, name, force=force)
    typer.echo(f"Restored {snapshots.posted_reviews(source):,} reviews into {settings.state_name}.")
    threshold = Registry(source).current().alert_threshold
    if threshold != settings.alert_threshold and not source.positions():
        typer.echo(
            f"Its alerts were raised from a score of {threshold:.2g}. Live sweeps will go "
            "by SHILLWATCH_ALERT_THRESHOLD and SHILLWATCH_ALERT_DAILY_BUDGET."
        )


def _restore_into_redis(
    settings: "Settings", source: "MemoryStore", name: str, *, force: bool
) -> None:
    from shillwatch.stream_app.recovery.snapshots import announce_restore, apply_journal
    from shillwatch.stream_app.redis.connection import Connection
    from shillwatch.stream_app.redis.restore import holds_state, replace_state
    from shillwatch.stream_app.redis.room import check_room

    connection, has_journal = Connection(settings), False
    connection.refuse_eviction()
    check_room(connection, source)
    if not force and holds_state(connection):
        _ask_to_replace(settings)
    with _if_kafka_answers("The first worker or `serve` applies later erasures before all else"):
        apply_journal(settings, source)
        has_journal = True
    try:
        replace_state(connection, source)
    except UserError as error:
        raise UserError(
            f"{error}. The restore has not ended and the earlier state may be gone: run it again"
        ) from None
    if has_journal:
        with _if_kafka_answers("The first worker or `serve` records the restore"):
            announce_restore(settings, source, name)


def _ask_to_replace(settings: "Settings") -> None:
    held = f"There is a state in {_place(settings)}"
    if not sys.stdin.isatty():
        raise UserError(f"{held}. Back it up, and pass --force to replace it")
    typer.confirm(f"{held}. Replace it?", abort=True)


@contextmanager
def _if_kafka_answers(otherwise: str) -> Iterator[None]:
    """Both commands must work when only Redis does."""
    try:
        yield
    except UserError as error:
        typer.echo(f"The journal was left out. {error}. {otherwise}.", err=True)
