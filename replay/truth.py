"""The truth, as `simulate` writes it. It grades a replay and never reaches the detector."""

from pathlib import Path

import polars as pl

from shillwatch.models.errors import UserError

_COLUMNS = "the columns review_id, fake and reported (0 or 1)"
_MARKS = {"0": False, "1": True, "false": False, "true": True}


def read_truth(source: Path | pl.DataFrame) -> pl.DataFrame:
    try:
        if isinstance(source, Path):
            table = pl.read_csv(source.read_bytes(), infer_schema=False)
        else:
            table = source.select(pl.col("review_id", "fake", "reported").cast(pl.String))
        marks = pl.col("fake", "reported").replace_strict(_MARKS)
        return table.select("review_id", marks).unique("review_id", maintain_order=True)
    except OSError as error:
        raise UserError(f"Cannot read {source}: {error.strerror}") from None
    except pl.exceptions.PolarsError:
        what = (
            f"{source} must be a CSV file with" if isinstance(source, Path) else "The truth needs"
        )
        raise UserError(f"{what} {_COLUMNS}") from None
