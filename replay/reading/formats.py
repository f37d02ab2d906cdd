"""Telling formats apart. Content decides, because names mislead and standard input has none."""

import codecs
import re

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.delimited import read_delimited, read_in_place
from shillwatch.replay.reading.event_log import (
    event_share,
    line_batches,
    opening_lines,
    read_event_log,
)
from shillwatch.replay.reading.excel import WORKBOOK_MAGIC, read_workbook
from shillwatch.replay.reading.json_records import is_json, read_records, split_records
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.parquet import PARQUET_MAGIC, read_parquet
from shillwatch.replay.reading.result import Account
from shillwatch.replay.reading.source import Source, as_utf8
from shillwatch.replay.reading.table import Table

_MARKUP = re.compile(rb"\s*<(?:\?xml|!doctype|html|table)", re.IGNORECASE)


def read_file(path: str, options: ReadOptions, account: Account) -> Table | pl.DataFrame:
    """The table of a dump, or the events of a log."""
    source = Source(path)
    if source.head.startswith(WORKBOOK_MAGIC):
        return read_workbook(source.read(), options, account)
    if source.head.startswith(PARQUET_MAGIC):
        return read_parquet(source.read())
    if not options.encoding and event_share(opening_lines(source.head)) > 0.5:
        return read_event_log(line_batches(source.blocks()), options.schema, account)
    file, head = source.plain_file, source.head.removeprefix(codecs.BOM_UTF8)
    in_place = not options.encoding and _is_delimited(head)
    if file and in_place and (table := read_in_place(file, head, options, account)):
        return table
    return _read_text(as_utf8(source.read(), options.encoding, account), options, account)


def _is_delimited(text: bytes) -> bool:
    return bool(text.strip()) and not (_MARKUP.match(text) or is_json(text))


def _read_text(text: bytes, options: ReadOptions, account: Account) -> Table | pl.DataFrame:
    if not text or text.isspace():
        raise UserError("it is empty")
    if _MARKUP.match(text):
        raise UserError("it is HTML or XML; save it as CSV, JSON, Excel or Parquet")
    if not is_json(text):
        return read_delimited(text, options, account)
    records = split_records(text)
    if event_share(records[1]):
        return read_event_log([records], options.schema, account)
    return read_records(records, options, account)
