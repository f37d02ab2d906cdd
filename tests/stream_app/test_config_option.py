"""`--config` on the commands that need no server."""

import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.models.sites import SITE, SITE_FILE

OWN = [field.key for field in SITE.declared]


@pytest.fixture
def run(tmp_path):
    def run(*arguments, status=0):
        command = [Path(sys.executable).with_name("shillwatch"), *arguments]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def scores(folder):
    return pl.read_csv(folder / "scores.csv")


def test_simulated_fields_reach_the_results_from_a_dump_and_from_a_log(run, tmp_path):
    run("simulate", "--config", SITE_FILE, "--reviews", "1500", "--dump", "--out", "dump")
    run("simulate", "--config", SITE_FILE, "--reviews", "1500", "--out", "log")
    given = pl.read_csv(tmp_path / "dump/reviews.csv").sort("review_id")
    for file in ("dump/reviews.csv", "log/events.jsonl"):
        assert "devices" in run(
            "replay", file, "--config", SITE_FILE, "--out", "out", "--save", "state"
        )
        assert scores(tmp_path / "out").sort("review_id")[OWN].equals(given[OWN])
    assert "Top devices" in (tmp_path / "out/report.html").read_text()
    assert json.loads((tmp_path / "out/metrics.json").read_text())["open_alerts"]["device_id"] > 0

    said = run("replay", "log/events.jsonl", "--resume", "state", "--out", "resumed")
    assert "the state's declarations hold: device_id (source)" in said
    assert scores(tmp_path / "resumed").equals(scores(tmp_path / "out"))


def test_a_declared_value_that_a_spreadsheet_would_run_is_inert(run, tmp_path):
    event = {
        "type": "review",
        "review_id": "r",
        "seller": "=1+1",
        "platform": "@x",
        "order_value": -2,
    }
    (tmp_path / "log.jsonl").write_text(json.dumps(event))
    (tmp_path / ".env").write_text(f"SHILLWATCH_CONFIG={SITE_FILE}\n")
    run("replay", "log.jsonl", "--out", "out")
    assert scores(tmp_path / "out")["seller", "platform", "order_value"].row(0) == (
        "'=1+1",
        "'@x",
        -2,
    )


def test_the_event_schema_has_the_sites_fields_from_a_file_saved_on_windows(run, tmp_path):
    (tmp_path / "site.toml").write_text(SITE_FILE.read_text(), "utf-8-sig", newline="\r\n")
    shapes = json.loads(run("schema", "event", "--config", "site.toml"))["$defs"]
    assert set(OWN) < shapes["Review"]["properties"].keys()
    assert shapes["Trust"]["properties"]["kind"]["enum"] == ["device_id", "ip", "seller", "user"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "Cannot read the configuration site.toml"),
        ("[links.a]".encode("utf-16"), "site.toml: it is not UTF-8"),
        (b"[links.a]\nrole = source", "site.toml: it is not valid TOML"),
    ],
)
def test_a_bad_file_is_named_before_any_server_is_asked(run, tmp_path, content, cause):
    if content:
        (tmp_path / "site.toml").write_bytes(content)
    (line,) = run("serve", "--config", "site.toml", status=1).splitlines()
    assert cause in line
