"""Dumps in JSON: one object a line, an array of objects, or an object that holds such an array."""

import io
import json
import re
from collections.abc import Generator, Iterator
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

Record = tuple[int, bytes, Any]  # the line on which it starts, its text, and its value

_BATCH_RECORDS = 2_000
_FLATTENED_LEVELS = 3
_RAREST_KEY = 0.01  # of the opening records; rarer keys could be without number
_TOO_DEEP = "the JSON is nested too deeply"
# Decimals stay as they were written, so that none is rounded. NaN is a data frame's gap.
_JSON = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None)
_decode_standard = msgspec.json.Decoder(float_hook=str).decode  # three times as fast
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def split_records(data: bytes, account: Account) -> Iterator[Record]:
    """A bad line of JSON Lines is rejected. Any other JSON has to be valid as a whole."""
    try:
        yield from _lines(data, account) if _has_lines(data) else _document(data.decode())
    except RecursionError:
        raise UserError(_TOO_DEEP) from None
    except ValueError as error:
        raise UserError(f"it is not valid JSON, or is cut short: {error}") from None


def _has_lines(data: bytes) -> bool:
    """Whether the first line is an object of its own, or the second if the first is damaged."""
    lines = filter(None, map(bytes.rstrip, io.BytesIO(data)))
    first, second = next(lines).lstrip(), next(lines, None)
    if second is None or first.startswith(b"[") or first.endswith(b"["):
        return False
    return first.endswith(b"}") or second.startswith(b"{")


def _lines(data: bytes, account: Account) -> Iterator[Record]:
    for number, line in enumerate(io.BytesIO(data), 1):
        try:
            try:
                yield number, line, _decode_standard(line)
            except msgspec.DecodeError:  # NaN, half an emoji, or a real fault
                if not line.isspace():
                    yield number, line, _JSON.decode(line.decode())
        except (ValueError, RecursionError) as error:
            cause = _TOO_DEEP if isinstance(error, RecursionError) else f"it is no JSON: {error}"
            account.reject(number, cause, line)
            account.stop_early_if_hopeless(number - len(account.rejected))


def _document(text: str) -> Iterator[Record]:
    start = _gap(text, 0)
    if text[start] == "[":
        if (end := (yield from _values(text, start + 1))) == len(text):
            raise ValueError("the array is not closed")
        end = _gap(text, end + 1)
    else:
        document, end = _JSON.raw_decode(text, start)
        if _gap(text, end) == len(text) and (array := _wrapped_array(document)):
            # The array is read again from its place in the text, so that records know their lines.
            openings = (found.end() for found in re.finditer(r"\[(?=\s*\{)", text))
            start = next(at for at in openings if next(_values(text, at))[2] == array[0])
            del document, array
            yield from _values(text, start)
            return
        end = yield from _values(text, start)
    if end < len(text):
        raise json.JSONDecodeError("Extra data", text, end)


def _values(text: str, start: int) -> Generator[Record, None, int]:
    """The values up to the end of an array or of the text. Returns where that is."""
    line, counted = 1, 0
    while (start := _gap(text, start)) < len(text) and text[start] != "]":
        value, end = _JSON.raw_decode(text, start)
        line += text.count("\n", counted, start)
        yield line, text[start:end].encode(), value
        counted, start = start, end
    return start


def _gap(text: str, start: int) -> int:
    while text.startswith((",", " ", "\n", "\r", "\t"), start):
        start += 1
    return start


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
    frames, texts = [pl.DataFrame()], []
    while batch := list(islice(records, _BATCH_RECORDS)):
        objects, opening = [], not lines
        for line, text, value in batch:
            if isinstance(value, dict):
                objects.append(value)
                lines.append(line)
                texts.append(text)
            else:
                account.reject(line, "the record is no JSON object", text)
        account.stop_early_if_hopeless(len(lines))
        columns = {}
        for key, values in _flattened(objects, _FLATTENED_LEVELS):
            if key not in headers:
                if not (field_named(key) or (opening and values[0] is not None)):
                    common = opening and values.count(None) < (1 - _RAREST_KEY) * len(values)
                    if not (common or plain_name(key) in asked):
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
        originals=texts,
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
