"""`shillwatch evaluate`"""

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
def evaluate(
    files: Annotated[
        list[str],
        Argument(metavar="FILE...", help="A dump with labels or reports; - is standard input."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for the results.")],
    options: "ReadOptions",
    methods: Annotated[
        str | None,
        Option(
            metavar="NAME,...",
            help="Some of lr, pu-lea, spy-em, spy-svm, hcc, mhcc, cpu and shillwatch. "
            "[default: all]",
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Seeds the folds, spies and hidden fakes.")] = 0,
    force: Annotated[
        bool, Option("--force", help="Replace other files of the same names.")
    ] = False,
    # Reading options that mean nothing here: the experiments decide which labels are seen.
    reported: Annotated[float, Option(hidden=True)] = 1.0,
    label_delay: Annotated[str | None, Option(hidden=True)] = None,
) -> None:
    """Cross-validate the published methods and the sweep on a labelled dump."""
    from shillwatch.replay.evaluation.job import EvaluationJob

    job = EvaluationJob(files, out, options, methods, force)
    job.run(typer.echo, partial(progress_bar, "Evaluating"))
