"""A table's rows as reviews, or as reports on reviews."""

import polars as pl

from shillwatch.models.schema.events import MAX_ID_LENGTH, MAX_TEXT_LENGTH
from shillwatch.models.schema.frames import event_key, frame_type
from shillwatch.models.sentences import counted
from shillwatch.replay.reading.attributes import read_attribute, unreadable
from shillwatch.replay.reading.cells import NO_VALUE, is_absent, trimmed
from shillwatch.replay.reading.columns import CLOCK
from shillwatch.replay.reading.identities import ID_FIELDS, content_ids, read_ids
from shillwatch.replay.reading.labels import read_labels
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.ratings import read_ratings
from shillwatch.replay.reading.result import Account, ColumnUse, quoted
from shillwatch.replay.reading.table import Table
from shillwatch.replay.reading.times import is_dayless, read_times

# `fake` is null in a file without labels, and `time` where the day is unknown.
# `row_hash` tells apart rows that have the same derived id.
ROW_SCHEMA = pl.Schema(
    dict.fromkeys(("review_id", "user_id", "ip", "product_id", "text"), pl.String())
    | dict.fromkeys(("rating", "time", "label_time"), pl.Float64())
    | {"fake": pl.Boolean(), "row_hash": pl.UInt64()}
)
CONTENT = ("user_id", "ip", "product_id", "rating", "time", "text")
_NOT_A_TIME = "is no date from 1970 to 2200 in a known form and zone (see --time-zone)"
_UNREADABLE = {
    "time": _NOT_A_TIME,
    "label_time": _NOT_A_TIME,
    "rating": "is no number on the scale (see --rating-scale)",
}


class DumpReader:
    """Converts one table column by column, and keeps the first fault of each row."""

    def __init__(
        self, table: Table, columns: dict[str, int], options: ReadOptions, account: Account
    ) -> None:
        self._table, self._columns, self._options, self._account = table, columns, options, account
        self._faults: dict[int, str] = {}
        self._dayless: list[int] = []
        self._site_fields = options.site_fields
        self._row_schema = ROW_SCHEMA | {n: frame_type(f) for n, f in self._site_fields.items()}
        self._cells = self._filled_rows()

    def reviews(self, ids: pl.DataFrame | None = None) -> pl.DataFrame:
        """`ids`, from another reader of the same table, replace those that this one finds."""
        self._account.advice["the time"] = ". Read the file undated with --column time=none"
        self._refuse_fragments()
        rows = self._converted()
        if rows["time"].count():
            empty = rows["time"].is_null() & ~rows["row"].is_in(self._dayless)
            self._fault(empty, "the time is missing")
        rows = self._with_ids(rows)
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
        skipped = rows.select(pl.all_horizontal(pl.all().is_null())).to_series()
        if skipped.any():
            unused = trimmed(self._table.cells.filter(skipped))
            filled = unused.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            cause = "the row is empty in every column that is used"
            self._faults |= dict.fromkeys(skipped.arg_true().filter(filled), cause)
        if (headers := self._table.headers) and len(cells) > 1:
            same = [pl.col(f).eq_missing(headers[c].strip()) for f, c in self._columns.items()]
            # The first cell of a second header may carry a byte-order mark.
            skipped |= rows.select(pl.all_horizontal(same[1:])).to_series()
        rows = rows.with_row_index("row").filter(~skipped)
        if CLOCK in cells:
            day = pl.col("time").str.strip_suffix(" 00:00:00")
            clock = pl.col(CLOCK).str.replace(r"^1899-12-3[01] ", "").fill_null("")
            rows = rows.with_columns(time=day + " " + clock)
        return rows

    def _converted(self) -> pl.DataFrame:
        converted = {field: self._convert(field) for field in self._columns if field != CLOCK}
        rows = self._cells.select("row", **converted).rename({"label": "fake"}, strict=False)
        if "label_time" in converted and "label" not in converted:
            rows = rows.with_columns(fake=pl.col("label_time").is_not_null())
        absent = {
            name: pl.lit(None, kind) for name, kind in self._row_schema.items() if name not in rows
        }
        return rows.with_columns(**absent).with_columns(pl.col("rating").replace(0, None))

    def _convert(self, field: str) -> pl.Series:
        cells = self._cells[field]
        if field == "label":
            header = self._table.title(self._columns[field])
            return read_labels(cells, header, self._options, self._account)
        site_field, key = self._site_fields.get(field), event_key(field)
        if field == "text":
            return cells
        if field == "title":
            return cells.set(cells.str.to_lowercase().is_in(NO_VALUE).fill_null(False), None)
        if field in ID_FIELDS or (site_field and site_field.has_ids):
            self._refuse_longer(cells, key, MAX_ID_LENGTH)
            is_category = site_field and not site_field.is_link
            return cells if is_category else read_ids(cells, key, self._account)
        self._account.advice[f"`{key}`"] = f". Say --column {key}=HEADER or --column {key}=none"
        if site_field:
            values = read_attribute(site_field, cells, self._options, self._account)
        else:
            read = read_ratings if field == "rating" else read_times
            values = read(cells, self._options, self._account)
        if values.null_count() > cells.null_count():
            problem = unreadable(site_field) if site_field else _UNREADABLE[field]
            failed = self._cells.filter(values.is_null())
            failed = failed.filter(~is_absent(failed[field]))
            if field == "time":
                failed = self._without_dayless(failed)
            for row, cell in failed.select("row", field).rows():
                self._faults.setdefault(row, f"`{key}` {problem}: {quoted(cell)}")
        return values

    def _without_dayless(self, failed: pl.DataFrame) -> pl.DataFrame:
        """A time such as "May 2024" or "3 days ago" is no fault, and leaves its row undated."""
        dayless = is_dayless(failed["time"])
        self._dayless = failed["row"].filter(dayless).to_list()
        if self._dayless:
            self._account.note(
                f"the time names no day in {counted(len(self._dayless), 'row')}, "
                f"as in {quoted(failed['time'].filter(dayless)[0])}, so they are undated"
            )
        return failed.filter(~dayless)

    def _refuse_longer(self, cells: pl.Series, key: str, longest: int) -> None:
        if (cells.str.len_bytes() > longest).any():
            cause = f"`{key}` is longer than {longest:,} characters"
            self._fault(cells.str.len_chars() > longest, cause)

    def _fault(self, faulty: pl.Series, cause: str) -> None:
        for row in self._cells["row"].filter(faulty):
            self._faults.setdefault(row, cause)

    def _refuse_fragments(self) -> None:
        """A footer, a remark or the rest of a broken line would pass for a review with an id."""
        first, *others = self._columns
        if len({*others} - {"title"}) > 1 and first not in ("text", "title"):
            alone = self._cells.select(pl.all_horizontal(pl.col(others).is_null())).to_series()
            self._fault(alone, "the row has nothing but its first cell")

    def _with_ids(self, rows: pl.DataFrame) -> pl.DataFrame:
        nameless = rows["review_id"].is_null()
        if not nameless.any():
            return rows
        self._account.note(f"{counted(int(nameless.sum()), 'row')} got an id from their content")
        content = rows.select(CONTENT)
        if "user_id" in self._columns:  # even a masked name tells two reviews apart
            content = content.with_columns(pl.col("user_id").fill_null(self._cells["user_id"]))
        if not {"user_id", "time"} <= self._columns.keys():  # then any other cell has to
            # A title or a declared field must not change an id, so it counts as any other cell.
            as_others = {"title", *self._site_fields}
            used = {at for name, at in self._columns.items() if name not in as_others}
            others = self._table.cells.drop(pl.selectors.by_index(*used | self._table.sparse))
            rest = pl.concat_str(pl.all(), separator="\x1f", ignore_nulls=True)
            filled = trimmed(others[rows["row"]]).select(rest).to_series() if others.width else None
            content = content.with_columns(rest=filled)
        derived = content_ids(content.filter(nameless), content.columns)
        return rows.with_columns(
            rows["review_id"].clone().scatter(nameless.arg_true(), derived),
            row_hash=pl.when(nameless).then(self._row_hashes(rows)),
        )

    def _row_hashes(self, rows: pl.DataFrame) -> pl.Series:
        """Times and ratings that were read count as values, so their spelling does not matter."""
        cells = self._table.cells[rows["row"]]
        for field in {"time", "rating"} & self._columns.keys():
            written = cells.to_series(self._columns[field])
            cells = cells.with_columns(written.set(rows[field].is_not_null(), None))
        return cells.hash_rows()

    def _usable(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self._faults:
            faulty = sorted(self._faults)
            rows = rows.filter(~pl.col("row").is_in(faulty))
            for row, line in zip(faulty, self._table.lines().gather(faulty), strict=True):
                self._account.reject(line, self._faults[row], self._table.content(row))
                self._account.stop_early_if_hopeless(rows.height)
        self._account.stop_if_mostly_unusable(rows.height)
        for field, column in self._columns.items():
            use = ColumnUse(
                self._account.file,
                self._table.title(column),
                "time" if field == CLOCK else event_key(field),
            )
            self._account.columns.append(use)
        return rows.select(list(self._row_schema))
