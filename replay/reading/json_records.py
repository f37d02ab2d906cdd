"""Dumps in JSON: one object a line, an array of objects, or an object that holds such an array."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec
import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.column_names import field_named, plain_name
from shillwatch.replay.reading.limits import MAX_COLUMNS, MAX_INPUT_BYTES, check_shape
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, quoted
from shillwatch.replay.reading.table import Table, cell_names

# A record's line or its number in an array, the line as it was written, and the record's value.
Record = tuple[int, bytes | None, Any]

_BATCH_RECORDS = 2_000
_FLATTENED_LEVELS = 3
_MOST_COLUMNS_WITH_SPARSE = 100  # keys that the first record lacks could be without number
_BETWEEN_INDENTED = re.compile(rb"(?<=\n\})\s*(?=\{)")  # objects as jq prints them
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def split_records(
    data: bytes, account: Account, decimal: Callable[[str], Any] = str
) -> Iterator[Record]:
    """A bad line of JSON Lines is rejected. Any other JSON has to be valid as a whole."""
    standard = msgspec.json.Decoder(float_hook=decimal)
    lenient = json.JSONDecoder(parse_float=decimal, parse_constant=lambda _: None)

    def decode(text: bytes) -> Any:
        try:
            return standard.decode(text)  # three times as fast
        except msgspec.DecodeError:  # perhaps only a data frame's NaN, or half an emoji
            return lenient.decode(text.decode())

    if lines := _lines(data):
        for number, line in enumerate(lines, 1):
            try:
                if not line.isspace():
                    yield number, line, decode(line)
            except (ValueError, RecursionError) as error:
                account.reject(number, _cause(error), line)
                account.stop_early_if_hopeless(number - len(account.rejected))
        return
    try:
        document = decode(data)
    except (ValueError, RecursionError) as error:
        raise UserError(_cause(error)) from None
    records = document if isinstance(document, list) else _wrapped_array(document) or [document]
    yield from ((number, None, record) for number, record in enumerate(records, 1))


def as_written(record: Any) -> bytes:
    """A line as it is, or a record of an array as JSON."""
    return record if isinstance(record, bytes) else json.dumps(record).encode()


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    return f"it is not valid JSON, or is cut short: {error}"


def _lines(data: bytes) -> Iterable[bytes] | None:
    """The text of each record, if the file is several objects and not one document."""
    lines = filter(None, map(bytes.rstrip, io.BytesIO(data)))
    first, second = next(lines).lstrip(), next(lines, None)
    if second is None or first.startswith(b"[") or first.endswith(b"["):
        return None
    if first.endswith(b"}") or second.startswith(b"{"):
        return io.BytesIO(data)
    return _BETWEEN_INDENTED.split(data) if re.search(rb"\n\}\s*\{", data) else None


def _wrapped_array(document: dict[str, Any]) -> list[Any] | None:
    """The records that an object holds, unless it is a record itself."""
    arrays = {
        key: value
        for key, [value] in _flattened([document], _FLATTENED_LEVELS)
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    names = {key: key.rpartition(".")[2] for key in arrays}
    named = [
        k for k, name in names.items() if "review" in name.lower() or field_named(name) == "text"
    ]
    is_record = len({field_named(key) for key in document.keys() - arrays.keys()} - {None}) > 1
    if not arrays or (is_record and not named):
        return None
    if len(named or arrays) > 1:
        raise UserError(f"it holds several lists: {', '.join(map(quoted, arrays))}; export one")
    return arrays[(named or list(arrays))[0]]


def read_records(records: Iterator[Record], options: ReadOptions, account: Account) -> Table:
    asked = {plain_name(name) for name in options.wanted_headers}
    headers: dict[str, str] = {}  # each key, and its column of cells
    sparse: set[int] = set()
    lines: list[int] = []
    originals: list[Any] = []
    frames = [pl.DataFrame()]
    while batch := list(islice(records, _BATCH_RECORDS)):
        objects, opening = [], not lines
        for line, text, value in batch:
            if isinstance(value, dict):
                objects.append(value)
                lines.append(line)
                originals.append(text or value)
            else:
                account.reject(line, "the record is no JSON object", as_written(text or value))
        account.stop_early_if_hopeless(len(lines))
        columns = {}
        for key, values in _flattened(objects, _FLATTENED_LEVELS):
            if key not in headers:
                if not (field_named(key) or (opening and values[0] is not None)):
                    rare = "." in key and values.count(None) > 0.99 * len(values)
                    unwanted = rare or len(headers) >= _MOST_COLUMNS_WITH_SPARSE
                    if unwanted and plain_name(key) not in asked:
                        continue
                    sparse.add(len(headers))
                headers[key] = cell_names(len(headers) + 1)[-1]
            columns[headers[key]] = _as_text(values)
        check_shape(len(lines), len(headers), MAX_INPUT_BYTES)
        frames.append(pl.DataFrame({**columns, "row": range(len(objects))}))
    account.stop_if_mostly_unusable(len(lines))
    return Table(
        cells=pl.concat(frames, how="diagonal").select(headers.values()),
        headers=list(headers),
        lines=lambda: pl.Series(lines),
        original=lambda row: as_written(originals[row]),
        sparse=frozenset(sparse),
    )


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
            str(value) if type(value) in (str, int) else None if value is None else _encode(value)
            for value in values
        ]
    try:
        return pl.Series(values, dtype=pl.String)
    except UnicodeEncodeError:  # JavaScript may cut a text in the middle of an emoji
        units = (value and value.encode("utf-16", "surrogatepass") for value in values)
        return pl.Series([each and each.decode("utf-16", "replace") for each in units])
