"""Reading the file that declares a site's own fields and rules."""

from pathlib import Path

from shillwatch.models.errors import UserError
from shillwatch.models.rules import check_rule
from shillwatch.models.schema.config import parse_config
from shillwatch.models.schema.fields import Field, Schema

MAX_CONFIG_BYTES = 1_000_000


def read_config(path: Path) -> tuple[Field, ...]:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
        if len(data) > MAX_CONFIG_BYTES:
            raise UserError(f"it is larger than {MAX_CONFIG_BYTES:,} bytes")
        schema = Schema(parse_config(data.decode("utf-8-sig")))
        for rule in schema.rules:
            check_rule(schema, rule)
        return schema.declared
    except OSError as error:
        raise UserError(f"Cannot read the configuration {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path}: it is not UTF-8 text. Save it as UTF-8") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
