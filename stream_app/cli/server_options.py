"""The options of every command that talks to a server. Pass them to `load_settings`."""

from pathlib import Path
from typing import Annotated

import typer

KafkaOption = Annotated[
    str | None,
    typer.Option(
        "--kafka",
        metavar="HOST:PORT",
        help="Kafka brokers, comma-separated. Default: SHILLWATCH_KAFKA, or 127.0.0.1:9092.",
    ),
]
RedisOption = Annotated[
    str | None,
    typer.Option(
        "--redis",
        metavar="URL",
        help="Redis server. Default: SHILLWATCH_REDIS, or redis://127.0.0.1:6379/0.",
    ),
]
DataOption = Annotated[
    Path | None,
    typer.Option(
        "--data",
        metavar="DIR",
        help="Use this folder, and no Kafka or Redis. Default: SHILLWATCH_DATA.",
    ),
]
NamespaceOption = Annotated[
    str | None,
    typer.Option(
        "--namespace",
        metavar="NAME",
        help="Prefix of topics, groups and keys. Default: SHILLWATCH_NAMESPACE, or shillwatch.",
    ),
]
