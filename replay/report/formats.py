"""Numbers and times as people read them. An undefined figure is a dash."""

from datetime import UTC, datetime, timedelta
from typing import Any

from shillwatch.models.schema.fields import Field

MISSING = "–"


def decimal(value: float | None, places: int = 2) -> str:
    return MISSING if value is None else f"{value:.{places}f}"


def amount(value: float) -> str:
    """
    >>> [amount(value) for value in (0, 0.004, 2.34, 70, 1234.5)]
    ['0', '<0.1', '2.3', '70', '1,234']
    """
    if 0 < value < 0.1:
        return "<0.1"
    return f"{value:.1f}".removesuffix(".0") if value < 100 else f"{value:,.0f}"


def percent(share: float | None) -> str:
    """Rounding never turns a few into none, nor most into all.

    >>> [percent(share) for share in (0, 0.0001, 0.034, 0.5, 0.999, 1, None)]
    ['0%', '<0.1%', '3.4%', '50%', '>99%', '100%', '–']
    """
    if share is None:
        return MISSING
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.99 < share < 1:
        return ">99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def date(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).date().isoformat()


def field_value(field: Field, value: Any) -> str:
    """A value of a declared field, as a frame of events holds it."""
    if field.kind == "time":
        return f"{datetime(1970, 1, 1) + timedelta(seconds=value):%Y-%m-%d %H:%M}"
    return plain_value(value)


def plain_value(value: bool | float | str) -> str:
    """
    >>> plain_value(False), plain_value(1200.0), plain_value("web")
    ('false', '1,200', 'web')
    """
    if isinstance(value, bool):
        return str(value).lower()
    return value if isinstance(value, str) else f"{value:,.15g}"


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def short_id(id_: str) -> str:
    return shortened(id_, 60)
