"""The option of every command that scores, sends or shows reviews."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from shillwatch.models.schema.fields import Field

_VARIABLE = "SHILLWATCH_CONFIG"

ConfigOption = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help=f"The TOML file that declares the site's own fields. Default: {_VARIABLE}.",
    ),
]


def declared_fields(config: Path | None) -> "tuple[Field, ...] | None":
    """From the option, the variable or `.env`, like every setting. None if none names a file."""
    from shillwatch.replay.config_file import read_config

    named = config or os.environ.get(_VARIABLE) or _from_env_file()
    return read_config(Path(named)) if named else None


def _from_env_file() -> str | None:
    if not Path(".env").is_file():
        return None
    from dotenv import dotenv_values

    try:
        return dotenv_values(".env").get(_VARIABLE)
    except (OSError, UnicodeDecodeError):  # the commands that need the file's other settings say so
        return None
