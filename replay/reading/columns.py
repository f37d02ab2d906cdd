"""Deciding which column of a table is which field."""

from collections import defaultdict

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.column_names import plain_name, ranked_field
from shillwatch.replay.reading.options import NO_COLUMN, ReadOptions
from shillwatch.replay.reading.result import quoted
from shillwatch.replay.reading.table import Table

CLOCK = "clock"  # the time of day, where it has a column beside the date's
_MOSTLY = 0.9
# Such as `12`, `1,204 reviews` or a list of whole reviews in JSON.
_NO_TEXT = r'^\(?\d[\d.,]*\)?(?: \p{L}+)?$|^\[\{"'
_TIME_OF_DAY = (
    r"(?i)^(?:1899-12-3[01] )?\d{1,2}:\d\d(:\d\d(\.\d+)?)?"
    r"\s*([ap]\.?m\.?)?\s*(z|utc|[-+][\d:]+)?$"
)


def match_columns(table: Table, options: ReadOptions) -> dict[str, int]:
    """The column of each field."""
    asked = _asked_columns(table, options)
    asked = _with_site_fields(table, asked, options)
    settled = {*asked, *(name for name, to in options.columns.items() if to == NO_COLUMN)}
    candidates: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for column, header in enumerate(table.headers or []):
        ranked = ranked_field(header)
        if ranked and column not in asked.values() and table.sample(column).len():
            is_clock = ranked[0] == "time" and table.share(column, _TIME_OF_DAY) > _MOSTLY
            candidates[CLOCK if is_clock else ranked[0]].append((ranked[1], column))
    chosen = asked | {
        field: only_one(table, field, [column for rank, column in ranked if rank == min(ranked)[0]])
        for field, ranked in candidates.items()
        if field not in settled
    }
    if "time" not in chosen or table.share(chosen["time"], r":\d\d|^\d{9}") > _MOSTLY:
        chosen.pop(CLOCK, None)
    _ask_about_double_meanings(table, chosen, settled)
    return dict(sorted(chosen.items(), key=lambda item: item[1]))


def _with_site_fields(table: Table, asked: dict[str, int], options: ReadOptions) -> dict[str, int]:
    """A declared field has the column of its own name, even one that could be a built-in field."""
    columns = dict(asked)
    for name, field in options.site_fields.items():
        if field.key in options.columns:
            column = columns.pop(field.key, None)
        else:
            column = _column_named(table, field.key)
        if column is not None:
            columns[name] = column
    return columns


def _asked_columns(table: Table, options: ReadOptions) -> dict[str, int]:
    """An option that fits no column here is meant for another file, and so is a set of numbers."""
    wanted = {field: name for field, name in options.columns.items() if name != NO_COLUMN}
    if any(name.isdecimal() and find_column(table, name) is None for name in wanted.values()):
        wanted = {field: name for field, name in wanted.items() if not name.isdecimal()}
    found = {field: find_column(table, name) for field, name in wanted.items()}
    return {field: column for field, column in found.items() if column is not None}


def find_column(table: Table, wanted: str) -> int | None:
    if wanted.isdecimal() and 1 <= int(wanted) <= table.cells.width:
        return int(wanted) - 1
    return _column_named(table, wanted)


def _column_named(table: Table, wanted: str) -> int | None:
    headers = table.headers or []
    if wanted in headers:
        return headers.index(wanted)
    plain = [plain_name(header) for header in headers]
    return plain.index(plain_name(wanted)) if plain_name(wanted) in filter(None, plain) else None


def describe(table: Table) -> str:
    """The header, or else the first row, with the numbers that `--column` takes."""
    cells = table.headers or next(filter(any, table.cells.iter_rows()), ())
    shown = ", ".join(f"{n}: {quoted(cell or '', 30)}" for n, cell in enumerate(cells[:30], 1))
    return f"The {'columns are' if table.headers else 'first row is'} {shown}"


def only_one(table: Table, field: str, columns: list[int]) -> int:
    first, *rivals = columns
    for rival in rivals:
        one, other = table.cells.to_series(first), table.cells.to_series(rival)
        if not one.equals(other):
            raise UserError(
                f"both {quoted(table.title(first))} and {quoted(table.title(rival))} could be "
                f"`{field}`; choose with --column {field}={first + 1} "
                f"or --column {field}={rival + 1}, or neither with --column {field}=none"
            )
    return first


def _ask_about_double_meanings(table: Table, chosen: dict[str, int], settled: set[str]) -> None:
    if "text" in chosen and "text" not in settled and table.share(chosen["text"], _NO_TEXT) > 0.5:
        number = chosen["text"] + 1
        raise UserError(
            f"it seems to hold no reviews: {quoted(table.title(chosen['text']))} has counts or "
            "lists, and no prose. Name the text with --column text=HEADER_OR_NUMBER, or say "
            f"--column rating={number} or --column text=none"
        )
    if not {"user_id"} & {*chosen, *settled}:
        for column, header in enumerate(table.headers or []):
            if plain_name(header) in ("name", "名称", "名字") and column not in chosen.values():
                raise UserError(
                    f"{quoted(header)} could be `user_id` or `product_id`; say "
                    f"--column user_id={column + 1}, --column product_id={column + 1} "
                    "or --column user_id=none"
                )
