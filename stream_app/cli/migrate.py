"""`shillwatch migrate`"""

import typer

from shillwatch.stream_app.cli.server_options import NamespaceOption, RedisOption


def migrate(redis: RedisOption = None, namespace: NamespaceOption = None) -> None:
    """Bring a live state of an earlier format up to date. If interrupted, run it again."""
    from shillwatch.models.state.rows import FORMAT_VERSION
    from shillwatch.stream_app.redis.connection import Connection
    from shillwatch.stream_app.redis.migration import migrate_state
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(redis=redis, namespace=namespace)
    connection = Connection(settings)
    connection.refuse_eviction()
    if before := migrate_state(connection):
        typer.echo(
            f"Migrated the namespace {settings.namespace} from format {before} to {FORMAT_VERSION}."
        )
    else:
        typer.echo(f"The namespace {settings.namespace} needs no migration.")
