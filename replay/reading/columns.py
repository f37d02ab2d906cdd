"""Which column of a table is which field, by the options and the headers."""

from collections import defaultdict

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.column_names import field_named, plain_name, ranked_field
from shillwatch.replay.reading.options import NO_COLUMN, ReadOptions
from shillwatch.replay.reading.result import quoted
from shillwatch.replay.reading.table import Table

CLOCK = "clock"  # the time of day, where it has a column beside the date's
_TIME_OF_DAY = (
    r"(?i)^(?:1899-12-3[01] )?\d{1,2}:\d\d(:\d\d(\.\d+)?)?"
    r"\s*([ap]\.?m\.?)?\s*(z|utc|[-+][\d:]+)?$"
)
# Such as `12`, `1,204 reviews` or a list of whole reviews in JSON.
_NO_TEXT = r'^\(?\d[\d.,]*\)?(?: \p{L}+)?$|^\[\{"'


def match_columns(table: Table, options: ReadOptions) -> dict[str, int]:
    """The column of each field."""
    columns = _asked_columns(table, options)
    candidates: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for column, header in table.unused(columns).items():
        field, rank = ranked_field(header) or ("", 0)
        is_clock = field == "time" and table.share(column, _TIME_OF_DAY) > 0.9
        if field not in ("", "title") and table.sample(column).len() and not is_clock:
            candidates[field].append((rank, column))
    settled = {*columns, *(name for name, to in options.columns.items() if to == NO_COLUMN)}
    for field, ranked in candidates.items():
        if field not in settled:
            surest = [column for rank, column in ranked if rank == min(ranked)[0]]
            columns[field] = only_one(table, field, surest)
    _ask_about_double_meanings(table, columns, settled)
    return with_clock(table, columns)


def with_clock(table: Table, columns: dict[str, int]) -> dict[str, int]:
    """A date takes its time of day from a column that is named so, or that is beside it."""
    if "time" in columns and table.share(columns["time"], r":\d\d|^\d{9}") <= 0.9:
        for column, header in table.unused(columns).items():
            belongs = field_named(header) == "time" or abs(column - columns["time"]) == 1
            if belongs and table.share(column, _TIME_OF_DAY) > 0.9:
                return {CLOCK: column} | columns
    return columns


def _asked_columns(table: Table, options: ReadOptions) -> dict[str, int]:
    """A declared field asks for the column of its own name, before any built-in field can."""
    wanted = {field: name for field, name in options.columns.items() if name != NO_COLUMN}
    # An option that fits no column here is meant for another file, and so is a set of numbers.
    if any(name.isdecimal() and find_column(table, name) is None for name in wanted.values()):
        wanted = {field: name for field, name in wanted.items() if not name.isdecimal()}
    for name, field in options.site_fields.items():
        if field.key in wanted or field.key not in options.columns:
            wanted[name] = wanted.pop(field.key, field.key)
    found = {field: find_column(table, name) for field, name in wanted.items()}
    return {field: column for field, column in found.items() if column is not None}


def find_column(table: Table, wanted: str) -> int | None:
    if wanted.isdecimal() and 1 <= int(wanted) <= table.cells.width:
        return int(wanted) - 1
    headers = table.headers or []
    if wanted in headers:
        return headers.index(wanted)
    plain = [plain_name(header) for header in headers]
    return plain.index(plain_name(wanted)) if plain_name(wanted) in filter(None, plain) else None


def only_one(table: Table, field: str, columns: list[int]) -> int:
    first, *rivals = columns
    for rival in rivals:
        if not table.cells.to_series(first).equals(table.cells.to_series(rival)):
            raise UserError(
                f"both {quoted(table.title(first))} and {quoted(table.title(rival))} could be "
                f"`{field}`; choose with --column {field}={first + 1} "
                f"or --column {field}={rival + 1}, or neither with --column {field}=none"
            )
    return first


def _ask_about_double_meanings(table: Table, chosen: dict[str, int], settled: set[str]) -> None:
    if "text" in chosen.keys() - settled and table.share(chosen["text"], _NO_TEXT) > 0.5:
        raise UserError(
            f"it seems to hold no reviews: {quoted(table.title(chosen['text']))} has counts or "
            "lists, and no prose. Name the text with --column text=HEADER_OR_NUMBER, or say "
            f"--column rating={chosen['text'] + 1} or --column text=none"
        )
    for column, header in table.unused(chosen).items():
        if plain_name(header) in ("name", "名称", "名字") and "user_id" not in {*chosen, *settled}:
            raise UserError(
                f"{quoted(header)} could be `user_id` or `product_id`; say "
                f"--column user_id={column + 1}, --column product_id={column + 1} "
                "or --column user_id=none"
            )
