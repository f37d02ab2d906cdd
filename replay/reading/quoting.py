"""Delimited text with the quoting of RFC 4180, which is the only kind that polars reads."""

import re

from shillwatch.replay.reading.layout import OPENING_BYTES, Layout


def looks_standard(text: bytes, layout: Layout) -> bool:
    """Polars stops at a stray quote, but silently misreads padded and escaped ones."""
    opening, mark = text[:OPENING_BYTES], layout.separator.encode()
    padded = opening.count(mark + b' "') > opening.count(mark + b'"')
    aligned = mark == b" " and b"  " in opening
    return not (padded or aligned or _has_escapes(text, mark))


def _has_escapes(text: bytes, mark: bytes) -> bool:
    """Databases and Spark write a quote with a backslash before it, and not twice."""
    ends = re.escape(mark) + rb"\r\n"
    escaped = b"\\" in text and re.search(rb'\\"(?:[^%s"]|"[%s])' % (ends, ends), text)
    return bool(escaped) and not re.search(rb'""(?<=[^%s\\"]"")' % ends, text)


def with_standard_quotes(text: bytes, layout: Layout) -> bytes:
    """A quote that does not enclose its cell is part of the text.

    >>> with_standard_quotes(b'1, "a, b",a 55" screen', Layout(","))
    b'1,"a, b","a 55"" screen"'
    """
    mark = layout.separator.encode()
    if _has_escapes(text, mark):
        text = re.sub(rb'\\([\\"])', lambda found: found[1].replace(b'"', b'""'), text)
    enclosed = rb'(?:[^"]++|"")*+'
    if mark == b"\t":  # a line end and a row's worth of tabs are never in one cell
        no_tab, most_tabs = rb'(?:[^"\t]++|"")*+', max(layout.width - 2, 0)
        enclosed = rb'(?:[^"\n]++|"")*+|%s(?:\t%s){0,%d}' % (no_tab, no_tab, most_tabs)
    ends = {b"end": re.escape(mark) + rb"\n", b"enclosed": enclosed}
    cell = rb"""(?x) (?P<before> [%(end)s] )
        (?: [ ]*+ (?P<quoted> "(?:%(enclosed)s)" ) [ ]*? (?![^%(end)s])
          | [ ]*+ (?P<stray> [^"%(end)s]*+ " [^%(end)s]*+ )
          | (?<=[ \n]) [ ]++ )"""
    return re.sub(cell % ends, _standard_cell, b"\n" + text)[1:]


def _standard_cell(found: re.Match[bytes]) -> bytes:
    if stray := found["stray"]:
        return found["before"] + b'"%s"' % stray.replace(b'"', b'""')
    return found["before"] + (found["quoted"] or b"")
