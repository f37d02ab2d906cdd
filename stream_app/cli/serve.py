"""`shillwatch serve`"""

import os
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from shillwatch.stream_app.cli.config_option import ConfigOption, declared_fields
from shillwatch.stream_app.cli.server_options import (
    DataOption,
    KafkaOption,
    NamespaceOption,
    RedisOption,
)


def serve(
    host: Annotated[
        str, Option(help="The address to listen on. Beyond loopback it needs a token.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(help="0 takes any free port.", min=0, max=65_535)] = 8000,
    snapshot: Annotated[
        Path | None,
        Option(help="Show a saved replay or a backup, read-only, with no servers.", metavar="FILE"),
    ] = None,
    webhook: Annotated[
        str | None,
        Option(
            metavar="URL",
            help="With --data: post each alert, signed with SHILLWATCH_WEBHOOK_SECRET.",
        ),
    ] = None,
    config: ConfigOption = None,
    data: DataOption = None,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Run the HTTP API and the moderators' console. With --data, learn and sweep too."""
    # Batches here are small: handing them to other threads would cost more than it saves.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    from shillwatch.stream_app.settings import load_settings
    from shillwatch.stream_app.web import server

    settings = load_settings(data=data, kafka=kafka, redis=redis, namespace=namespace)
    server.serve(
        settings,
        declared_fields(config),
        host,
        port,
        snapshot,
        webhook,
        lambda line: typer.echo(line, err=True),
    )
