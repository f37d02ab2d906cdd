"""The `shillwatch` command. Command modules import their libraries only when they run."""

import gc
import os
import sys

import typer

from models.errors import UserError
from stream_app.cli.alerts import alerts
from stream_app.cli.dead_letters import dead_letters
from stream_app.cli.erase import erase
from stream_app.cli.evaluate import evaluate
from stream_app.cli.model import model
from stream_app.cli.replay import replay
from stream_app.cli.schema import schema
from stream_app.cli.send import send
from stream_app.cli.serve import serve
from stream_app.cli.simulate import simulate
from stream_app.cli.snapshots import backup, restore
from stream_app.cli.status import status
from stream_app.cli.worker import worker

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
app.command()(status)
app.command()(backup)
app.command()(restore)
app.command()(erase)
app.add_typer(model, name="model")
app.command()(schema)
app.add_typer(dead_letters, name="dead-letters")


def main() -> None:
    # The matrices here are narrow: more threads would only spin, and starve other workers.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(50_000)  # batches make many short-lived objects, and next to no cycles
    try:
        app()
    except UserError as error:
        sys.exit(f"shillwatch: {error}")
