"""Which values of a label column mean fake. Where that is unclear, the user is asked."""

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.cells import NO, YES, by_distinct, folded
from shillwatch.replay.reading.column_names import GENUINE_HEADERS, plain_name
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, quoted

_FAKE_WORDS = "fake spam deceptive fraud fraudulent filtered flagged reported shill"
_FAKE = {*_FAKE_WORDS.split(), "虚假", "假", "虚假评论", "刷单", "水军", "垃圾"}
_OTHER_WORDS = "genuine real truthful authentic legit legitimate honest ham ok normal recommended"
_NOT_FAKE = {
    *_OTHER_WORDS.split(),
    *(
        "unlabelled",
        "unlabeled",
        "unknown",
        "?",
        "真实",
        "真",
        "正常",
        "真实评论",
        "未标注",
        "未知",
    ),
    *(no + word for word in _FAKE for no in ("not ", "not_", "non-", "non", "un", "非")),
}


def read_labels(cells: pl.Series, header: str, options: ReadOptions, account: Account) -> pl.Series:
    """Whether each review is marked fake. The others are unlabelled, not genuine."""

    def convert(distinct: pl.Series) -> pl.Series:
        values = _plain(distinct)
        present = set(values.drop_nulls())
        if options.fake_value is None:
            fake = _fake_values(present, header)
        else:
            fake = _asked_values(present, options.fake_value, header)
        meaning = " or ".join(map(quoted, sorted(fake))) or "no value"
        account.note(f"{meaning} in {quoted(header)} means fake; other reviews are unlabelled")
        return values.is_in(list(fake))

    return by_distinct(cells, convert).fill_null(False)


def _plain(values: pl.Series) -> pl.Series:
    return folded(values).str.replace(r"^\+?(-?\d+)(?:[.,]0+)?$", "$1").str.replace("−", "-")


def _fake_values(present: set[str], header: str) -> set[str]:
    yes, no = (NO, YES) if plain_name(header) in GENUINE_HEADERS.split() else (YES, NO)
    # Beside "fake", "true" is as likely to mean a true review; "t" and "f" may be those words.
    mixed = present & _FAKE and present & {"true", "t"}
    if mixed or not present <= yes | no | _FAKE | _NOT_FAKE:
        raise UserError(
            f"{_listing(present, header)}. Say which means fake with --fake-value, "
            "or ignore the column with --column label=none"
        )
    return present & (yes | _FAKE)


def _asked_values(present: set[str], asked: str, header: str) -> set[str]:
    fake = present & set(_plain(pl.Series([asked, *asked.split(",")])))
    if not fake and len(present) > 1:
        raise UserError(f"{_listing(present, header)}, but never --fake-value {quoted(asked)}")
    return fake


def _listing(present: set[str], header: str) -> str:
    shown = ", ".join(quoted(value, 20) for value in sorted(present)[:8])
    return f"the label column {quoted(header)} holds {shown}{' and more' * (len(present) > 8)}"
