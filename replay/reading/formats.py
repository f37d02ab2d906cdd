"""Telling formats apart. Content decides, because names mislead and standard input has none."""

import io
import re

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.delimited import read_delimited
from shillwatch.replay.reading.event_log import PROBED_LINES, are_events, read_event_log
from shillwatch.replay.reading.excel import WORKBOOK_MAGIC, read_workbook
from shillwatch.replay.reading.json_records import (
    as_written,
    document_records,
    line_records,
    read_records,
)
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.parquet import PARQUET_MAGIC, frame_table, read_parquet
from shillwatch.replay.reading.result import Account
from shillwatch.replay.reading.source import Source, as_utf8, unpacked
from shillwatch.replay.reading.table import Table

# bzip2, xz, Zstandard, 7-Zip, RAR and a second gzip, which could pass for text in a code page.
_OTHER_PACKINGS = (b"BZh91AY", b"\xfd7zXZ", b"(\xb5/\xfd", b"7z\xbc\xaf", b"Rar!\x1a", b"\x1f\x8b")
_MARKUP = re.compile(rb"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE)
# An object or an array, perhaps after one line that is damaged or is a remark.
_JSON = re.compile(rb"""\s*+(?:\{\s*["}']|\[\s*[\[\]{"]|.*+\n\[?\s*\{\s*")""")


def read_frame(frame: pl.DataFrame, options: ReadOptions, account: Account) -> Table | pl.DataFrame:
    """The same as `read_file` gives. A frame of events is validated like any log."""
    if "type" in frame and are_events(_json_lines(frame.head(PROBED_LINES))):
        return read_event_log(_json_lines(frame), options.schema, account)
    return frame_table(frame)


def _json_lines(frame: pl.DataFrame) -> io.BytesIO:
    """A column that an event's type does not use holds null, which stands for its default."""
    defaults = {"source": "filter", "audit": False}
    filled = (pl.col(name).fill_null(value) for name, value in defaults.items() if name in frame)
    return io.BytesIO(frame.with_columns(filled).write_ndjson().encode())


def read_file(path: str, options: ReadOptions, account: Account) -> Table | pl.DataFrame:
    """The table of a dump, or the events of a log."""
    source = unpacked(path)
    if source.head.startswith(WORKBOOK_MAGIC):
        return read_workbook(source.read(), options, account)
    if source.head.startswith(PARQUET_MAGIC):
        return read_parquet(source.read(), account)
    if source.head.startswith(_OTHER_PACKINGS):
        raise UserError("it is compressed, and not just with gzip; decompress it first")
    # A log's lines are taken as they are, so that one damaged byte costs one line.
    if options.encoding or not (_is_json_lines(source) and are_events(source.lines())):
        source = as_utf8(source, options.encoding, account)
    if not source.head.strip() and not source.read().strip():
        raise UserError("it is empty")
    if _MARKUP.match(source.head):
        raise UserError("it is HTML or XML; save it as CSV, JSON, Excel or Parquet")
    if not _JSON.match(source.head):
        return read_delimited(source, options, account)
    if _is_json_lines(source):
        if are_events(source.lines()):
            return read_event_log(source.lines(), options.schema, account)
        return read_records(line_records(source.lines(), account), source.size, account)
    records = document_records(source)
    if are_events(map(as_written, records)):
        messages = map(as_written, document_records(source, decimal=float))
        return read_event_log(messages, options.schema, account)
    numbered = ((number, record, None) for number, record in enumerate(records, 1))
    return read_records(numbered, source.size, account)


def _is_json_lines(source: Source) -> bool:
    """Whether the file is several objects, and not one document."""
    if not _JSON.match(source.head) or source.head.lstrip().startswith(b"["):
        return False
    lines = filter(None, map(bytes.rstrip, source.lines()))
    first, second = next(lines), next(lines, None)
    if second is None or first.endswith(b"["):
        return False
    return first.endswith(b"}") or second.startswith(b"{")
