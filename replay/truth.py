"""A truth file, such as `simulate` writes. It grades a replay and never reaches the detector."""

from pathlib import Path

import polars as pl

from shillwatch.models.errors import UserError


def read_truth(path: Path) -> pl.DataFrame:
    try:
        table = pl.read_csv(path.read_bytes(), infer_schema=False)
        marks = pl.col("fake", "reported").replace_strict({"0": False, "1": True})
        return table.select("review_id", marks).unique("review_id", maintain_order=True)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}") from None
    except pl.exceptions.PolarsError:
        raise UserError(
            f"{path} must be a CSV file with the columns review_id, fake and reported (0 or 1)"
        ) from None
