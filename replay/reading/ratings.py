"""Ratings as people write them, on the scale from 1 to 5."""

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.cells import NO, YES, by_distinct, folded
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account

_USUAL_TOPS = (5, 10, 20, 50, 100)
_WITHIN_SCALE = 0.75  # a few wild values are mistakes, and no sign of a longer scale
_NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
# A number and perhaps the top of its scale, among a few words.
_WRITTEN = (
    r"^(?:{word}\s*){{0,2}}(?<value>{number})\s*"
    r"(?:(?:/|(?:{word}\s*){{1,3}})\s*(?<top>{number}))?\s*(?:{word}\s*){{0,2}}$"
)
_ANY_WORD = r"[\p{L}\p{M}★⭐:_]+"
_USUAL_WORD = r"(?:rated|out|of|stars?|points?|颗?星级?|分|★|⭐)"
_TOP_FIRST = rf"(\d+)\D*(?:のうち|中|중|만점에)\s*({_NUMBER})"
_WORDS = {
    word: str(stars)
    for words in ("one two three four five", "一 二 三 四 五", "很差 较差 还行 推荐 力荐")
    for stars, word in enumerate(words.split(), 1)
} | {"两": "2", "差评": "1", "中评": "3", "好评": "5"}
_WORDS |= dict.fromkeys([*YES - {"1"}, "recommended", "thumbs up", "👍"], "5/5")
_WORDS |= dict.fromkeys([*NO - {"0", "-"}, "not recommended", "thumbs down", "👎"], "1/5")


def read_ratings(cells: pl.Series, options: ReadOptions, account: Account) -> pl.Series:
    """Stars from 1 to 5; 0 where none were given; null where the cell is empty or unreadable.

    >>> cells = pl.Series(["4,5", "8/10", "★★★☆☆", "0", "great"])
    >>> read_ratings(cells, ReadOptions(), Account("")).to_list()
    [4.5, 4.0, 3.0, 0.0, None]
    """
    ratings, value = written_ratings(cells), pl.col("value")
    top = pl.col("top").fill_null(_usual_top(ratings, account) if not options.rating_scale else 5)
    stars: pl.Expr
    stars = pl.when(value.is_between(0, top, "right")).then((value * 5 / top).clip(lower_bound=1))
    if options.rating_scale:
        worst, best = options.rating_scale
        share = (value - worst) / (best - worst)
        rescaled = pl.when(share.is_between(0, 1)).then(1 + 4 * share)
        stars = pl.when(pl.col("top").is_null()).then(rescaled).otherwise(stars)
        account.note(f"ratings from {worst:g} to {best:g} were rescaled to run from 1 to 5")
    return ratings.select(pl.coalesce(stars, pl.when(value == 0).then(0.0))).to_series()


def written_ratings(cells: pl.Series) -> pl.DataFrame:
    """The `value` of each cell, and the `top` of its scale if the cell says it."""
    # Among plain numbers, "waited 2 hours" is a slipped cell and no rating in another language.
    worded = cells.drop_nulls().head(1_000).str.contains(r"\p{L}")
    word = _ANY_WORD if worded.sum() > worded.len() / 2 else _USUAL_WORD
    return by_distinct(cells, lambda each: _value_and_top(folded(each), word)).struct.unnest()


def _value_and_top(cells: pl.Series, word: str) -> pl.Series:
    cell, words = pl.first(), _WORDS | _opposites(set(cells.drop_nulls()))
    spelt = cell.str.replace(r"^(?:rated )?(\D+?) ?(?:stars?|颗?星级?|分)$", "$1")
    in_digits = (
        pl.when(cell.str.contains(r"^[★⭐*☆\x{fe0f} ]+$"))
        .then(cell.str.count_matches("[★⭐*]").cast(pl.String))
        .otherwise(spelt.replace_strict(words, default=cell))
        .str.replace(r"(\d),(\d\d?\b)", "$1.$2")
        .str.replace("%", "/100")
        .str.replace(_TOP_FIRST, "$2/$1")
    )
    parts = in_digits.str.extract_groups(_WRITTEN.format(word=word, number=_NUMBER))
    return cells.to_frame().select(parts.struct.unnest()).cast(pl.Float64, strict=False).to_struct()


def _opposites(values: set[str]) -> dict[str, str]:
    """A word and the same word denied are thumbs up and down, in any language.

    >>> _opposites({"nicht empfohlen", "empfohlen"})
    {'empfohlen': '5/5', 'nicht empfohlen': '1/5'}
    """
    if len(values) != 2 or any(map(str.isdigit, "".join(values))):
        return {}
    word, denied = sorted(values, key=len)
    return {word: "5/5", denied: "1/5"} if word in denied and word[0].isalpha() else {}


def _usual_top(ratings: pl.DataFrame, account: Account) -> int:
    bare = ratings["value"].filter(ratings["top"].is_null()).drop_nulls()
    for down in (0, -1):
        if set(bare.unique()) == {down, 1}:
            raise UserError(
                f"the ratings are {down} and 1, which could be thumbs down and up "
                f"(--rating-scale={down}..1) or stars (--rating-scale 1..5)"
            )
    values = bare.filter(bare > 0)
    tops = (1, *_USUAL_TOPS) if (values < 1).any() and (values <= 1).all() else _USUAL_TOPS
    top = next((top for top in tops if (values <= top).sum() >= _WITHIN_SCALE * values.len()), 5)
    if top != 5:
        account.note(
            f"ratings were taken as out of {top} and rescaled to 5; --rating-scale names another"
        )
    return top
