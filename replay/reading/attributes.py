"""A column of one of the site's booleans or numbers."""

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.models.schema.events import LARGEST_NUMBER
from shillwatch.replay.reading.cells import NO, YES, folded, only
from shillwatch.replay.reading.result import Account, quoted

# As spreadsheets in other languages save a truth value, and as people type one.
_TRUE = "wahr vrai verdadero verdadeiro vero waar истина 真 ja oui sí si sim да はい x ✓ ✔ 1.0 1,0"
_FALSE = "falsch faux falso onwaar ложь 假 nein nee non não нет いいえ ✗ ✘ 0.0 0,0"
# A lone dash is how people write "no value", so it is not taken for "no".
_BOOLEANS = dict.fromkeys([*YES, *_TRUE.split()], True)
_BOOLEANS |= dict.fromkeys([*NO - {"-"}, *_FALSE.split()], False)
_UNIT = r"[\p{Sc}%]"
# A number with a decimal point or comma, whose thousands may be grouped by the other mark.
_WITH_POINT = r"^[-+]?(\d*|[1-9]\d{0,2}(,\d{2,3})*,\d{3})(\.\d*)?(e[-+]?\d+)?$"
_WITH_COMMA = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?(e[-+]?\d+)?$"


def read_booleans(cells: pl.Series) -> pl.Series:
    return folded(cells).replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)


def read_numbers(cells: pl.Series, key: str, account: Account) -> pl.Series:
    """The decimal mark is settled for the whole column: a comma only if some cell needs it.

    >>> read_numbers(pl.Series(["1.200", "4,5", "x"]), "price", Account("")).to_list()
    [1200.0, 4.5, None]
    """
    text = folded(cells).str.replace_all(r"[\s'’]", "").str.replace("−", "-")
    if len(units := text.str.extract(_UNIT, 0).drop_nulls().unique().sort()) > 1:
        raise UserError(
            f"`{key}` has both {quoted(units[0])} and {quoted(units[1])}. "
            "Write all its numbers in one unit"
        )
    text = text.str.replace(_UNIT, "")
    point, comma = text.str.contains(_WITH_POINT), text.str.contains(_WITH_COMMA)
    only_point, only_comma = text.filter(point & ~comma), text.filter(comma & ~point)
    if len(only_point) and len(only_comma):
        raise UserError(
            f"`{key}` has both {quoted(only_point.min())} and {quoted(only_comma.min())}. "
            "Write all its numbers with one decimal mark"
        )
    valid, grouping = (comma, r"\.") if len(only_comma) else (point, ",")
    plain = text.str.replace_all(grouping, "").str.replace(",", ".")
    unclear = point & comma & text.str.contains("[.,]")
    if unclear.any() and not len(only_point) + len(only_comma):
        example = text.filter(unclear).sort()[0]
        account.note(
            f"`{key}` has numbers such as {quoted(example)}, read as {example.replace(',', '')}; "
            "if that is wrong, save them without thousands marks and with a decimal point"
        )
    numbers = plain.cast(pl.Float64, strict=False)
    return only(numbers, valid & (numbers.abs() <= LARGEST_NUMBER))
