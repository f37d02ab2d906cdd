"""A table's rows as reviews, or as reports on reviews."""

import polars as pl

from shillwatch.models.schema.events import (
    EARLIEST_ATTRIBUTE_TIME,
    EARLIEST_TIME,
    MAX_ID_LENGTH,
    MAX_TEXT_LENGTH,
)
from shillwatch.models.schema.frames import event_key, frame_type
from shillwatch.models.sentences import counted
from shillwatch.replay.reading.attributes import read_booleans, read_numbers
from shillwatch.replay.reading.cells import NO_VALUE, by_distinct, folded, only, trimmed
from shillwatch.replay.reading.columns import CLOCK
from shillwatch.replay.reading.identities import CONTENT, ID_FIELDS, content_ids, read_ids
from shillwatch.replay.reading.labels import read_labels
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.ratings import read_ratings
from shillwatch.replay.reading.result import Account, ColumnUse, quoted
from shillwatch.replay.reading.table import Table
from shillwatch.replay.reading.times import is_dayless, read_times

# `fake` is null in a file without labels, and `time` where the day is unknown.
# `row_hash` tells apart rows that have the same derived id.
_ROW_SCHEMA = pl.Schema(
    dict.fromkeys(("review_id", "user_id", "ip", "product_id", "text"), pl.String())
    | dict.fromkeys(("rating", "time", "label_time"), pl.Float64())
    | {"fake": pl.Boolean(), "row_hash": pl.UInt64()}
)


class DumpReader:
    """Converts one table column by column, and keeps the first fault of each row."""

    def __init__(
        self, table: Table, columns: dict[str, int], options: ReadOptions, account: Account
    ) -> None:
        self._table, self._options, self._account = table, options, account
        self._columns = dict(sorted(columns.items(), key=lambda item: item[1]))
        self._faults: dict[int, str] = {}
        self._schema = _ROW_SCHEMA | {n: frame_type(f) for n, f in options.site_fields.items()}
        self._cells = self._filled_rows()

    def reviews(self, ids: pl.DataFrame | None = None) -> pl.DataFrame:
        """`ids`, from another reader of the same table, replace those that this one finds."""
        self._refuse_fragments()
        rows = self._with_ids(self._converted())
        if 0 < rows["time"].count() < rows.height:
            cause = "the time is missing; --column time=none ignores the column"
            self._fault(_is_absent(self._cells["time"]), cause)
        if ids is not None:
            rows = rows.update(ids, on="row")
        if "title" in rows:  # only now, so that a title is no part of a derived id
            text = pl.concat_str("title", "text", separator="\n", ignore_nulls=True)
            rows = rows.with_columns(text=text.replace("", None))
        self._refuse_longer(rows["text"], "text", MAX_TEXT_LENGTH)
        return self._usable(rows)

    def ids(self) -> pl.DataFrame:
        return self._with_ids(self._converted()).select("row", "review_id", "row_hash")

    def reports(self) -> pl.DataFrame:
        rows = self._converted()
        self._fault(rows["review_id"].is_null(), "the report names no review")
        return self._usable(rows).filter(pl.col("fake").fill_null(True))

    def _filled_rows(self) -> pl.DataFrame:
        """The cells of each field, without empty rows and repeats of the header."""
        cells = {field: pl.nth(column) for field, column in self._columns.items()}
        rows = trimmed(self._table.cells.select(**cells))
        skipped = _is_empty(rows)
        filled = ~_is_empty(trimmed(self._table.cells.filter(skipped)))
        cause = "the row is empty in every column that is used"
        self._faults |= dict.fromkeys(skipped.arg_true().filter(filled), cause)
        if (headers := self._table.headers) and len(cells) > 1:
            same = [pl.col(f).eq_missing(headers[c].strip()) for f, c in self._columns.items()]
            # The first cell of a second header may carry a byte-order mark.
            skipped |= rows.select(pl.all_horizontal(same[1:])).to_series()
        if CLOCK in cells:
            day = pl.col("time").str.strip_suffix(" 00:00:00")
            clock = pl.col(CLOCK).str.replace(r"^1899-12-3[01] ", "").fill_null("")
            rows = rows.with_columns(time=day + " " + clock)
        return rows.with_row_index("row").filter(~skipped)

    def _converted(self) -> pl.DataFrame:
        converted = {field: self._convert(field) for field in self._columns if field != CLOCK}
        rows = self._cells.select("row", **converted).rename({"label": "fake"}, strict=False)
        if "label_time" in converted and "label" not in converted:
            rows = rows.with_columns(fake=pl.col("label_time").is_not_null())
        absent = {
            name: pl.lit(None, kind) for name, kind in self._schema.items() if name not in rows
        }
        return rows.with_columns(**absent).with_columns(pl.col("rating").replace(0, None))

    def _convert(self, field: str) -> pl.Series:
        cells, options, account = self._cells[field], self._options, self._account
        key, declared = event_key(field), options.site_fields.get(field)
        if field in ID_FIELDS or (declared and declared.has_ids):
            self._refuse_longer(cells, key, MAX_ID_LENGTH)
            return cells if declared and not declared.is_link else read_ids(cells, key, account)
        match declared.kind if declared else field:
            case "text":
                return cells
            case "title":
                return only(cells, ~cells.str.to_lowercase().is_in(NO_VALUE))
            case "label":
                return read_labels(cells, self._table.title(self._columns[field]), options, account)
            case "rating":
                values = read_ratings(cells, options, account)
                problem = "is no number on the scale (see --rating-scale)"
            case "boolean":
                values = by_distinct(cells, read_booleans)
                problem = "is neither true nor false (other words need the type `category`)"
            case "number":
                values = by_distinct(cells, lambda each: read_numbers(each, key, account))
                problem = "is no number"
            case _:
                earliest = EARLIEST_ATTRIBUTE_TIME if declared else EARLIEST_TIME
                values = read_times(cells, options, account, earliest)
                years = "1900 to 2200" if declared else "1970 to 2200"
                problem = f"is no date from {years} in a known form and zone (see --time-zone)"
        failed = self._cells.filter(values.is_null() & cells.is_not_null()).select("row", field)
        failed = failed.filter(~_is_absent(failed[field]))
        for row, cell in (self._without_dayless(failed) if field == "time" else failed).rows():
            cause = f"`{key}` {problem}: {quoted(cell)}; --column {key}=none ignores the column"
            self._faults.setdefault(row, cause)
        return values

    def _without_dayless(self, failed: pl.DataFrame) -> pl.DataFrame:
        """A time such as "May 2024" or "3 days ago" is no fault, and leaves its row undated."""
        dayless = is_dayless(failed["time"])
        if dayless.any():
            self._account.note(
                f"the time names no day in {counted(int(dayless.sum()), 'row')}, "
                f"as in {quoted(failed['time'].filter(dayless)[0])}, so they are undated"
            )
        return failed.filter(~dayless)

    def _refuse_longer(self, cells: pl.Series, key: str, longest: int) -> None:
        if (cells.str.len_bytes() > longest).any():
            cause = f"`{key}` is longer than {longest:,} characters"
            self._fault(cells.str.len_chars() > longest, cause)

    def _refuse_fragments(self) -> None:
        """A footer, a remark or the rest of a broken line would pass for a review with an id."""
        first, *others = self._columns
        if len({*others} - {"title"}) > 1 and first not in ("text", "title"):
            self._fault(_is_empty(self._cells[others]), "the row has nothing but its first cell")

    def _fault(self, faulty: pl.Series, cause: str) -> None:
        for row in self._cells["row"].filter(faulty):
            self._faults.setdefault(row, cause)

    def _with_ids(self, rows: pl.DataFrame) -> pl.DataFrame:
        nameless = rows["review_id"].is_null()
        if not nameless.any():
            return rows
        self._account.note(f"{counted(int(nameless.sum()), 'row')} got an id from their content")
        content, cells = rows.select(CONTENT), self._table.cells[rows["row"]]
        if "user_id" in self._columns:  # even a masked name tells two reviews apart
            content = content.with_columns(pl.col("user_id").fill_null(self._cells["user_id"]))
        if not {"user_id", "time"} <= self._columns.keys():  # then any other cell has to
            # A title or a declared field must not change an id, so it counts as any other cell.
            as_others = {"title", *self._options.site_fields}
            used = {at for name, at in self._columns.items() if name not in as_others}
            others = cells.drop(pl.selectors.by_index(*used | self._table.sparse))
            rest = pl.concat_str(pl.all(), separator="\x1f", ignore_nulls=True)
            filled = trimmed(others).select(rest).to_series() if others.width else None
            content = content.with_columns(rest=filled)
        # Times and ratings that were read count as values, so their spelling does not matter.
        for field in {"time", "rating"} & self._columns.keys():
            cells = cells.with_columns(only(cells[:, self._columns[field]], rows[field].is_null()))
        return rows.with_columns(
            pl.col("review_id").fill_null(content_ids(content)),
            row_hash=pl.when(nameless).then(cells.hash_rows()),
        )

    def _usable(self, rows: pl.DataFrame) -> pl.DataFrame:
        table, account = self._table, self._account
        if faulty := sorted(self._faults):
            rows = rows.filter(~pl.col("row").is_in(faulty))
            for row, line in zip(faulty, table.lines().gather(faulty), strict=True):
                account.reject(line, self._faults[row], table.content(row), rows.height)
        account.stop_if_mostly_unusable(rows.height)
        for field, column in self._columns.items():
            key = "time" if field == CLOCK else event_key(field)
            account.columns.append(ColumnUse(account.file, table.title(column), key))
        return rows.select(list(self._schema))


def _is_empty(cells: pl.DataFrame) -> pl.Series:
    return cells.select(pl.all_horizontal(pl.all().is_null())).to_series()


def _is_absent(cells: pl.Series) -> pl.Series:
    return by_distinct(cells, folded).replace("-", None).is_null()
