"""`shillwatch simulate`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from shillwatch.stream_app.cli.config_option import ConfigOption, declared_fields


def simulate(
    out: Annotated[Path, Option(help="The folder to write to.", metavar="DIR")],
    reviews: Annotated[int, Option(help="How many reviews.")] = 10_000,
    seed: Annotated[int, Option(help="The same seed gives the same files.")] = 0,
    fake_share: Annotated[float, Option(help="The share of reviews that are fake.")] = 0.12,
    reported: Annotated[float, Option(help="The share of fakes that get reported.")] = 0.3,
    filter_: Annotated[
        str,
        Option(
            "--filter",
            help="What gets reported: random, campaigns, kind, products, praise or newcomers.",
        ),
    ] = "random",
    crowds: Annotated[
        bool, Option("--crowds", help="Add honest crowds that resemble campaigns.")
    ] = False,
    max_delay_days: Annotated[float, Option(help="The longest wait for a report.")] = 7,
    days: Annotated[int, Option(help="How many days the stream covers.")] = 180,
    text: Annotated[str, Option(help="english, chinese or none.")] = "english",
    config: ConfigOption = None,
    dump: Annotated[
        bool, Option("--dump", help="Write reviews.csv, with a label column, for events.jsonl.")
    ] = False,
    force: Annotated[bool, Option("--force", help="Replace files of the same names.")] = False,
) -> None:
    """Invent review traffic with known fakes: events.jsonl and truth.csv."""
    from shillwatch.replay import simulator
    from shillwatch.replay.simulator.files import file_names, refuse_to_overwrite, write_simulation

    options = simulator.SimulationOptions(
        reviews=reviews,
        seed=seed,
        reported=reported,
        filter=filter_,
        crowds=crowds,
        fake_share=fake_share,
        text=text,
        days=days,
        max_delay_days=max_delay_days,
        declared=declared_fields(config) or (),
    )
    if not force:
        refuse_to_overwrite(out, dump)
    simulation = simulator.simulate(options)
    write_simulation(simulation, out, dump)
    truth = simulation.truth
    typer.echo(
        f"Simulated reviews: {reviews:,}. Fake: {truth['fake'].sum():,}. "
        f"Reported: {truth['reported'].sum():,}. "
        f"Campaigns: {truth['campaign'].drop_nulls().n_unique():,}."
    )
    typer.echo("Wrote " + " and ".join(str(out / name) for name in file_names(dump)))
