"""`shillwatch dead-letters`"""

from typing import Annotated

import typer

from shillwatch.stream_app.cli.config_option import ConfigOption, declared_fields
from shillwatch.stream_app.cli.server_options import KafkaOption, NamespaceOption

dead_letters = typer.Typer(help="The messages that could not be used.", no_args_is_help=True)


@dead_letters.command("list")
def list_letters(kafka: KafkaOption = None, namespace: NamespaceOption = None) -> None:
    """Show each with its cause: a table on a terminal, JSON Lines in a pipe."""
    from shillwatch.stream_app.consumers.dead_letters import print_letters
    from shillwatch.stream_app.settings import load_settings

    print_letters(load_settings(kafka=kafka, namespace=namespace))


@dead_letters.command()
def resend(
    origins: Annotated[
        list[str] | None,
        typer.Argument(metavar="[ORIGIN]...", help="Only these, as `list` names them."),
    ] = None,
    config: ConfigOption = None,
    kafka: KafkaOption = None,
    namespace: NamespaceOption = None,
) -> None:
    """Send again those that are valid events now. Doing so twice counts nothing twice."""
    from shillwatch.models.errors import UserError
    from shillwatch.models.schema.fields import Schema
    from shillwatch.stream_app.consumers.dead_letters import resend_letters
    from shillwatch.stream_app.settings import load_settings

    settings = load_settings(kafka=kafka, namespace=namespace)
    sent, invalid = resend_letters(
        settings, Schema(declared_fields(config) or ()), set(origins or ())
    )
    typer.echo(f"Sent again to {settings.events_topic}: {sent:,}.")
    if invalid:
        raise UserError(
            f"Still not valid, and not sent: {invalid:,}. Take them from `shillwatch dead-letters "
            "list`, correct them, and pass them to `shillwatch send`"
        )
