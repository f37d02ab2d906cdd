"""Finding the text, the time and the rating by their cells, where no known header names them."""

import re

import polars as pl

from shillwatch.replay.reading.column_names import field_hinted, field_named, ranked_field
from shillwatch.replay.reading.columns import only_one, with_clock
from shillwatch.replay.reading.options import DATE_ORDERS, NO_COLUMN, ReadOptions
from shillwatch.replay.reading.ratings import written_ratings
from shillwatch.replay.reading.result import Account, quoted
from shillwatch.replay.reading.table import Table
from shillwatch.replay.reading.times import read_times

# Headers of prose, dates and small numbers that are about something other than the review.
_OTHER_SUBJECT = re.compile(
    r"(?i)repl[yi]|r[ei]spo[ns]|answer|antwort|réponse|respuesta|ответ|回复|返信|address|name|birth"
    r"|join|regist|since|scrap|crawl|version|count|helpful|useful|likes|quantity|nights"
    r"|(?:\b|_)id$|(?:product|hotel|user|author)\w*\."
)
_LATER_TIME = re.compile(r"(?i)update|modif|edit")  # taken only if there is no other
_RECOMMENDS = r"(?i)recom|racco|consigl|empf|voted|推荐|рекоменд"
# A quick look before any date is read: three numbers, a day and a year, Unix time or 20240523.
_DATE_LIKE = (
    r"^.{0,40}\d(?:\D+\d+\D+\d|\D{3,}\d{4}|\D+\d{4}\D)|, \d{4}|^1\d{9}(?:\d{3})?$|^20\d{6}$"
)
# Three words that are not all capitalised, as a name's are, or a phrase written without spaces.
_PROSE = (
    r"(?s)^[^\[{].*(?:\S\s+\S+\s+[\p{Ll}\p{Lo}]|\s\p{Ll}\S*\s+\S)"
    r"|[\p{Han}\p{Hiragana}\p{Thai}].{5}"
)
_SHORTEST_PROSE = 16  # bytes on average, which is more than a place or "3 days ago" has
_STRAY_ROWS = 2  # such as a row of units and one of totals
_UNIQUE_TITLES = 0.2  # a product's name stands beside many reviews, and most titles beside one


def columns_by_content(
    table: Table, named: dict[str, int], options: ReadOptions, account: Account
) -> dict[str, int]:
    """The named columns, and those that stand for a field that is still without one."""
    columns = dict(named)
    for field in ("time", "rating", "text"):
        if field not in {*columns, *options.columns} and (found := _fitting(table, columns, field)):
            columns[field] = only_one(table, field, found)
            account.note(
                f"{quoted(table.title(columns[field]))} was taken as `{field}` for what it holds; "
                f"--column {field}=none ignores it"
            )
    if "title" not in options.columns and options.columns.get("text") != NO_COLUMN:
        unused = _open_columns(table, columns)
        titles = [at for at in unused if field_hinted(unused[at]) == "title"]
        sure = [at for at in titles if ranked_field(unused[at]) == ("title", 0)]
        if found := sure or [at for at in titles if _is_reviews_title(table, at, columns)]:
            columns["title"] = found[0]
    return with_clock(table, columns)


def _open_columns(table: Table, columns: dict[str, int]) -> dict[int, str]:
    return {
        at: header
        for at, header in table.unused(columns).items()
        if not _OTHER_SUBJECT.search(header) and table.sample(at).len()
    }


def _fitting(table: Table, columns: dict[str, int], field: str) -> list[int]:
    unknown = {
        at: header
        for at, header in _open_columns(table, columns).items()
        if not field_named(header) and field_hinted(header) != "title"
    }
    # Under a header such as `review_rate`, it is enough that the cells could be the field.
    possible = r"\p{L}" if field == "text" else r"[\d★⭐]"
    hinted = [at for at in unknown if field_hinted(unknown[at]) == field]
    fits = {"time": _is_time, "rating": _is_rating, "text": _is_prose}[field]
    found = [at for at in hinted if table.share(at, possible) > 0.5]
    found = found or [at for at in unknown if fits(table, at)]
    return [at for at in found if not _LATER_TIME.search(unknown[at])] or found


def _is_time(table: Table, column: int) -> bool:
    cells, values = table.cells.to_series(column), table.sample(column)
    constant = values.n_unique() == 1 < values.len()  # the time of the export
    if constant or table.share(column, _DATE_LIKE) <= 0.5:
        return False
    filled_rows = table.cells.select(pl.any_horizontal(pl.all().is_not_null()).sum()).item()
    # Rows without a time are rejected, so a column that many reviews lack must not be taken.
    if cells.count() < min(0.9 * filled_rows, max(filled_rows - _STRAY_ROWS, 0.75 * filled_rows)):
        return False
    ways = (ReadOptions(time_zone="UTC", date_order=order) for order in DATE_ORDERS)
    return any(read_times(values, way, Account("")).count() > values.len() / 2 for way in ways)


def _is_rating(table: Table, column: int) -> bool:
    values = table.sample(column)
    ratings = written_ratings(values).drop_nulls("value")
    if ratings.height < 0.9 * values.len():
        return False
    if not values.str.contains(r"[\d★⭐]").any():  # yes and no could answer any question
        return pl.Series([table.title(column), *values]).str.contains(_RECOMMENDS).any()
    if ratings["top"].is_in([5.0, 10.0]).sum() > 0.9 * ratings.height:
        return True
    numbers = ratings["value"].to_numpy()
    if not (numbers % 10).any():  # as in `bubble_40`
        numbers = numbers / 10
    # Ratings reach the top of their scale and lean towards it. Row numbers only rise.
    stars = numbers[(numbers >= 1) & (numbers <= 10)]
    if len(stars) < 0.9 * len(numbers) or (stars[1:] > stars[:-1]).all():
        return False
    return stars.max() in (5, 10) and stars.min() < stars.max() <= 2 * stars.mean()


def _is_prose(table: Table, column: int) -> bool:
    values = table.sample(column)
    # "12 people found this helpful" is one sentence, whatever its number.
    varied = values.str.replace_all(r"\d+", "").n_unique() > values.len() / 10
    long = values.str.len_bytes().sum() >= _SHORTEST_PROSE * values.len()
    return varied and long and table.share(column, _PROSE) > 1 / 3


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
    return cells.drop_nulls().is_unique().sum() >= _UNIQUE_TITLES * cells.count()
