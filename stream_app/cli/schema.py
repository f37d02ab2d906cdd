"""`shillwatch schema`"""

from typing import Annotated, Literal

import typer


def schema(
    message: Annotated[Literal["event", "verdict", "alert"], typer.Argument(show_default=False)],
) -> None:
    """Print the JSON Schema of an event, a verdict or an alert."""
    from shillwatch.stream_app.schemas import schema_text

    typer.echo(schema_text(message), nl=False)
