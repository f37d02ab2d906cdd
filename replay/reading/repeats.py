"""Rows that share a review id: repeats, edits, or different reviews after all."""

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.models.sentences import counted
from shillwatch.replay.reading.identities import CONTENT, content_ids
from shillwatch.replay.reading.result import quoted

_OWNER = ("user_id", "product_id")
_QUARTER_HOUR = 900  # a date without a time of day is a whole number of these, in any zone
_LONG_TEXT = 200  # characters; different people write the same shorter text on a product


def all_distinct(ids: pl.Series) -> bool:
    """A quick look: it may doubt ids that are distinct, but never passes equal ones."""
    return ids.hash().n_unique() == ids.len()


def settle_repeats(rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    if all_distinct(rows["review_id"]):
        return rows.drop("row_hash")
    rows = _number_lookalikes(rows, notes).drop("row_hash")
    shared = rows["review_id"].is_duplicated()
    distinct = (
        rows.filter(shared)
        .group_by(pl.exclude("label_time", "fake"), maintain_order=True)
        .agg(pl.col("label_time").min(), pl.col("fake").max())
        .select(rows.columns)
    )
    if repeats := int(shared.sum()) - distinct.height:
        notes.append(f"{counted(repeats, 'exact repeat')} of another row counted once")
    rows = pl.concat([rows.filter(~shared), _separate_owners(distinct, notes)])
    if edits := rows.height - rows["review_id"].n_unique():
        if edits > rows.height / 2:
            raise UserError(
                "most rows share their `review_id` with another, so it is no review's id; "
                "name another column, or derive ids with --column review_id=none"
            )
        notes.append(f"{counted(edits, 'row')} with an earlier row's id counted as edits")
    return rows


def _number_lookalikes(rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Rows with one derived id are one review only if they are equal, and not by chance."""
    time, text = pl.col("time"), pl.col("text")
    no_chance = pl.any_horizontal(
        pl.col("user_id").is_not_null(),
        text.is_not_null() & (time % _QUARTER_HOUR != 0),
        pl.col("product_id").is_not_null() & (text.str.len_chars() > _LONG_TEXT),
    )
    place = pl.col("place")
    alike = rows.with_row_index("place").filter(
        pl.col("review_id").is_duplicated(), pl.col("row_hash").is_not_null()
    )
    first = pl.when(no_chance).then(place.min().over(rows.columns)).otherwise(place)
    numbered = alike.with_columns(number=first).with_columns(
        pl.col("number").rank("dense").over("review_id")
    )
    later = numbered.filter(pl.col("number") > 1).select(
        place, review_id=pl.format("{}~{}", "review_id", "number")
    )
    if later.height:
        kept = counted(later["review_id"].n_unique(), "row")
        notes.append(f"{kept} like an earlier one may be other people's reviews, and were kept")
    return rows.with_columns(rows["review_id"].clone().scatter(later["place"], later["review_id"]))


def _separate_owners(rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """An edit changes neither author nor product, so such rows are reviews of their own."""
    rows = rows.sort("time", *CONTENT, maintain_order=True)
    foreign = pl.any_horizontal(pl.col(_OWNER) != pl.col(_OWNER).first().over("review_id"))
    clashes = rows.select(foreign.fill_null(False)).to_series()
    if not clashes.any():
        return rows
    notes.append(
        f"{counted(int(clashes.sum()), 'row')} reused the id of another user's or product's "
        f"review, such as {quoted(rows['review_id'].filter(clashes)[0])}, and got a suffix"
    )
    suffixed = pl.col("review_id").str.head(480) + "~" + content_ids(rows.select(_OWNER))
    return rows.with_columns(review_id=pl.when(clashes).then(suffixed).otherwise("review_id"))
