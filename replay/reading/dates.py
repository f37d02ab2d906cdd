"""Calendar dates as people write them. The order of day and month is settled for a whole column."""

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, quoted

_WEEKDAY = r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b|(?:星期|周)."
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]*)"
_FILLER = r"\b(?:at|of|on|the|t)\b|^reviewed(?: in .* on)?"
_CLEAR_FORMS = {
    r"^\d{4} \d\d? \d\d?$": "%Y %m %d",
    r"^\d{8}$": "%Y%m%d",
    r"^\d{4} [a-z]{3} \d\d?$": "%Y %b %d",
    r"^\d\d? [a-z]{3} \d{4}$": "%d %b %Y",
    r"^[a-z]{3} \d\d? \d{4}$": "%b %d %Y",
    r"^\d\d? [a-z]{3} \d\d$": "%d %b %y",
    r"^[a-z]{3} \d\d? \d\d$": "%b %d %y",
}
_LONG_YEAR, _SHORT_YEAR = r"^\d\d? \d\d? \d{4}$", r"^\d\d? \d\d? \d\d$"
_ORDERED_FORMS = {
    "day-first": {_LONG_YEAR: "%d %m %Y", _SHORT_YEAR: "%d %m %y"},
    "month-first": {_LONG_YEAR: "%m %d %Y", _SHORT_YEAR: "%m %d %y"},
    "year-first": {r"^\d\d \d\d? \d\d?$": "%y %m %d"},
}
_STRAY_SHARE = 0.05  # of the dates that settle the order; so few contrary ones are typing errors


def read_dates(written: pl.Series, options: ReadOptions, account: Account) -> pl.Series:
    """Dates from distinct texts in lower case, or null.

    >>> dates = pl.Series(["sunday, march 2nd, 2025", "2025年3月2日", "2/3/2025", "14/3/2025"])
    >>> read_dates(dates, ReadOptions(), Account("")).cast(str).to_list()
    ['2025-03-02', '2025-03-02', '2025-03-02', '2025-03-14']
    """
    words = (
        written.str.replace_all(_WEEKDAY, " ")
        .str.replace(r"(\d)(?:st|nd|rd|th|t)\b", "$1")
        .str.replace(_MONTH, " $1 ")
        .str.replace_all(_FILLER, " ")
        .str.replace_all(r"[-\s/.,_'()年月日号]+", " ")
        .str.strip_chars()
    )
    readings = {order: _parse(words, forms) for order, forms in _ORDERED_FORMS.items()}
    order = options.date_order or _settle_order(written, readings, account)
    return _parse(words, _CLEAR_FORMS).fill_null(readings[order])


def _parse(words: pl.Series, forms: dict[str, str]) -> pl.Series:
    word = pl.col("words")
    attempts = [
        pl.when(word.str.contains(shape)).then(word).str.to_date(form, strict=False)
        for shape, form in forms.items()
    ]
    return words.to_frame("words").select(pl.coalesce(attempts)).to_series()


def _settle_order(written: pl.Series, readings: dict[str, pl.Series], account: Account) -> str:
    best, *others = sorted(readings, key=lambda order: (-readings[order].count(), order))
    if not readings[best].count():
        return best
    for other in others:
        ours, theirs = readings[best], readings[other]
        if ours.equals(theirs) or _rules_out(ours, theirs):
            continue
        # With two-digit years, the year is the end that varies less.
        if "year-first" in (best, other) and abs(_years(ours) - _years(theirs)) > 2:
            best = best if _years(ours) < _years(theirs) else other
            continue
        example = written.filter(ours.ne_missing(theirs)).sort()[0].strip()
        raise UserError(
            f"dates such as {quoted(example)} could be {best} or {other}; "
            f"say --date-order {best} or --date-order {other}"
        )
    account.note(f"dates were read {best}")
    return best


def _rules_out(ours: pl.Series, theirs: pl.Series) -> bool:
    only_ours = ours.filter(theirs.is_null()).count()
    only_theirs = theirs.filter(ours.is_null()).count()
    return only_theirs < _STRAY_SHARE * only_ours


def _years(dates: pl.Series) -> int:
    return dates.drop_nulls().dt.year().n_unique()
