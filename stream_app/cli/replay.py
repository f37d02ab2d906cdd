"""`shillwatch replay`"""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from shillwatch.stream_app.cli.input_options import with_input_options
from shillwatch.stream_app.cli.progress import progress_bar

if TYPE_CHECKING:
    from shillwatch.replay.reading import ReadOptions


@with_input_options
def replay(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Dumps or event logs; - is standard input.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")],
    options: "ReadOptions",
    no_sweep: Annotated[bool, Option("--no-sweep", help="Score on arrival only.")] = False,
    truth: Annotated[
        Path | None, Option(metavar="FILE", help="Grade against a truth.csv, as `simulate` writes.")
    ] = None,
    save: Annotated[
        Path | None,
        Option(metavar="SNAPSHOT", help="Save the state for --resume, restore or serve."),
    ] = None,
    resume: Annotated[
        Path | None, Option(metavar="SNAPSHOT", help="Continue from a saved state.")
    ] = None,
    alert_threshold: Annotated[
        float, Option(min=0.01, max=1, metavar="CHANCE", help="Alert from this score on.")
    ] = 0.5,
    alert_budget: Annotated[
        float,
        Option(min=0, metavar="N", help="Also alert on about the N best-scored reviews a day."),
    ] = 0,
    force: Annotated[
        bool, Option("--force", help="Replace other files of the same names.")
    ] = False,
) -> None:
    """Score a dump or an event log in time order, with no servers."""
    from shillwatch.models.sweep.run import AlertPolicy
    from shillwatch.replay.job import ReplayJob

    policy = AlertPolicy(alert_threshold, alert_budget)
    job = ReplayJob(files, out, options, policy, not no_sweep, truth, resume, save, force)
    job.run(typer.echo, partial(progress_bar, "Scoring"))
