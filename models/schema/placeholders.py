"""What exports write where they have no id. Reviews with these must not share a node."""

_PLACEHOLDERS = {
    "", "-", "--", "?", "n/a", "na", "nan", "null", "nil", "none", "undefined", "unknown",
    "anonymous", "[deleted]", "\\n", "匿名", "匿名用户", "未知",
}  # fmt: skip
# People have these names, and no program spells its missing values so.
PERSONAL_NAMES = ("Na", "Nan", "Nil")


def is_placeholder(id_: str) -> bool:
    """
    >>> is_placeholder("NaN"), is_placeholder("Nan")
    (True, False)
    """
    return id_.lower() in _PLACEHOLDERS and id_ not in PERSONAL_NAMES
