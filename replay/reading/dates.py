"""Calendar dates as people write them. The order of day and month is settled for a whole column."""

import re
from collections import Counter
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.options import DATE_ORDERS, ReadOptions
from shillwatch.replay.reading.result import Account, quoted

if TYPE_CHECKING:
    from dateparser.date import DateData

_FILLER = r"(\d)(?:st|nd|rd|th|t)\b|\b(?:at|of|the)\b"
_PUNCTUATION = r"[-\s/,_'()،\p{Cf}]+"
_PARTS = {
    "day": r"(?<!\d)(?P<day>\d\d?)(?!\d)",
    "month": r"(?P<month>\d\d?)",
    "word": r"(?P<month>[^\W\d]\D{1,24}?(?: \d\d?(?=\D))??)",  # Vietnamese numbers its months
    "year": r"(?<!\d)(?P<year>\d{4})(?!\d)",
    "short_year": r"(?P<year>\d\d)",
    "gap": r"[ .年月년월]+",
}
# A date with a long year is found anywhere in its cell. Where `day` and `month` are numbers that
# come before the year, they may be the other way round.
_FORMS = [
    re.compile(form.format_map(_PARTS))
    for form in (
        "{year}{gap}{month}{gap}{day}",
        "{day}{gap}{month}{gap}{year}",
        r"^\D*{day}{gap}{month}{gap}(?P<year>\d\d?)\D*$",
        r"^(?P<year>\d\d\d\d)(?P<month>\d\d)(?P<day>\d\d)$",
        "{day}[ .]*{word}[ .]*(?:năm )?{year}",
        r"(?P<month>[^\d ]{{3,}}) ?{day}[ .]+{year}",
        r"^\D*{day}[ .]*{word}[ .]*{short_year}$",
        r"^(?:\D* )?{word}[ .]*{day}[ .]+{short_year}$",
        r"{year}[ .]*(?:\S+ )??(?P<month>[^\d ]{{3,}}) ?{day}",
    )
]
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
    found = _find_dates(written)
    months = _month_numbers([each["month"] for each in found if each])
    clear = [each and not _needs_order(each) and _date(each, months) for each in found]
    readings = {
        order: pl.Series(
            [_date(each, months, order) if each and _needs_order(each) else None for each in found],
            dtype=pl.Date,
        )
        for order in DATE_ORDERS
    }
    order = options.date_order or _settle_order(written, readings, account)
    return pl.Series([each or None for each in clear], dtype=pl.Date).fill_null(readings[order])


def names_no_day(written: pl.Series) -> pl.Series:
    """Which of the distinct texts are times without a day, such as "may 2024" or "3 days ago".

    They are judged together, because dateparser does not know every way to say it.
    """
    found = _find_dates(written)
    months = _month_numbers([each["month"] for each in found if each])
    dated = [each and (each["month"].isdecimal() or each["month"] in months) for each in found]
    undated = pl.Series([not each for each in dated], dtype=pl.Boolean)
    undated &= written.str.contains(r"\p{L}|^\d{4}$|\d[-/]\d") & (written.str.len_chars() < 60)
    undated &= ~written.str.contains(r"\de[-+]\d")
    asked = written.filter(undated).sort().gather_every(1 + int(undated.sum()) // _ASKED_CELLS)
    endings = ({" ".join(text.split()[-words:]) for words in (2, 3, 9)} for text in asked)
    known = sum(any(_parsed(text, strict=False) for text in each) for each in endings)
    return undated & (known >= asked.len() / 2)


def _find_dates(written: pl.Series) -> list[re.Match[str] | None]:
    plain = written.fill_null("").str.head(200).str.replace_all(_FILLER, "$1 ")
    plain = plain.str.replace_all(_PUNCTUATION, " ").str.strip_chars()
    return [next(filter(None, (form.search(text) for form in _FORMS)), None) for text in plain]


def _needs_order(found: re.Match[str]) -> bool:
    return found["month"].isdecimal() and found.start("day") < found.start("year")


def _date(found: re.Match[str], months: dict[str, int], order: str = "day-first") -> date | None:
    year, month, day = found.group("year", "month", "day")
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
    unknown = Counter(word for word in words if not word.isdecimal() and word not in months)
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
def _parsed(text: str, locale: str | None = None, strict: bool = True) -> "DateData | None":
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
