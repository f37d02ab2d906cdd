"""Rows that share a review id: repeats, edits, or different reviews after all."""

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.models.sentences import counted
from shillwatch.replay.reading.dump import CONTENT
from shillwatch.replay.reading.identities import content_ids
from shillwatch.replay.reading.result import quoted

_OWNER = ("user_id", "product_id")


def all_distinct(ids: pl.Series) -> bool:
    """A quick look: it may doubt ids that are distinct, but never passes equal ones."""
    return ids.hash().n_unique() == ids.len()


def settle_repeats(rows: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    if all_distinct(rows["review_id"]):
        return rows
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
    suffixed = pl.col("review_id").str.head(480) + "~" + content_ids(rows, _OWNER)
    return rows.with_columns(review_id=pl.when(clashes).then(suffixed).otherwise("review_id"))
