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


def _iso_time(column: str) -> pl.Expr:
    return pl.from_epoch(pl.col(column).cast(pl.Int64)).dt.strftime("%Y-%m-%dT%H:%M:%SZ")


def _review_fields(simulation: Simulation) -> dict[str, pl.Expr]:
    """As they are written, by name."""
    fields = {name: pl.col(name) for name in REVIEW_FIELDS}
    fields |= {"rating": pl.col("rating").cast(pl.Int8), "time": _iso_time("time")}
    for field in simulation.declared:
        fields[field.key] = (_iso_time if field.kind == "time" else pl.col)(field.frame_column)
    return fields


def _write_log(simulation: Simulation, path: Path) -> None:
    events, fields = simulation.events, _review_fields(simulation)
    if not events["text"].count():
        del fields["text"]
    line = (
        pl.when(pl.col("type") == "review")
        .then(pl.struct("type", *_named(fields)).struct.json_encode())
        .otherwise(pl.struct("type", "review_id", "label", _iso_time("time")).struct.json_encode())
    )
    with path.open("wb") as file:
        for part in events.iter_slices(_SLICE):
            part.select(line).write_csv(file, include_header=False, quote_style="never")


def _write_dump(simulation: Simulation, path: Path) -> None:
    reviews = simulation.events.filter(pl.col("type") == "review")
    label = pl.when(simulation.truth["reported"]).then(pl.lit("fake"))
    reviews.select(*_named(_review_fields(simulation)), label=label).write_csv(path)


def _named(fields: dict[str, pl.Expr]) -> list[pl.Expr]:
    return [values.alias(name) for name, values in fields.items()]
