"""Whether a table holds reviews, or reports on reviews. A mistake here would invent labels."""

from dataclasses import replace

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.replay.reading.column_content import columns_by_content
from shillwatch.replay.reading.column_names import plain_name
from shillwatch.replay.reading.columns import CLOCK, match_columns
from shillwatch.replay.reading.dump import DumpReader
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.result import Account, listed, quoted
from shillwatch.replay.reading.table import Table
from shillwatch.replay.reading.timeline import Timeline

_REPORT_FIELDS = {"review_id", "time", CLOCK, "label", "label_time"}
_REPORT_REMARKS = ("reason", "source", "note", "report", "actor", "原因", "理由", "备注", "举报")


def evidence_count(table: Table, columns: dict[str, int]) -> tuple[bool, int]:
    """Tables are added from the highest down, so that reports find their reviews there."""
    return table.cells.width > 1, len(columns.keys() - _REPORT_FIELDS)


def add_table(table: Table, columns: dict[str, int], account: Account, timeline: Timeline) -> None:
    if table.cells.is_empty():
        account.stop_if_mostly_unusable(0)
        account.note("it has no rows")
        return
    if table.cells.width == 1 and _names_known_reviews(table, 0, timeline):
        columns = {"review_id": 0}
    elif table.cells.width == 1 and not columns and _is_prose(table.cells.to_series()):
        columns = {"text": 0}
    if _holds_reports(table, columns, timeline):
        columns = {field: column for field, column in columns.items() if field in _REPORT_FIELDS}
        timeline.reports.append(DumpReader(table, columns, timeline.options, account).reports())
        account.note("read as reports of fake reviews")
    else:
        columns = columns_by_content(table, columns, timeline.options, account)
        timeline.reviews.append(_reviews(table, columns, timeline.options, account))
    if unused := [header.strip() for header in table.unused(columns).values() if header.strip()]:
        account.note(f"not used: {listed(unused)}")


def _reviews(
    table: Table, columns: dict[str, int], options: ReadOptions, account: Account
) -> pl.DataFrame:
    if not columns.keys() - _REPORT_FIELDS:
        raise UserError(
            f"no column is known as the text, user, IP, product or rating. {table.describe()}. "
            "Name them with --column FIELD=HEADER_OR_NUMBER, as in --column text=4"
        )
    ids = _ids_without_site_fields(table, columns, options) if options.site_fields else None
    return DumpReader(table, columns, options, account).reviews(ids)


def _ids_without_site_fields(
    table: Table, columns: dict[str, int], options: ReadOptions
) -> pl.DataFrame | None:
    """Declaring a field changes no review's id, even if it takes a built-in field's column."""
    built_in = {name: at for name, at in columns.items() if name not in options.site_fields}
    keys = {field.key for field in options.site_fields.values()}
    asked = {name: wanted for name, wanted in options.columns.items() if name not in keys}
    plain, unheard = replace(options, columns=asked, declared=None), Account("")
    try:
        undeclared = columns_by_content(table, match_columns(table, plain), plain, unheard)
        if undeclared and undeclared != built_in:
            return DumpReader(table, undeclared, plain, unheard).ids()
    except UserError:
        pass  # the file cannot be read without the declarations, so it has no other ids
    return None


def _is_prose(cells: pl.Series) -> bool:
    """Ids have neither spaces nor characters beyond ASCII."""
    return cells.str.contains(r"\S \S|[^\x00-\x7f]").any()


def _holds_reports(table: Table, columns: dict[str, int], timeline: Timeline) -> bool:
    if "review_id" not in columns or columns.keys() & {"text", "rating"}:
        return False
    others = [
        table.title(column)
        for column in range(table.cells.width)
        if column not in (columns.get(field) for field in _REPORT_FIELDS)
        and not any(word in plain_name(table.title(column)) for word in _REPORT_REMARKS)
        and table.cells.to_series(column).count()
    ]
    labelled = bool(columns.keys() & {"label", "label_time"})
    if not others:
        return labelled or bool(timeline.reviews or timeline.logs)
    if not _names_known_reviews(table, columns["review_id"], timeline):
        return False
    if not labelled and not columns.keys() & {"ip", "product_id"}:
        raise UserError(
            f"it names reviews of another file, but {quoted(others[0])} is no part of a report. "
            "If these are reports of fakes, remove that column or add a `label` column"
        )
    return labelled and not columns.keys() & {"ip", "product_id"}


def _names_known_reviews(table: Table, column: int, timeline: Timeline) -> bool:
    known = [frame["review_id"] for frame in (*timeline.reviews, *timeline.logs)]
    if not known:
        return False
    ids = table.cells.to_series(column).drop_nulls().str.strip_chars()
    return ids.is_in(pl.concat(known).implode()).sum() >= max(1, ids.len() / 2)
