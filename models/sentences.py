"""Numbers in sentences."""

import re
from datetime import UTC, datetime
from functools import lru_cache

_SPANS = ((365 * 86_400, "year"), (86_400, "day"), (3_600, "hour"), (60, "minute"))


def plural(noun: str) -> str:
    """
    >>> plural("day"), plural("near-copy"), plural("address"), plural("IP")
    ('days', 'near-copies', 'addresses', 'IPs')
    """
    if re.search("[^aeiou]y$", noun):
        return noun[:-1] + "ies"
    return noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")


def counted(count: float, noun: str) -> str:
    """
    >>> counted(1, "review"), counted(1200, "near-copy"), counted(4.5, "star")
    ('1 review', '1,200 near-copies', '4.5 stars')
    """
    return f"{_number(count)} {noun if count == 1 else plural(noun)}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else f"{value:,.1f}"


def _before_or_after(seconds: float) -> str:
    span = abs(seconds)
    size, unit = next((each for each in _SPANS if span >= 2 * each[0]), (1, "second"))
    return f"{counted(round(span / size), unit)} {'after' if seconds < 0 else 'before'}"


class _Value(float):
    def __format__(self, spec: str) -> str:
        if spec.startswith((".", ",")):
            return format(float(self), spec)
        if "/" in spec:
            return spec.split("/")[self != 1]
        if spec == "before or after":
            return _before_or_after(self)
        return counted(float(self), spec) if spec else _number(float(self))


@lru_cache(maxsize=50_000)
def filled(sentence: str, *values: float) -> str:
    """A format may be a noun to count, the words for one and for any other number, or a span.

    >>> filled("{0} of {1:other review} {0:was/were} reported", 4, 1200)
    '4 of 1,200 other reviews were reported'
    >>> filled("It lies {0:before or after} it", 9000)
    'It lies 2 hours before it'
    """
    return sentence.format(*map(_Value, values))


def minute(seconds: float) -> str:
    """
    >>> minute(90_000)
    '1970-01-02 01:00'
    """
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M")
