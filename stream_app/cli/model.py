"""`shillwatch model`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from shillwatch.models.errors import UserError
from shillwatch.models.sentences import minute
from shillwatch.stream_app.cli.server_options import DataOption, NamespaceOption, RedisOption

if TYPE_CHECKING:
    from shillwatch.models.learning.model import Registry

model = typer.Typer(help="The versions of the live model.", no_args_is_help=True)
_ROW = "{:>7}  {:<16}  {:>9}  {:>9}  {:>12}  {}"


@model.command("list")
def list_versions(
    data: DataOption = None, redis: RedisOption = None, namespace: NamespaceOption = None
) -> None:
    """Show the versions that are kept."""
    registry = _registry(data, redis, namespace)
    catalogue = registry.catalogue()
    if not catalogue.versions:
        typer.echo("Nothing has been learned yet." + (" Learning is frozen." * catalogue.frozen))
        return
    typer.echo(_ROW.format("Version", "Event time (UTC)", "Reviews", "Reports", "Report rate", ""))
    for found in filter(None, map(registry.load, catalogue.versions)):
        fitted = minute(found.time)
        rate = f"{found.arrival.report_rate:.0%}" if found.arrival.calibrated else "uncalibrated"
        state = "current, frozen" if catalogue.frozen else "current"
        counts = f"{found.reviews:,}", f"{found.reports:,}"
        mark = state if found.version == catalogue.current else ""
        typer.echo(_ROW.format(found.version, fitted, *counts, rate, mark).rstrip())


@model.command()
def rollback(
    version: Annotated[
        int | None, typer.Argument(help="Default: the one before the current.", show_default=False)
    ] = None,
    data: DataOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Go back to an earlier version, and freeze it so that learning does not replace it."""
    registry = _registry(data, redis, namespace)
    if version is None:
        catalogue = registry.catalogue()
        version = max((kept for kept in catalogue.versions if kept < catalogue.current), default=0)
        if not version:
            raise UserError("No earlier model version is kept")
    _say_frozen(registry.pin(version).current)


@model.command()
def freeze(
    data: DataOption = None, redis: RedisOption = None, namespace: NamespaceOption = None
) -> None:
    """Stop learning. Scoring and sweeps go on with the current version."""
    _say_frozen(_registry(data, redis, namespace).pin().current)


@model.command()
def unfreeze(
    data: DataOption = None, redis: RedisOption = None, namespace: NamespaceOption = None
) -> None:
    """Learn again."""
    current = _registry(data, redis, namespace).pin(frozen=False).current
    typer.echo(f"Learning goes on from version {current}.")


def _say_frozen(version: int) -> None:
    typer.echo(f"Version {version} is current, and frozen until `shillwatch model unfreeze`.")


def _registry(data: Path | None, redis: str | None, namespace: str | None) -> "Registry":
    from shillwatch.models.learning.model import Registry
    from shillwatch.stream_app.settings import load_settings
    from shillwatch.stream_app.stores import open_state

    return Registry(open_state(load_settings(data=data, redis=redis, namespace=namespace)))
