"""Finding the text, the time and the rating by their cells, where no known header names them."""

import re
from dataclasses import replace

import polars as pl

from shillwatch.replay.reading.column_names import field_named, field_of_review, title_rank
from shillwatch.replay.reading.columns import only_one
from shillwatch.replay.reading.options import DATE_ORDERS, ReadOptions
from shillwatch.replay.reading.result import Account, quoted
from shillwatch.replay.reading.table import Table
from shillwatch.replay.reading.times import read_times

# Headers of prose, dates and small numbers that are about something other than the review.
_OTHER_SUBJECT = re.compile(
    r"(?i)repl[yi]|respon|answer|antwort|réponse|respuesta|resposta|回复|address|name|birth|join"
    r"|regist|since|scrap|crawl|version|count|helpful|useful|likes|quantity|nights|(?:\b|_)id$"
)
_RECOMMENDS = r"(?i)recom|racco|consigl|empf|voted|推荐|рекоменд"
_DATE_LIKE = (
    r"^.{0,40}\d(?:\D+\d+\D+\d|\D{3,}\d{4}|\D+\d{4}\D)|, \d{4}|^1\d{9}(?:\d{3})?$|^20\d{6}$"
)
_STARS = r"^[★⭐☆\x{fe0f} ]+$|^\d(?:[.,]\d)? ?(?:/ ?10$|\D{1,12}5\b)"
_NUMBER_AND_UNIT = r"^(\d+(?:\.\d+)?) ?\p{L}*$"
# Three words that are not all capitalised, as a name's are, or a phrase written without spaces.
_PROSE = (
    r"^[^\[{].*(?:\S\s+\S+\s+[\p{Ll}\p{Lo}]|\s\p{Ll}\S*\s+\S)|[\p{Han}\p{Hiragana}\p{Thai}].{5}"
)
_SHORTEST_PROSE = 16  # bytes on average, which is more than a place or "3 days ago" has
_UNIQUE_TITLES = 0.2  # a product's name stands beside many reviews, and most titles beside one


def columns_by_content(
    table: Table, named: dict[str, int], options: ReadOptions, account: Account
) -> dict[str, int]:
    """The named columns, and those that stand for a field that is still without one."""
    columns = dict(named)
    titles = {at: title_rank(header) for at, header in enumerate(table.headers or [])}
    for field, fits in (("time", _is_time), ("rating", _is_rating), ("text", _is_prose)):
        if field in columns or field in options.columns:
            continue
        free = [
            at
            for at, rank in titles.items()
            if rank is None and at not in columns.values() and table.sample(at).len()
        ]
        free = [at for at in free if not field_named(table.title(at))]
        found = [
            at
            for at in free
            if field_of_review(table.title(at)) == field and _may_be(table, at, field)
        ]
        found = found or [
            at for at in free if not _OTHER_SUBJECT.search(table.title(at)) and fits(table, at)
        ]
        if found:
            columns[field] = only_one(table, field, found)
            account.note(
                f"{quoted(table.title(columns[field]))} was taken as `{field}` for what it holds; "
                f"--column {field}=none ignores it"
            )
    if "title" not in options.columns and options.columns.get("text") != "none":
        ranked = sorted((rank, at) for at, rank in titles.items() if rank is not None)
        for rank, at in ranked:
            if at not in columns.values() and _is_title(table, at, rank, columns):
                columns.setdefault("title", at)
    return dict(sorted(columns.items(), key=lambda item: item[1]))


def _may_be(table: Table, column: int, field: str) -> bool:
    """Beside a header that suggests the field, it is enough that the cells do not rule it out."""
    return table.share(column, r"\p{L}" if field == "text" else r"[\d★⭐]") > 0.5


def _is_time(table: Table, column: int) -> bool:
    cells, values = table.cells.to_series(column), table.sample(column)
    constant = values.n_unique() == 1 < values.len()  # the time of the export
    if constant or cells.count() < 0.9 * cells.len() or table.share(column, _DATE_LIKE) <= 0.5:
        return False
    readings = (
        read_times(values, replace(ReadOptions(time_zone="UTC"), date_order=order), Account(""))
        for order in DATE_ORDERS
    )
    return any(times.count() > values.len() / 2 for times in readings)


def _is_rating(table: Table, column: int) -> bool:
    values = table.sample(column)
    if values.n_unique() <= 2:
        said = pl.Series([table.title(column), *values.unique()])
        if said.str.contains(_RECOMMENDS).any() and table.share(column, r"^\D{1,20}$") == 1:
            return True
    written = values.str.replace(",", ".").str.extract(_NUMBER_AND_UNIT)
    numbers = written.cast(pl.Float64, strict=False).drop_nulls().to_numpy()
    if len(numbers) < 0.9 * values.len():
        return table.share(column, _STARS) > 0.9
    # Ratings reach the top of their scale and lean towards it. Row numbers only rise.
    top, rising = numbers.max(), (numbers[1:] > numbers[:-1]).all()
    in_scale = numbers.min() >= 1 and top in (5, 10) and numbers.mean() >= top / 2
    return in_scale and values.n_unique() > 1 and not rising


def _is_prose(table: Table, column: int) -> bool:
    values = table.sample(column)
    varied = values.n_unique() > values.len() / 10
    long = values.str.len_bytes().sum() >= _SHORTEST_PROSE * values.len()
    return varied and long and table.share(column, f"(?s){_PROSE}") > 1 / 3


def _is_title(table: Table, column: int, rank: int, columns: dict[str, int]) -> bool:
    cells = table.cells.to_series(column)
    if rank == 0 or not table.sample(column).len():
        return bool(table.sample(column).len())
    if "product_id" in columns:
        products = table.cells.to_series(columns["product_id"])
        pairs = pl.DataFrame({"product": products, "title": cells}).n_unique()
        if pairs == products.n_unique() < products.len():
            return False
    titles = cells.drop_nulls()
    return titles.is_unique().sum() >= _UNIQUE_TITLES * titles.len()
