"""Dumps in JSON: one object a line, an array of objects, or an object that holds such an array."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import msgspec
import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.column_names import field_named, plain_name
from shillwatch.replay.reading.event_log import Batch
from shillwatch.replay.reading.limits import MAX_COLUMNS, check_shape
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, quoted
from shillwatch.replay.reading.table import Table, cell_names

_BATCH_RECORDS = 10_000
_FLATTENED_LEVELS = 3
_TOO_DEEP = "the JSON is nested too deeply"
_OPENS_AS_JSON = re.compile(rb'\s*(\{\s*["}\']|\[\s*[\[\]{"])')
_OBJECT_LINE = re.compile(rb'^\{\s*".*\}[ \t]*$', re.MULTILINE)
_NEXT_OBJECT = re.compile(rb"(?<=^\})\s*(?=^\{)", re.MULTILINE)
# Python writes a data frame's gaps as NaN.
_NOT_A_NUMBER = re.compile(rb": ?NaN\s*[,}]")
_STRING_OR_NAN = re.compile(rb'("(?:[^"\\\n]|\\.)*+"?)|NaN')
# JavaScript cuts a text in the middle of an emoji, which leaves half a surrogate pair.
_ESCAPE_OR_HALF = re.compile(rb"\\(?:\\|ud[89ab]\w\w\\ud[c-f]\w\w|(ud[89a-f]\w\w))", re.IGNORECASE)
# Decimals stay as they were written, so that none is rounded.
_decode_record = msgspec.json.Decoder(dict[str, Any], float_hook=str).decode


def is_json(data: bytes) -> bool:
    opening = data[:10_000]
    lines = opening.count(b"\n")
    return bool(_OPENS_AS_JSON.match(opening)) or len(_OBJECT_LINE.findall(opening)) > lines / 2


def split_records(data: bytes) -> Batch:
    """Each record's text, and the line on which it starts."""
    data = _mended(data)
    check_shape(max(data.count(b"\n"), data.count(b"{")), 1, len(data))
    try:
        records = _document_records(data)
    except RecursionError:
        if not _OBJECT_LINE.search(data):
            raise UserError(_TOO_DEEP) from None
    except msgspec.DecodeError as error:
        if data.lstrip()[:2] == b"{\n" and len(pieces := _NEXT_OBJECT.split(data)) > 1:
            return _starting_lines(data, pieces), pieces  # indented objects, as jq prints them
        if data.lstrip()[:1] == b"[" or not _OBJECT_LINE.search(data):
            raise UserError(f"it is not valid JSON{_place(data, error)}: {error}") from None
    else:
        return _starting_lines(data, records), records
    lines = data.split(b"\n")
    return range(1, len(lines) + 1), lines


def _mended(data: bytes) -> bytes:
    """Without two things that programs often write and JSON does not allow."""
    if _NOT_A_NUMBER.search(data):
        data = _STRING_OR_NAN.sub(lambda found: found[1] or b"null", data)
    return _ESCAPE_OR_HALF.sub(lambda found: rb"\ufffd" if found[1] else found[0], data)


def _place(data: bytes, error: Exception) -> str:
    byte = re.search(r"\(byte (\d+)\)", str(error))
    line = data.count(b"\n", 0, int(byte[1])) + 1 if byte else None
    return f" at line {line}" if line else ""


def _document_records(data: bytes) -> list[bytes]:
    document = msgspec.json.decode(data, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
    if isinstance(document, list):
        return list(map(bytes, document))
    arrays = dict(_arrays_of_objects(document, _FLATTENED_LEVELS))
    named = [key for key in arrays if "review" in key.lower() or field_named(key) == "text"]
    is_record = len({field_named(key) for key in document.keys() - arrays.keys()} - {None}) > 1
    if not arrays or (is_record and not named):
        return [data.strip()]
    if len(named or arrays) > 1:
        raise UserError(f"it holds several lists: {', '.join(map(quoted, arrays))}; export one")
    return _document_records(arrays[(named or list(arrays))[0]])


def _arrays_of_objects(
    document: dict[str, msgspec.Raw], levels: int
) -> Iterator[tuple[str, bytes]]:
    for key, raw in document.items():
        value = bytes(raw)
        if re.match(rb"\[\s*\{", value):
            yield key, value
        elif value.startswith(b"{") and levels > 1:
            inner = msgspec.json.decode(value, type=dict[str, msgspec.Raw])
            yield from _arrays_of_objects(inner, levels - 1)


def _starting_lines(data: bytes, records: list[bytes]) -> list[int]:
    lines, line, start, end = [], 1, 0, 0
    for record in records:
        found = data.find(record, end)
        line += data.count(b"\n", start, found)
        lines.append(line)
        start, end = found, found + len(record)
    return lines


def read_records(records: Batch, options: ReadOptions, account: Account) -> Table:
    numbers, texts = records
    asked = {plain_name(name) for name in options.wanted_headers}
    headers: dict[str, str] = {}  # each key, and its column of cells
    frames = [pl.DataFrame()]
    kept: list[int] = []
    for start in range(0, len(texts), _BATCH_RECORDS):
        objects = []
        for index in range(start, min(start + _BATCH_RECORDS, len(texts))):
            if (record := _decoded(texts[index], numbers[index], account)) is not None:
                objects.append(record)
                kept.append(index)
        account.stop_early_if_hopeless(len(kept))
        columns = {}
        for key, values in _flattened(objects, _FLATTENED_LEVELS):
            # Past the first record, keys that no field needs could be without number.
            needed = field_named(key) or plain_name(key) in asked
            if key in headers or needed or (start == 0 and values[0] is not None):
                name = headers.setdefault(key, cell_names(len(headers) + 1)[-1])
                check_shape(0, len(headers), 0)
                columns[name] = _as_text(values)
        frames.append(pl.DataFrame({**columns, "row": range(len(objects))}))
    account.stop_if_mostly_unusable(len(kept))
    return Table(
        pl.concat(frames, how="diagonal").select(headers.values()),
        list(headers),
        lines=lambda: pl.Series(numbers).gather(kept),
        originals=lambda rows: (texts[kept[row]] for row in rows),
    )


def _decoded(text: bytes, line: int, account: Account) -> dict[str, Any] | None:
    try:
        return _decode_record(text)
    except (msgspec.DecodeError, RecursionError) as error:
        if text.strip():
            cause = _TOO_DEEP if isinstance(error, RecursionError) else str(error)
            account.reject(line, cause, text)
        return None


def _flattened(objects: list[dict[str, Any]], levels: int) -> Iterator[tuple[str, list[Any]]]:
    """The values under each key. Those of inner objects get keys such as `author.id`."""
    keys = list(dict.fromkeys(chain.from_iterable(objects)))
    if len(keys) > MAX_COLUMNS:
        keys = [key for key in keys if key in objects[0] or field_named(key)][: MAX_COLUMNS + 1]
    for key in keys:
        values = [record.get(key) for record in objects]
        if dict in set(map(type, values)):
            if levels > 1:
                inner = [value if isinstance(value, dict) else {} for value in values]
                for name, column in _flattened(inner, levels - 1):
                    yield f"{key}.{name}", column
            values = [None if isinstance(value, dict) else value for value in values]
            if values.count(None) == len(values):
                continue
        yield key, values


def _as_text(values: list[Any]) -> pl.Series:
    if not set(map(type, values)) <= {str, type(None)}:
        values = [
            value if value is None or isinstance(value, str) else _encode(value) for value in values
        ]
    return pl.Series(values, dtype=pl.String)


def _encode(value: object) -> str:
    return msgspec.json.encode(value).decode()
