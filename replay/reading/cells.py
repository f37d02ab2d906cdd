"""What holds for the cells of any column."""

from collections.abc import Callable

import polars as pl

# How databases, data frames and people write that there is no value.
NO_VALUE = ["", "null", "none", "nan", "nat", "na", "n/a", "#n/a", "<na>", "\\n", "nil", "无"]
YES = {"1", "+", "y", "yes", "true", "t", "是"}
NO = {"0", "-", "n", "no", "false", "f", "否"}


def only(cells: pl.Series, wanted: pl.Series) -> pl.Series:
    """The wanted cells, and null in place of the others."""
    return cells.set(~wanted.fill_null(True), None)


def trimmed(cells: pl.DataFrame) -> pl.DataFrame:
    """Cells without surrounding space, and null where nothing else is left."""
    bare = cells.select(pl.all().str.strip_chars())
    return bare.with_columns(column.replace("", None) for column in bare if (column == "").any())


def folded(cells: pl.Series) -> pl.Series:
    """Cells in lower case and ordinary forms, and null where they spell out "no value".

    >>> folded(pl.Series(["４．５", "N/A"])).to_list()
    ['4.5', None]
    """
    plain = cells.str.normalize("NFKC").str.to_lowercase().str.strip_chars()
    return only(plain, ~plain.is_in(NO_VALUE))


def by_distinct(cells: pl.Series, convert: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Convert each different value once. Ratings, labels and dates have few."""
    distinct = cells.drop_nulls().unique()
    places = cells.replace_strict(distinct, pl.int_range(len(distinct), eager=True), default=None)
    return convert(distinct).gather(places.cast(pl.Int64)).alias(cells.name)
