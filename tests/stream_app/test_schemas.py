from pathlib import Path

import pytest
from typer.testing import CliRunner

from shillwatch.stream_app.cli import app

SCHEMAS = Path(__file__).parents[2] / "docs" / "schemas"


@pytest.mark.parametrize("message", ["event", "verdict", "alert"])
def test_the_published_schema_is_current(message):
    printed = CliRunner().invoke(app, ["schema", message]).output
    assert '"$defs"' in printed
    assert printed == (SCHEMAS / f"{message}.json").read_text(), (
        f"Run: shillwatch schema {message} > docs/schemas/{message}.json"
    )
