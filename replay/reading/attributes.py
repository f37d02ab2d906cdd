"""A column of one of the site's booleans, numbers or times."""

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import EARLIEST_ATTRIBUTE_TIME, LARGEST_NUMBER
from shillwatch.models.schema.fields import Field
from shillwatch.replay.reading.cells import NO, YES, by_distinct, folded
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, quoted
from shillwatch.replay.reading.times import read_times

# As spreadsheets in other languages save a truth value, and as people type one.
_TRUE = "wahr vrai verdadero verdadeiro vero waar истина 真 ja oui sí si sim да はい x ✓ ✔ 1.0 1,0"
_FALSE = "falsch faux falso onwaar ложь 假 nein nee non não нет いいえ ✗ ✘ 0.0 0,0"
# A lone dash is how people write "no value", so it is not taken for "no".
_BOOLEANS = dict.fromkeys([*YES, *_TRUE.split()], True)
_BOOLEANS |= dict.fromkeys([*NO - {"-"}, *_FALSE.split()], False)
_UNREADABLE = {
    "boolean": "is neither true nor false (other words need the type `category`)",
    "number": "is no number",
    "time": "is no date from 1900 to 2200 in a known form and zone",
}
_UNIT = r"[\p{Sc}%]"
# A number with a decimal point or comma, whose thousands may be grouped by the other mark.
_WITH_POINT = r"^[-+]?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?(e[-+]?\d+)?$"
_WITH_COMMA = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[-+]?\d+)?$"


def read_attribute(
    field: Field, cells: pl.Series, options: ReadOptions, account: Account
) -> pl.Series:
    """Null where a cell is empty or cannot be read."""
    if field.kind == "time":
        return read_times(cells, options, account, EARLIEST_ATTRIBUTE_TIME)
    if field.kind == "number":
        return by_distinct(cells, lambda distinct: _numbers(distinct, field, account))
    return by_distinct(
        cells,
        lambda distinct: folded(distinct).replace_strict(
            _BOOLEANS, default=None, return_dtype=pl.Boolean
        ),
    )


def unreadable(field: Field) -> str:
    return _UNREADABLE[field.kind]


def _numbers(cells: pl.Series, field: Field, account: Account) -> pl.Series:
    """The decimal mark is settled for the whole column: a comma only if some cell needs it.

    >>> from shillwatch.models.schema.fields import site_field
    >>> price, account = site_field("price", "number"), Account("")
    >>> _numbers(pl.Series(["1.200", "4,5", "x"]), price, account).to_list()
    [1200.0, 4.5, None]
    >>> _numbers(pl.Series(["1,200", "4.5", "−3e2"]), price, account).to_list()
    [1200.0, 4.5, -300.0]
    """
    text = folded(cells).str.replace_all(r"[\s'’]", "").str.replace("−", "-")
    if len(units := text.str.extract(_UNIT, 0).drop_nulls().unique().sort()) > 1:
        raise UserError(
            f"`{field.key}` has both {quoted(units[0])} and {quoted(units[1])}. "
            "Write all its numbers in one unit"
        )
    text = text.str.replace(_UNIT, "")
    point, comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    only_point, only_comma = text.filter(point & ~comma), text.filter(comma & ~point)
    if len(only_point) and len(only_comma):
        raise UserError(
            f"`{field.key}` has both {quoted(only_point.sort()[0])} and "
            f"{quoted(only_comma.sort()[0])}. Write all its numbers with one decimal mark"
        )
    if len(only_comma):
        account.note(f"`{field.key}` has a decimal comma")
        plain, valid = text.str.replace_all(".", "", literal=True).str.replace(",", "."), comma
    else:
        plain, valid = text.str.replace_all(",", ""), point
    numbers = plain.cast(pl.Float64, strict=False)
    unclear = (point & comma & text.str.contains("[.,]")).fill_null(False)
    if unclear.any() and not len(only_point) + len(only_comma):
        example = text.filter(unclear).sort()[0]
        account.note(
            f"`{field.key}` has numbers such as {quoted(example)}, read as "
            f"{example.replace(',', '')}; if that is wrong, save them without thousands marks "
            "and with a decimal point"
        )
    return numbers.set(~(valid & (numbers.abs() <= LARGEST_NUMBER)).fill_null(False), None)
