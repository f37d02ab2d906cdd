"""Ids: kept exact, derived where a dump has none, and dropped where they would link strangers."""

import polars as pl
import xxhash

from shillwatch.models.sentences import counted
from shillwatch.replay.reading.cells import NO_VALUE, only
from shillwatch.replay.reading.result import Account, quoted

CONTENT = ("user_id", "ip", "product_id", "rating", "time", "text")
_ROUNDED = r"^\d(?:[.,]\d+)?[eE]\+\d+$"  # what a spreadsheet leaves of a long number
_MASKED = r"\*\*|^[^*]\*[^*]?$|＊"
_SHARED_NAME = (
    r"^(?:Anonymous|Amazon Customer|Kindle Customer|A Google [Uu]ser"
    r"|\[deleted\]|匿名(?:用户|买家)?)$"
)
_WHOLE_DECIMAL = r"^\d+[.,]0+$"  # how a data frame writes ids in a column with gaps
_NO_ID = [spell(word) for word in NO_VALUE for spell in (str.lower, str.upper, str.title)] + ["NaN"]
_LINK_NOTHING = {
    "user_id": f"{_ROUNDED}|{_MASKED}|{_SHARED_NAME}",
    "ip": rf"{_ROUNDED}|\*|\.[xX]{{1,3}}$",
    "product_id": _ROUNDED,
    "review_id": _ROUNDED,
}
_DECLARED_LINKS_NOTHING = f"{_ROUNDED}|{_MASKED}"
ID_FIELDS = tuple(_LINK_NOTHING)


def read_ids(cells: pl.Series, field: str, account: Account) -> pl.Series:
    """Ids as text, and null for those that different people or things share.

    >>> read_ids(pl.Series(["007", "12.0", "a***1", "1.2E+17"]), "user_id", Account("")).to_list()
    ['007', '12', None, None]
    """
    if field == "review_id":
        cells = only(cells, ~cells.is_in(_NO_ID))
    links_nothing = _LINK_NOTHING.get(field, _DECLARED_LINKS_NOTHING)
    if not cells.str.contains(f"{links_nothing}|{_WHOLE_DECIMAL}").any():
        return cells
    shared = cells.str.contains(links_nothing).fill_null(False)
    if shared.any():
        example = cells.filter(shared)[0]
        kind = "rounded" if pl.Series([example]).str.contains(_ROUNDED)[0] else "masked"
        account.note(
            f"`{field}` is {kind} in {counted(int(shared.sum()), 'row')}, as in {quoted(example)}. "
            "Equal ones need not be the same, so they link nothing"
        )
    return cells.set(shared, None).str.replace(r"^(\d+)[.,]0+$", "$1")


def content_ids(rows: pl.DataFrame) -> pl.Series:
    """An id from the content of each row, the same in every run and every version."""
    content = pl.concat_str(pl.all().cast(pl.String).fill_null(""), separator="\x1f")
    contents = rows.select(content.cast(pl.Binary)).to_series()
    return pl.Series(list(map(xxhash.xxh3_64_hexdigest, contents)), dtype=pl.String)


def draws(review_ids: pl.Series, purpose: str, seed: int) -> pl.Series:
    """A number from 0 up to 1 for each review, which no other row of the dump affects."""
    keys = (f"{purpose} {seed} " + review_ids).cast(pl.Binary).to_list()
    return pl.Series(list(map(xxhash.xxh3_64_intdigest, keys)), dtype=pl.UInt64) // 2**11 / 2**53
