"""Calendar dates as people write them. The order of day and month is settled for a whole column."""

import re
from collections import Counter
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Any

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.options import DATE_ORDERS, ReadOptions
from shillwatch.replay.reading.result import Account, quoted

_FILLER = r"(\d)(?:st|nd|rd|th|t|er)\b|\b(?:at|of|the)\b"
_PUNCTUATION = r"[-\s/,_'()،\p{Cf}]+"
_DAY, _YEAR = r"(?<!\d)(?P<day>\d\d?)(?!\d)", r"(?<!\d)(?P<year>\d{4})(?!\d)"
_MONTH = r"[ .年년]+(?P<month>\d\d?)[ .月월]+"
_WORDS = r"[ .]*(?P<month>[^\W\d]\D{1,24}?(?: \d\d?(?=\D))??)[ .]*"  # Vietnamese numbers its months
_WORD = r"(?P<month>[^\d ]{3,}) ?"
# A date with a long year is found anywhere in its cell. Where `day` and `month` are numbers that
# come before the year, they may be the other way round.
_FORMS = (
    re.compile(f"{_YEAR}{_MONTH}{_DAY}"),
    re.compile(f"{_DAY}{_MONTH}{_YEAR}"),
    re.compile(rf"^\D*{_DAY}{_MONTH}(?P<year>\d\d?)\D*$"),
    re.compile(r"^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)$"),
    re.compile(f"{_DAY}{_WORDS}(?:năm )?{_YEAR}"),
    re.compile(f"{_WORD}{_DAY}[ .]+{_YEAR}"),
    re.compile(rf"^\D*{_DAY}{_WORDS}(?P<year>\d\d)$"),
    re.compile(rf"^(?:\D* )?{_WORDS}{_DAY}[ .]+(?P<year>\d\d)$"),
    re.compile(rf"{_YEAR}[ .]*(?:\S+ )??{_WORD}{_DAY}"),
)
_BUDDHIST_ERA = 543  # years ahead, in Thai dates
_ASKED_WORDS = 300  # of a column; a word in no language takes dateparser long
_ASKED_CELLS = 20
_STRAY_SHARE = 0.05  # of the dates that settle the order; so few contrary ones are typing errors


def read_dates(written: pl.Series, options: ReadOptions, account: Account) -> pl.Series:
    """Dates from distinct texts in lower case, or null.

    >>> dates = pl.Series(["sunday, march 2nd, 2025", "2025年3月2日", "2/3/2025", "14. märz 2025"])
    >>> read_dates(dates, ReadOptions(date_order="day-first"), Account("")).cast(str).to_list()
    ['2025-03-02', '2025-03-02', '2025-03-02', '2025-03-14']
    """
    found, months = _find_dates(written)
    readings = {
        order: pl.Series([each and _date(each, months, order) for each in found], dtype=pl.Date)
        for order in DATE_ORDERS
    }
    return readings[options.date_order or _settle_order(written, readings, account)]


def names_no_day(written: pl.Series) -> pl.Series:
    """Which of the distinct texts are times without a day, such as "may 2024" or "3 days ago".

    They are judged together, because dateparser does not know every way to say it.
    """
    undated = pl.Series([not each for each in _find_dates(written)[0]], dtype=pl.Boolean)
    undated &= written.str.contains(r"\p{L}|^\d{4}$|\d[-/]\d") & (written.str.len_chars() < 60)
    undated &= ~written.str.contains(r"\de[-+]\d")
    asked = written.filter(undated).sort().gather_every(1 + int(undated.sum()) // _ASKED_CELLS)
    endings = ({" ".join(text.split()[-words:]) for words in (2, 3, 9)} for text in asked)
    known = sum(any(_parsed(text, strict=False) for text in each) for each in endings)
    return undated & (known >= asked.len() / 2)


def _find_dates(written: pl.Series) -> tuple[list[re.Match[str] | None], dict[str, int]]:
    """The date in each text, and the number of each month that they name."""
    plain = written.fill_null("").str.head(200).str.replace_all(_FILLER, "$1 ")
    plain = plain.str.replace_all(_PUNCTUATION, " ").str.strip_chars()
    found = [next(filter(None, (form.search(text) for form in _FORMS)), None) for text in plain]
    months = _month_numbers([each["month"] for each in found if each])
    return [each if each and each["month"] in months else None for each in found], months


def _date(found: re.Match[str], months: dict[str, int], order: str) -> date | None:
    year, month, day = found.group("year", "month", "day")
    if month.isdecimal() and found.start("day") < found.start("year"):
        if order == "month-first":
            month, day = day, month
        elif order == "year-first":
            year, day = day, year
    full_year = int(year) if len(year) > 2 else 1970 + (int(year) - 70) % 100
    full_year -= _BUDDHIST_ERA if 2500 < full_year < 2700 else 0
    with suppress(ValueError):
        return date(full_year, months.get(month) or int(month), int(day)) if len(year) > 1 else None
    return None


def _month_numbers(words: list[str]) -> dict[str, int]:
    """The month that each word names, in any language."""
    # English needs no dateparser, which takes up to a second to load its languages.
    months = {f"{date(2020, n, 1):%{form}}".lower(): n for n in range(1, 13) for form in "bB"}
    months |= {f"{word}.": number for word, number in months.items()}
    months |= {word: int(word) for word in words if word.isdecimal()}
    unknown = Counter(word for word in words if word not in months)
    asked = {word: f"15 {word} 2020" for word, _ in unknown.most_common(_ASKED_WORDS)}
    # "listopada" is November in Polish and October in Croatian, so the column's language leads.
    languages = Counter(found.locale for found in map(_parsed, asked.values()) if found)
    for language, _ in languages.most_common(1):
        for word, text in asked.items():
            found = _parsed(text, language) or _parsed(text)
            if found and (found.date_obj.year, found.date_obj.day) == (2020, 15):
                months[word] = found.date_obj.month
    return months


@lru_cache(maxsize=1024)
def _parsed(text: str, locale: str | None = None, strict: bool = True) -> Any:
    from dateparser import DateDataParser

    # Thai months differ only in the marks that normalising drops, so it comes second.
    for normalize in (False, True):
        settings = {"NORMALIZE": normalize, "STRICT_PARSING": strict}
        parser = DateDataParser(locales=locale and [locale], settings=settings)
        with suppress(ValueError, OverflowError):
            if (found := parser.get_date_data(text)).date_obj:
                return found
    return None


def _settle_order(written: pl.Series, readings: dict[str, pl.Series], account: Account) -> str:
    best, *others = sorted(readings, key=lambda order: -readings[order].count())
    for other in others:
        differ = readings[best].ne_missing(readings[other])
        ours, theirs = readings[best].filter(differ), readings[other].filter(differ)
        if not differ.any() or ours.null_count() < _STRAY_SHARE * theirs.null_count():
            continue
        # With two-digit years, the year is the end that varies less.
        surplus = ours.drop_nulls().dt.year().n_unique() - theirs.drop_nulls().dt.year().n_unique()
        if "year-first" not in (best, other) or abs(surplus) <= 2:
            raise UserError(
                f"dates such as {quoted(written.filter(differ).sort()[0].strip())} could be "
                f"{best} or {other}; say --date-order {best} or --date-order {other}"
            )
        best = best if surplus < 0 else other
    if not readings["day-first"].equals(readings["year-first"]):
        account.note(f"dates were read {best}")
    return best
