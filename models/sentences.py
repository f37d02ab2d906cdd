"""Numbers in sentences."""

from functools import lru_cache


def counted(count: float, noun: str) -> str:
    """
    >>> counted(1, "review"), counted(1200, "near-copy"), counted(4.5, "star")
    ('1 review', '1,200 near-copies', '4.5 stars')
    """
    plural = noun[:-1] + "ies" if noun.endswith("copy") else noun + "s"
    return f"{_number(count)} {noun if count == 1 else plural}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) else f"{value:,.1f}"


class _Count(float):
    def __format__(self, spec: str) -> str:
        if spec.startswith("."):
            return format(float(self), spec)
        if spec == "was":
            return "was" if self == 1 else "were"
        return counted(float(self), spec) if spec else _number(float(self))


@lru_cache(maxsize=50_000)
def filled(sentence: str, *values: float) -> str:
    """
    >>> filled("{0} of {1:other review} {0:was} reported", 4, 1200)
    '4 of 1,200 other reviews were reported'
    """
    return sentence.format(*map(_Count, values))
