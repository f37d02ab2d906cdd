"""`shillwatch backup` and `shillwatch restore`"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from shillwatch.models.errors import UserError
from shillwatch.stream_app.cli.config_option import ConfigOption, declared_fields
from shillwatch.stream_app.cli.server_options import KafkaOption, NamespaceOption, RedisOption


def backup(
    snapshot: Annotated[Path, typer.Argument(metavar="SNAPSHOT", show_default=False)],
    force: Annotated[
        bool, typer.Option("--force", help="Replace a file that holds more than the live state.")
    ] = False,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Write the live state to one file, while the service runs."""
    from shillwatch.replay.snapshot import check_target, save_snapshot
    from shillwatch.stream_app.recovery import snapshots
    from shillwatch.stream_app.redis.backup import copy_state
    from shillwatch.stream_app.redis.store import open_store
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(kafka=kafka, redis=redis, namespace=namespace)
    check_target(snapshot)
    live = open_store(settings)
    if live.is_empty():
        raise UserError(
            f"The namespace {settings.namespace} in Redis at {settings.redis_address} is empty. "
            "Nothing was written"
        )
    copy = copy_state(live)
    with _if_kafka_answers("The backup holds the erasures that Redis knows of"):
        snapshots.apply_journal(settings, copy)
    if snapshot.exists() and not force:
        snapshots.refuse_to_lose(snapshot, copy)
    save_snapshot(copy, snapshot)
    typer.echo(f"Saved {snapshots.posted_reviews(copy):,} reviews to {snapshot}.")


def restore(
    snapshot: Annotated[
        Path, typer.Argument(metavar="SNAPSHOT", help="- is standard input.", show_default=False)
    ],
    force: Annotated[
        bool, typer.Option("--force", "--yes", help="Replace a live state without asking.")
    ] = False,
    config: ConfigOption = None,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Make a backup or a saved replay the live state. Workers then catch up from Kafka."""
    from shillwatch.models.learning.model import Registry
    from shillwatch.models.state.declarations import settle_declarations
    from shillwatch.replay.snapshot import STANDARD_INPUT, load_snapshot
    from shillwatch.stream_app.recovery import snapshots
    from shillwatch.stream_app.redis.connection import Connection
    from shillwatch.stream_app.redis.restore import holds_state, replace_state
    from shillwatch.stream_app.redis.room import check_room
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(kafka=kafka, redis=redis, namespace=namespace)
    connection = Connection(settings)
    connection.refuse_eviction()
    declared = declared_fields(config)
    source = load_snapshot(snapshot).store
    name = "a piped snapshot" if snapshot == STANDARD_INPUT else snapshot.name
    snapshots.make_live(source, name)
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
    has_journal = False
    with _if_kafka_answers("The first worker or `serve` applies later erasures before all else"):
        snapshots.apply_journal(settings, source)
        has_journal = True
    try:
        replace_state(connection, source)
    except UserError as error:
        raise UserError(
            f"{error}. The restore has not ended and the earlier state may be gone: run it again"
        ) from None
    if has_journal:
        with _if_kafka_answers("The first worker or `serve` records the restore"):
            snapshots.announce_restore(settings, source, name)
    reviews = snapshots.posted_reviews(source)
    typer.echo(f"Restored {reviews:,} reviews into the namespace {settings.namespace}.")
    threshold = Registry(source).current().alert_threshold
    if threshold != settings.alert_threshold and not source.positions():
        typer.echo(
            f"Its alerts were raised from a score of {threshold:.2g}. The workers' sweeps will go "
            "by SHILLWATCH_ALERT_THRESHOLD and SHILLWATCH_ALERT_DAILY_BUDGET."
        )


@contextmanager
def _if_kafka_answers(otherwise: str) -> Iterator[None]:
    """Both commands must work when only Redis does."""
    try:
        yield
    except UserError as error:
        typer.echo(f"The journal was left out. {error}. {otherwise}.", err=True)
