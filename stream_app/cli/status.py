"""`shillwatch status`"""

from typing import TYPE_CHECKING, Annotated

import typer

from shillwatch.stream_app.cli.server_options import (
    DataOption,
    KafkaOption,
    NamespaceOption,
    RedisOption,
)

if TYPE_CHECKING:
    from shillwatch.stream_app.live.status import Status

# The lines that have another name there, or are left out.
_IN_A_FOLDER: dict[str, str | None] = {
    "Namespace": "Folder",
    "Lag": None,
    "Workers": None,
    "Dead letters": "Rejected rows",
    "Redis memory": "On disk",
}


def status(
    as_json: Annotated[bool, typer.Option("--json", help="One JSON object.")] = False,
    data: DataOption = None,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Show lag, workers, model, last sweep, dead letters and memory."""
    import msgspec

    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(data=data, kafka=kafka, redis=redis, namespace=namespace)
    if settings.data:
        from shillwatch.stream_app.folder.commands import folder_status
        from shillwatch.stream_app.folder.store import FolderStore

        found = folder_status(FolderStore(settings.data))
    else:
        from shillwatch.stream_app.redis.status import read_status

        found = read_status(settings)
    if as_json:
        typer.echo(msgspec.json.encode(found))
    else:
        names = _IN_A_FOLDER if settings.data else {}
        lines = ((names.get(name, name), value) for name, value in _lines(found))
        typer.echo("\n".join(f"{name:<14}{value}" for name, value in lines if name is not None))


def _lines(found: "Status") -> list[tuple[str, str]]:
    model = f"version {found.model_version}" if found.model_version else "nothing learned yet"
    sweep = "none yet"
    if found.sweep_age_seconds is not None:
        sweep = f"{found.sweep_age_seconds:,.0f} s ago, took {found.sweep_seconds:,.1f} s"
    limit = f" of {found.memory_limit_bytes / 1e6:,.0f} MB" if found.memory_limit_bytes else ""
    memory = f"{found.memory_bytes / 1e6:,.0f} MB{limit}" if found.memory_bytes else "unknown"
    fields = ", ".join(f"{name} ({kind})" for name, kind in found.declared.items())
    workers = [
        f"{worker.host}, pid {worker.pid}, metrics on port {worker.metrics_port}, "
        + (f"waiting: {worker.problem}" if worker.problem else f"partitions {worker.partitions}")
        + (f". Its configuration disagrees: {worker.disagreement}" if worker.disagreement else "")
        for worker in found.workers
    ]
    return [
        ("Namespace", found.namespace),
        ("Reviews", f"{found.reviews:,}, of which {found.reported:,} reported"),
        ("Own fields", fields or "none declared"),
        ("Lag", f"{found.lag:,} events; {found.unpublished_commits:,} batches to publish"),
        ("Workers", str(len(workers)) if workers else "none. Start one with `shillwatch worker`"),
        *(("", worker) for worker in workers),
        ("Model", model + (", frozen" if found.model_frozen else "")),
        *(("Blind spot", line) for line in found.blind_spots),
        *(("Caution", line) for line in found.cautions),
        ("Last sweep", sweep),
        ("Dead letters", f"{found.dead_letters:,}"),
        ("Redis memory", memory),
    ]
