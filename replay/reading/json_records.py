"""Dumps in JSON: one object a line, an array of objects, or an object that holds such an array."""

import json
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

import msgspec
import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.column_names import field_named
from shillwatch.replay.reading.limits import check_shape
from shillwatch.replay.reading.result import Account, listed
from shillwatch.replay.reading.source import Source
from shillwatch.replay.reading.table import Table

# A record's line or its number in an array, its value, and its line as it was written.
Record = tuple[int, Any, bytes | None]

_BATCH_RECORDS = 2_000
_FLATTENED_LEVELS = 3
_MOST_INNER_KEYS = 100  # an object with more is keyed by data, such as the ids of voters
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _decoder(decimal: Callable[[str], Any] = str) -> Callable[[bytes], Any]:
    """Decimals stay text, so that none is rounded."""
    standard = msgspec.json.Decoder(float_hook=decimal)

    def decode(text: bytes) -> Any:
        try:
            return standard.decode(text)  # three times as fast as `json`
        except msgspec.DecodeError:  # perhaps only a data frame's NaN, or half an emoji
            return json.loads(text.decode(), parse_float=decimal, parse_constant=lambda _: None)

    return decode


def _cause(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "the JSON is nested too deeply"
    return f"it is not valid JSON, or is cut short: {error}"


def line_records(lines: Iterable[bytes], account: Account) -> Iterator[Record]:
    decode = _decoder()
    for number, line in enumerate(lines, 1):
        try:
            yield number, decode(line), line
        except (ValueError, RecursionError) as error:
            if line.strip():
                account.reject(number, _cause(error), line, number - len(account.rejected))


def document_records(source: Source, decimal: Callable[[str], Any] = str) -> list[Any]:
    """A document has to be valid as a whole."""
    try:
        document = _decoder(decimal)(source.read())
    except (ValueError, RecursionError) as error:
        raise UserError(_cause(error)) from None
    if isinstance(document, list):
        return document
    if document and all(isinstance(each, dict) and "0" in each for each in document.values()):
        raise UserError(
            'it holds columns and no records; from pandas, save it with orient="records"'
        )
    return _wrapped_array(document) or [document]


def _wrapped_array(document: dict[str, Any]) -> list[Any] | None:
    """The records that an object holds, unless it is a record itself."""
    arrays = {
        key: value
        for key, [value] in _flattened([document])
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    ranks = {key: _likeness_to_reviews(key, records[0]) for key, records in arrays.items()}
    best = [key for key in arrays if ranks[key] == max(ranks.values())]
    own_fields = set(map(field_named, document.keys() - arrays.keys())) - {None, "title"}
    if not best or (len(own_fields) > 1 and ranks[best[0]] < 2):
        return None
    if len(best) > 1:
        raise UserError(f"it holds several lists: {listed(best)}; export one")
    return arrays[best[0]]


def _likeness_to_reviews(key: str, first_record: dict[str, Any]) -> int:
    name = key.rpartition(".")[2].lower()
    if "review" in name or field_named(name) == "text":
        return 2
    return any(map(field_named, first_record))


def read_records(records: Iterator[Record], size: int, account: Account) -> Table:
    headers: dict[str, str] = {}  # each key, and its column of cells
    lines: list[int] = []
    originals: list[Any] = []
    frames = [pl.DataFrame()]
    while batch := list(islice(records, _BATCH_RECORDS)):
        objects = []
        for line, value, text in batch:
            if isinstance(value, dict):
                objects.append(value)
                lines.append(line)
                originals.append(text or value)
            else:
                cause = "the record is no JSON object"
                account.reject(line, cause, as_written(text or value), len(lines))
        columns = {}
        for key, values in _flattened(objects):
            columns[headers.setdefault(key, f"cell {len(headers)}")] = _as_text(values)
            check_shape(len(lines), len(headers), size)
        frames.append(pl.DataFrame({**columns, "row": range(len(objects))}))
    cells = pl.concat(frames, how="diagonal").select(headers.values()).rechunk()
    unknown = (at for at, key in enumerate(headers) if field_named(key) in (None, "title"))
    return Table(
        cells=cells,
        headers=list(headers),
        lines=lambda: pl.Series(lines),
        original=lambda row: as_written(originals[row]),
        sparse=frozenset(at for at in unknown if cells[0, at] is None),
    )


def as_written(record: Any) -> bytes:
    """A line as it is, or a record of an array as JSON."""
    return record if isinstance(record, bytes) else json.dumps(record).encode()


def _flattened(objects: list[dict[str, Any]], level: int = 1) -> Iterator[tuple[str, list[Any]]]:
    """The values under each key. Those of inner objects get keys such as `author.id`."""
    for key in dict.fromkeys(chain.from_iterable(objects)):
        values = list(map(dict.get, objects, repeat(key)))
        if dict in set(map(type, values)):
            inner = [value if isinstance(value, dict) else {} for value in values]
            if level < _FLATTENED_LEVELS and len(set().union(*inner)) <= _MOST_INNER_KEYS:
                yield from ((f"{key}.{name}", each) for name, each in _flattened(inner, level + 1))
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
