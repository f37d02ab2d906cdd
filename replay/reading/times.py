"""A column of times, in Unix seconds."""

import polars as pl

from shillwatch.models.schema.events import EARLIEST_TIME, LATEST_TIME
from shillwatch.replay.reading.cells import by_distinct, folded, only
from shillwatch.replay.reading.dates import names_no_day, read_dates
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account

_DAY = 86_400
_EARLIEST_UNIX = 4e8  # 1982; smaller numbers are more likely counts, or dates such as 202503020905
_COMPACT = r"^(\d{8})[t ]?(\d\d)(\d\d)(\d\d)?(z|[-+]\d+)?$"
# As in "23.5.2024 klo 19.05".
_DOTTED_CLOCK = r"(\d.{4,}\d[,.\p{L} ]{0,7} \d\d?)\.(\d\d)(?:\.(\d\d))?$"
_SPREADSHEET_EPOCH = 25_569  # 1970-01-01, in a spreadsheet's count of days
# Forms that polars reads in one pass. The fixed ones come first, because they are quickest.
_MACHINE_FORMS = ["%Y-%m-%d"] + [
    f"%Y-%m-%d{gap}%H:%M:%S{ending}"
    for ending in ("", "Z", ".%3fZ", "%.f", "%.fZ", "%.f%:z")
    for gap in "T "
]
# Hours from UTC. Unknown names and those that several zones share, such as CST, need --time-zone.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3}
_ZONES |= {"hkt": 8, "sgt": 8, "jst": 9, "kst": 9, "aest": 10, "aedt": 11}
_ZONES |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_OTHER_ZONE = r"[\p{L}--\p{Han}]{1,5}$|\p{L}\.\p{L}\.$"  # or another language's "p.m."
_CLOCK = (
    r"(?<half>上午|下午|凌晨|早上|晚上|午前|午後|오전|오후)?\s*"
    r"(?<hour>\d\d?)[:时点時h](?<minute>\d\d)"
    r"(?:[:分](?<second>\d\d(?:[.,]\d+)?)秒?|分)?"
    r"\s*(?:(?<meridiem>[ap])\.? ?m\b\.?|uhr|h(?:r?s)?\b)?"
    rf"\s*(?<zone>(?:{'|'.join(_ZONES)}|cst|ist|bst)\b|{_OTHER_ZONE})?"
    r"\s*(?:(?<sign>[-+])(?<hours>[01]?\d):?(?<minutes>[0-5]\d)?\b)?(?:\s*(?:\(.*\)|\[.*\]|utc))?"
)


def read_times(
    cells: pl.Series, options: ReadOptions, account: Account, earliest: float = EARLIEST_TIME
) -> pl.Series:
    """Unix seconds, or null where the cell is no time between `earliest` and 2200.

    >>> cells = pl.Series(["Jan 2, 1970 1:00 AM +01:00", "1700000000000", "soon"])
    >>> read_times(cells, ReadOptions(), Account("")).to_list()
    [86400.0, 1700000000.0, None]
    """
    seconds = _machine_times(cells, options)
    if seconds.null_count() > cells.null_count():
        rest = (seconds.is_null() & cells.is_not_null()).arg_true()
        written = by_distinct(
            cells.gather(rest), lambda each: _written_times(each, options, account)
        )
        seconds = seconds.scatter(rest, written)
    return only(seconds, seconds.is_between(earliest, LATEST_TIME, "left"))


def is_dayless(cells: pl.Series) -> pl.Series:
    """Which of the cells that are no times say one without its day, such as "May 2024"."""
    dates = folded(cells).str.replace(_CLOCK, " ").str.strip_chars()
    return by_distinct(dates, names_no_day).fill_null(False)


def _machine_times(cells: pl.Series, options: ReadOptions) -> pl.Series:
    first = cells.head(100).drop_nulls().head(1)
    for form in _MACHINE_FORMS if first.str.contains(r"^\d{4}-").any() else []:
        if first.str.to_datetime(form, strict=False).count():
            moments = cells.str.to_datetime(form, time_unit="ms", strict=False, cache=False)
            seconds = moments.dt.epoch("ms") / 1000
            return seconds if form[-1] in "Zz" else _from_local(seconds, options)
    return _numeric_times(cells, options)


def _numeric_times(cells: pl.Series, options: ReadOptions) -> pl.Series:
    """Unix time in any unit, or a spreadsheet's days. The plausible ranges do not overlap."""
    number = pl.col("number")
    numbers = cells.cast(pl.Float64, strict=False).to_frame("number")
    unix = pl.coalesce(
        pl.when((number / unit).is_between(_EARLIEST_UNIX, LATEST_TIME)).then(number / unit)
        for unit in (1, 1e3, 1e6, 1e9)
    )
    days = pl.when(number.is_between(30_000, 80_000)).then((number - _SPREADSHEET_EPOCH) * _DAY)
    seconds, local = numbers.select(unix=unix, days=days.round()).get_columns()
    # 1.74E+09 is what a spreadsheet leaves of a Unix time.
    rounded = cells.str.contains(r"^\d(?:\.\d{0,7})?[eE]").fill_null(False)
    return seconds.fill_null(_from_local(local, options)).set(rounded, None)


def _written_times(cells: pl.Series, options: ReadOptions, account: Account) -> pl.Series:
    text = folded(cells)
    if not text.str.contains(":", literal=True).all():
        text = text.str.replace(_COMPACT, "$1 $2:$3:$4$5")
        text = text.str.replace(_DOTTED_CLOCK, "$1:$2:$3").str.strip_suffix(":")
    dates = text.str.replace(_CLOCK, " ")
    days = by_distinct(dates, lambda distinct: read_dates(distinct, options, account))
    clocks = by_distinct(text.str.extract(_CLOCK, 0), lambda found: _read_clocks(found, options))
    clock, offset = clocks.struct.unnest().get_columns()
    wall = days.cast(pl.Float64) * _DAY + clock.fill_null(0)
    seconds = (wall - offset).fill_null(_from_local(wall.fill_nan(None), options)).fill_nan(None)
    return seconds.fill_null(_numeric_times(text.str.replace(r"^(\d+),(\d+)$", "$1.$2"), options))


def _read_clocks(clocks: pl.Series, options: ReadOptions) -> pl.Series:
    """Seconds since midnight (NaN for no such time), and seconds ahead of UTC (null if unsaid)."""
    hour, minute, second, hours, minutes = (
        pl.col(name).str.replace(",", ".").cast(pl.Float64, strict=False)
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half = pl.coalesce("meridiem", "half")
    late = half.is_in(["p", "下午", "晚上", "午後", "오후"])
    hour = pl.when(half.is_null() | (hour > 12)).then(hour).otherwise(hour % 12 + 12 * late)
    named = pl.col("zone").replace_strict(_ZONES, default=None, return_dtype=pl.Float64) * 3600
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    offset = pl.coalesce(sign * (hours * 3600 + minutes.fill_null(0) * 60), named)
    zone_is_clear = pl.col("zone").is_null() | offset.is_not_null() | bool(options.time_zone)
    valid = (hour < 24) & (minute < 60) & (second.fill_null(0) < 61) & zone_is_clear
    clock = pl.when(valid).then(hour * 3600 + minute * 60 + second.fill_null(0))
    parts = clocks.str.extract_groups(_CLOCK).struct.unnest()
    return parts.select(clock=clock.otherwise(float("nan")), offset=offset).to_struct()


def _from_local(wall: pl.Series, options: ReadOptions) -> pl.Series:
    """Unix seconds from a clock on the wall. The hour that summer time skips counts as the next."""
    if not options.time_zone:
        return wall

    def in_zone(seconds: pl.Series) -> pl.Series:
        moments = (seconds * 1000).round().cast(pl.Int64).cast(pl.Datetime("ms"))
        zoned = moments.dt.replace_time_zone(
            options.time_zone, ambiguous="earliest", non_existent="null"
        )
        return zoned.dt.epoch("ms") / 1000

    return in_zone(wall).fill_null(in_zone(wall + 3600))
