"""Reading the file that declares a site's own fields."""

from pathlib import Path

from shillwatch.models.errors import UserError
from shillwatch.models.schema.config import parse_config
from shillwatch.models.schema.fields import Field

MAX_CONFIG_BYTES = 1_000_000


def read_config(path: Path) -> tuple[Field, ...]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise UserError(f"it is larger than {MAX_CONFIG_BYTES:,} bytes")
        return parse_config(data.decode("utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read the configuration {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: it is not UTF-8 text. Save it as UTF-8") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
