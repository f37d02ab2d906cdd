"""Finding the text, the time and the rating by their cells, where no known header names them."""

import re

import polars as pl

from shillwatch.replay.reading.cells import folded
from shillwatch.replay.reading.column_names import field_named, field_of_review, title_rank
from shillwatch.replay.reading.columns import only_one
from shillwatch.replay.reading.options import DATE_ORDERS, NO_COLUMN, ReadOptions
from shillwatch.replay.reading.result import Account, quoted
from shillwatch.replay.reading.table import Table
from shillwatch.replay.reading.times import read_times

# Headers of prose, dates and small numbers that are about something other than the review.
_OTHER_SUBJECT = re.compile(
    r"(?i)repl[yi]|respon|answer|antwort|réponse|respuesta|resposta|回复|address|name|birth|join"
    r"|regist|since|scrap|crawl|version|count|helpful|useful|likes|quantity|nights|(?:\b|_)id$"
)
_RECOMMENDS = r"(?i)recom|racco|consigl|empf|voted|推荐|рекоменд"
# A quick look before any date is read: three numbers, a day and a year, Unix time or 20240523.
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
_STRAY_ROWS = 2  # such as a row of units and one of totals
_UNIQUE_TITLES = 0.2  # a product's name stands beside many reviews, and most titles beside one


def columns_by_content(
    table: Table, named: dict[str, int], options: ReadOptions, account: Account
) -> dict[str, int]:
    """The named columns, and those that stand for a field that is still without one."""
    columns = dict(named)
    for field, fits in (("time", _is_time), ("rating", _is_rating), ("text", _is_prose)):
        if field in columns or field in options.columns:
            continue
        unknown = {
            at: header
            for at, header in unused_columns(table, columns).items()
            if not field_named(header) and title_rank(header) is None and table.sample(at).len()
        }
        found = [at for at in unknown if _is_suggested(table, at, field)] or [
            at for at in unknown if not _OTHER_SUBJECT.search(unknown[at]) and fits(table, at)
        ]
        if found:
            columns[field] = only_one(table, field, found)
            account.note(
                f"{quoted(table.title(columns[field]))} was taken as `{field}` for what it holds; "
                f"--column {field}=none ignores it"
            )
    if "title" not in options.columns and options.columns.get("text") != NO_COLUMN:
        ranks = {at: title_rank(header) for at, header in unused_columns(table, columns).items()}
        titles = [(rank, at) for at, rank in ranks.items() if rank is not None]
        for rank, at in sorted(titles):
            if table.sample(at).len() and (rank == 0 or _is_reviews_title(table, at, columns)):
                columns.setdefault("title", at)
    return dict(sorted(columns.items(), key=lambda item: item[1]))


def unused_columns(table: Table, columns: dict[str, int]) -> dict[int, str]:
    return {at: name for at, name in enumerate(table.headers or []) if at not in columns.values()}


def _is_suggested(table: Table, column: int, field: str) -> bool:
    """Under a header such as `review_rate`, it is enough that the cells could be the field."""
    possible = r"\p{L}" if field == "text" else r"[\d★⭐]"
    return field_of_review(table.title(column)) == field and table.share(column, possible) > 0.5


def _is_time(table: Table, column: int) -> bool:
    cells, values = table.cells.to_series(column), table.sample(column)
    constant = values.n_unique() == 1 < values.len()  # the time of the export
    if constant or table.share(column, _DATE_LIKE) <= 0.5:
        return False
    filled_rows = table.cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
    # Rows without a time are rejected, so a column that many reviews lack must not be taken.
    if cells.count() < min(0.9 * filled_rows, max(filled_rows - _STRAY_ROWS, 0.75 * filled_rows)):
        return False
    readings = (
        read_times(values, ReadOptions(time_zone="UTC", date_order=order), Account(""))
        for order in DATE_ORDERS
    )
    return any(times.count() > values.len() / 2 for times in readings)


def _is_rating(table: Table, column: int) -> bool:
    values = table.sample(column)
    words, counts = folded(values).drop_nulls().value_counts(sort=True).head(2).get_columns()
    two_words = counts.sum() > 0.8 * values.len() and words.str.contains(r"^\D{1,20}$").all()
    if two_words and pl.Series([table.title(column), *words]).str.contains(_RECOMMENDS).any():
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


def _is_reviews_title(table: Table, column: int, columns: dict[str, int]) -> bool:
    """A column called just `title` may hold the names of products."""
    if not columns.keys() & {"text", "user_id", "time"}:
        return False
    cells = table.cells.to_series(column)
    if "product_id" in columns:
        products = table.cells.to_series(columns["product_id"])
        pairs = pl.DataFrame({"product": products, "title": cells}).n_unique()
        if pairs == products.n_unique() < products.len():
            return False
    titles = cells.drop_nulls()
    return titles.is_unique().sum() >= _UNIQUE_TITLES * titles.len()
