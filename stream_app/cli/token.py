"""`shillwatch token`"""

from typing import Annotated, Literal

import typer

from shillwatch.models.sentences import minute
from shillwatch.stream_app.cli.server_options import (
    DataOption,
    KafkaOption,
    NamespaceOption,
    RedisOption,
)

token = typer.Typer(help="Access for one person or program.", no_args_is_help=True)
Name = Annotated[str, typer.Argument(metavar="NAME", help="As the audit trail will show it.")]
_ROW = "{:<9}  {:<16}  {:<16}  {}"


@token.command()
def create(
    name: Name,
    role: Annotated[
        Literal["ingest", "viewer", "moderator", "admin"],
        typer.Option(
            help="ingest posts reviews, viewer reads, moderator decides too, admin may do all."
        ),
    ],
    data: DataOption = None,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Print a new token. From the first one on, `serve` lets nobody in without a token."""
    from shillwatch.stream_app.named_tokens import create_token
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(data=data, kafka=kafka, redis=redis, namespace=namespace)
    typer.echo(create_token(settings, name, role))
    typer.echo("Only its hash is stored, so it cannot be shown again.", err=True)


@token.command("list")
def list_all(
    data: DataOption = None,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Show who has a token, and who had one."""
    from shillwatch.stream_app.named_tokens import list_tokens
    from shillwatch.stream_app.settings import load_settings

    tokens = list_tokens(load_settings(data=data, kafka=kafka, redis=redis, namespace=namespace))
    heading = _ROW.format("Role", "Created (UTC)", "Revoked (UTC)", "Name")
    typer.echo(heading if tokens else "There are no named tokens.")
    for each in tokens:
        revoked = minute(each.revoked) if each.revoked else "-"
        typer.echo(_ROW.format(each.role, minute(each.created), revoked, each.name))


@token.command()
def revoke(
    name: Name,
    data: DataOption = None,
    kafka: KafkaOption = None,
    redis: RedisOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """End a token for good, with every session that was opened with it."""
    from shillwatch.stream_app.named_tokens import revoke_token
    from shillwatch.stream_app.settings import load_settings

    revoke_token(load_settings(data=data, kafka=kafka, redis=redis, namespace=namespace), name)
    typer.echo("The token is revoked, and its sessions have ended.")
