"""`shillwatch schema`"""

from typing import Annotated, Literal

import typer

from shillwatch.stream_app.cli.config_option import ConfigOption, declared_fields


def schema(
    message: Annotated[Literal["event", "verdict", "alert"], typer.Argument(show_default=False)],
    config: ConfigOption = None,
) -> None:
    """Print the JSON Schema of an event, a verdict or an alert."""
    from shillwatch.models.schema.fields import Schema
    from shillwatch.stream_app.schemas import schema_text

    typer.echo(schema_text(Schema(declared_fields(config) or ()), message), nl=False)
