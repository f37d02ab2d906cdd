"""A simulation as files: an event log or a labelled dump, and the truth beside it."""

from pathlib import Path

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.files import replacing_in
from shillwatch.replay.simulator.stream import Simulation

REVIEW_FIELDS = ("review_id", "user_id", "ip", "product_id", "rating", "time", "text")
_SLICE = 100_000  # events turned into JSON at a time


def file_names(dump: bool) -> tuple[str, str]:
    return "reviews.csv" if dump else "events.jsonl", "truth.csv"


def refuse_to_overwrite(folder: Path, dump: bool) -> None:
    for name in file_names(dump):
        if (folder / name).exists():
            raise UserError(f"{folder / name} exists. Choose another --out, or add --force")


def write_simulation(simulation: Simulation, folder: Path, dump: bool) -> None:
    """Write both files aside first, so that an interrupted run leaves neither half written."""
    stream_name, truth_name = file_names(dump)
    with replacing_in(folder, (stream_name, truth_name)) as scratch:
        (_write_dump if dump else _write_log)(simulation, scratch / stream_name)
        simulation.truth.cast({pl.Boolean: pl.Int8}).write_csv(scratch / truth_name)


def _as_written(events: pl.DataFrame) -> pl.DataFrame:
    moment = pl.from_epoch(pl.col("time").cast(pl.Int64))
    return events.with_columns(
        pl.col("rating").cast(pl.Int8), time=moment.dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    )


def _write_log(simulation: Simulation, path: Path) -> None:
    events = simulation.events
    fields = [name for name in REVIEW_FIELDS if events[name].is_not_null().any()]
    line = (
        pl.when(pl.col("type") == "review")
        .then(pl.struct("type", *fields).struct.json_encode())
        .otherwise(pl.struct("type", "review_id", "label", "time").struct.json_encode())
    )
    with path.open("wb") as file:
        for part in events.iter_slices(_SLICE):
            lines = _as_written(part).select(line)
            lines.write_csv(file, include_header=False, quote_style="never")


def _write_dump(simulation: Simulation, path: Path) -> None:
    reviews = _as_written(simulation.events.filter(pl.col("type") == "review"))
    label = pl.when(simulation.truth["reported"]).then(pl.lit("fake"))
    reviews.select(*REVIEW_FIELDS, label=label).write_csv(path)
