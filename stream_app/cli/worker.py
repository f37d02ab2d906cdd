"""`shillwatch worker`"""

import os
from typing import Annotated

import typer

from shillwatch.stream_app.cli.config_option import ConfigOption, declared_fields
from shillwatch.stream_app.cli.server_options import KafkaOption, NamespaceOption, RedisOption


def worker(
    config: ConfigOption = None,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
    metrics_host: Annotated[
        str, typer.Option(metavar="HOST", help="Where to serve /healthz and /metrics.")
    ] = "127.0.0.1",
    metrics_port: Annotated[
        int | None,
        typer.Option(
            metavar="PORT", min=0, max=65535, help="Default: 9464, or any free port if it is taken."
        ),
    ] = None,
    skip_lost_events: Annotated[
        bool,
        typer.Option(
            "--skip-lost-events",
            help="Start although Kafka no longer has events that the state in Redis lacks.",
        ),
    ] = False,
) -> None:
    """Score the events topic, learn and sweep. Start more for more throughput."""
    # Batches are too small to gain from a pool of threads, and waking it delays each of them.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(kafka=kafka, redis=redis, namespace=namespace)
    declared = declared_fields(config)
    from shillwatch.stream_app.worker.run import run_worker

    run_worker(settings, declared, metrics_host, metrics_port, skip_lost=skip_lost_events)
