"""The `shillwatch` command. Command modules import their libraries only when they run."""

import gc
import io
import os
import sys

import typer

from shillwatch.models.errors import UserError
from shillwatch.stream_app.cli.alerts import alerts
from shillwatch.stream_app.cli.dead_letters import dead_letters
from shillwatch.stream_app.cli.erase import erase
from shillwatch.stream_app.cli.evaluate import evaluate
from shillwatch.stream_app.cli.migrate import migrate
from shillwatch.stream_app.cli.model import model
from shillwatch.stream_app.cli.replay import replay
from shillwatch.stream_app.cli.schema import schema
from shillwatch.stream_app.cli.send import send
from shillwatch.stream_app.cli.serve import serve
from shillwatch.stream_app.cli.simulate import simulate
from shillwatch.stream_app.cli.snapshots import backup, restore
from shillwatch.stream_app.cli.status import status
from shillwatch.stream_app.cli.token import token
from shillwatch.stream_app.cli.worker import worker

app = typer.Typer(
    help="Find the fake reviews that a site's own filter misses.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,  # its tracebacks show variables, which may hold passwords
)
app.command()(replay)
app.command()(simulate)
app.command()(evaluate)
app.command()(worker)
app.command()(send)
app.command()(alerts)
app.command()(serve)
app.add_typer(token, name="token")
app.command()(status)
app.command()(backup)
app.command()(restore)
app.command()(migrate)
app.command()(erase)
app.add_typer(model, name="model")
app.command()(schema)
app.add_typer(dead_letters, name="dead-letters")


def main() -> None:
    # The matrices here are narrow: more threads would only spin, and starve other workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # batches make many short-lived objects, and next to no cycles
    if isinstance(sys.stdout, io.TextIOWrapper):  # a console may lack the characters of a header
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except UserError as error:
        sys.exit(f"shillwatch: {error}")
