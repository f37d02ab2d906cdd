"""Telling formats apart. Content decides, because names mislead and standard input has none."""

import codecs
import io
import re
from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.delimited import read_delimited
from shillwatch.replay.reading.event_log import PROBED_LINES, event_share, read_event_log
from shillwatch.replay.reading.excel import WORKBOOK_MAGIC, read_workbook
from shillwatch.replay.reading.json_records import as_written, read_records, split_records
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.parquet import PARQUET_MAGIC, frame_table, read_parquet
from shillwatch.replay.reading.result import Account
from shillwatch.replay.reading.source import as_utf8, read_bytes
from shillwatch.replay.reading.table import Table

_ROWS_AT_ONCE = 50_000
_MARKUP = re.compile(rb"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE)
# An object or an array, perhaps after one line that is damaged or is a remark.
_JSON = re.compile(rb"""\s*+(?:\{\s*["}']|\[\s*[\[\]{"]|.*+\n\[?\s*\{\s*")""")


def read_frame(frame: pl.DataFrame, options: ReadOptions, account: Account) -> Table | pl.DataFrame:
    """The same as `read_file` gives. A frame of events is validated like any log."""
    if "type" in frame and event_share(_json_lines(frame.head(PROBED_LINES))) > 0.5:
        return read_event_log(enumerate(_json_lines(frame), 1), options.schema, account)
    return frame_table(frame)


def _json_lines(frame: pl.DataFrame) -> Iterator[bytes]:
    """A column that an event's type does not use holds null, which stands for its default."""
    defaults = {"source": "filter", "audit": False}
    filled = (pl.col(name).fill_null(value) for name, value in defaults.items() if name in frame)
    for part in frame.with_columns(filled).iter_slices(_ROWS_AT_ONCE):
        part.write_ndjson(lines := io.BytesIO())
        yield from lines.getvalue().splitlines()


def read_file(path: str, options: ReadOptions, account: Account) -> Table | pl.DataFrame:
    """The table of a dump, or the events of a log."""
    data = read_bytes(path).removeprefix(codecs.BOM_UTF8)
    if data.startswith(WORKBOOK_MAGIC):
        return read_workbook(data, options, account)
    if data.startswith(PARQUET_MAGIC):
        return read_parquet(data, account)
    # A log's lines are taken as they are, so that one damaged byte costs one line.
    if not options.encoding and event_share(io.BytesIO(data)) > 0.5:
        return read_event_log(enumerate(io.BytesIO(data), 1), options.schema, account)
    data = as_utf8(data, options.encoding, account)
    if not data or data.isspace():
        raise UserError("it is empty")
    if _MARKUP.match(data):
        raise UserError("it is HTML or XML; save it as CSV, JSON, Excel or Parquet")
    if not _JSON.match(data):
        return read_delimited(data, options, account)
    records = split_records(data, account)  # decimals stay text, so that none is rounded
    opening = list(islice(records, PROBED_LINES))
    if not event_share(as_written(text or value) for _, text, value in opening):
        return read_records(chain(opening, records), options, account)
    account.rejected.clear()  # read again, now with decimals as the numbers that events need
    events = split_records(data, account, decimal=float)
    messages = ((line, as_written(text or value)) for line, text, value in events)
    return read_event_log(messages, options.schema, account)
