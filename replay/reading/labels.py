"""Which values of a label column mean fake. Where that is unclear, the user is asked."""

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.cells import NO, YES, by_distinct, folded
from shillwatch.replay.reading.column_names import GENUINE_HEADERS, plain_name
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, listed, quoted

_FAKE_WORDS = (
    "fake spam deceptive fraud fraudulent filtered flagged reported shill "
    "虚假 假 虚假评论 刷单 水军 垃圾"
)
_OTHER_WORDS = (
    "genuine real truthful authentic legit legitimate honest ham ok normal recommended "
    "unlabelled unlabeled unknown ? 真实 真 正常 真实评论 未标注 未知"
)
_FAKE = set(_FAKE_WORDS.split())
_DENIED = {no + word for word in _FAKE for no in ("not ", "not_", "non-", "non", "un", "非")}
_KNOWN = {*YES, *NO, *_FAKE, *_DENIED, *_OTHER_WORDS.split()}


def read_labels(cells: pl.Series, header: str, options: ReadOptions, account: Account) -> pl.Series:
    """Whether each review is marked fake. The others are unlabelled, not genuine."""
    values = by_distinct(cells, _plain)
    fake = _fake_values(set(values.drop_nulls().unique()), header, options.fake_value)
    meaning = " or ".join(map(quoted, sorted(fake))) or "no value"
    account.note(f"{meaning} in {quoted(header)} means fake; other reviews are unlabelled")
    return values.is_in(list(fake)).fill_null(False)


def _plain(values: pl.Series) -> pl.Series:
    return folded(values).str.replace(r"^\+?(-?\d+)(?:[.,]0+)?$", "$1").str.replace("−", "-")


def _fake_values(present: set[str], header: str, asked: str | None) -> set[str]:
    holds = f"the label column {quoted(header)} holds {listed(sorted(present))}"
    if asked is not None:
        fake = present & set(_plain(pl.Series([asked, *asked.split(",")])))
        if not fake and len(present) > 1:
            raise UserError(f"{holds}, but never --fake-value {quoted(asked)}")
        return fake
    # Beside "fake", "true" is as likely to mean a true review; "t" and "f" may be those words.
    if (present & _FAKE and present & {"true", "t"}) or not present <= _KNOWN:
        raise UserError(
            f"{holds}. Say which means fake with --fake-value, "
            "or ignore the column with --column label=none"
        )
    return present & (_FAKE | (NO if plain_name(header) in GENUINE_HEADERS.split() else YES))
