"""Several files read as one stream of events."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from models.errors import UserError
from replay.reading.columns import CLOCK, describe, find_column, match_columns
from replay.reading.dump import CONTENT, DumpReader
from replay.reading.formats import read_file
from replay.reading.options import NO_COLUMN, ReadOptions
from replay.reading.result import Account, Reading, printable
from replay.reading.table import Table
from replay.reading.timeline import Timeline

_REPORT_FIELDS = {"review_id", "time", CLOCK, "label", "label_time"}
_HOW_TO_NAME = "Name them with --column FIELD=HEADER_OR_NUMBER, as in --column text=4"


def read_inputs(paths: Sequence[str], options: ReadOptions) -> Reading:
    """Read dumps, event logs and files of reports. `-` is standard input."""
    if not paths:
        raise UserError("Name a file to read, or - for standard input")
    accounts = {path: Account("stdin" if path == "-" else str(path)) for path in paths}
    timeline = Timeline(options)
    tables: list[tuple[Table, Account]] = []
    for path, account in accounts.items():
        with _blamed_on(account.file):
            content = read_file(path, options, account)
        if isinstance(content, Table):
            tables.append((content, account))
        else:
            timeline.logs.append(content)
    with _blamed_on(", ".join(account.file for account in accounts.values())):
        _check_column_options([table for table, _ in tables], options)
    # The widest first: a narrow file is known for reports by the reviews that it names.
    for table, account in sorted(tables, key=lambda entry: -entry[0].cells.width):
        with _blamed_on(account.file):
            _add_table(table, account, timeline)
    with _blamed_on(", ".join(account.file for account in accounts.values())):
        return _finish(timeline, list(accounts.values()))


@contextmanager
def _blamed_on(file: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(printable(f"{file}: {error}")) from None
    except MemoryError:
        raise UserError(printable(f"{file}: it does not fit in memory; split it")) from None


def _check_column_options(tables: list[Table], options: ReadOptions) -> None:
    for field, wanted in options.columns.items():
        fits = any(find_column(table, wanted) is not None for table in tables)
        if tables and wanted != NO_COLUMN and not fits:
            raise UserError(f"--column {field}={wanted} fits no column. {describe(tables[0])}")


def _add_table(table: Table, account: Account, timeline: Timeline) -> None:
    options = timeline.options
    if table.cells.is_empty():
        account.stop_if_mostly_unusable(0)
        account.note("it has no rows")
        return
    if table.cells.width == 1 and _names_known_reviews(table, 0, timeline):
        columns = {"review_id": 0}
    else:
        columns = match_columns(table, options)
    if not columns and table.cells.width == 1 and not table.headers:
        columns = {"text": 0}
    reader = DumpReader(table, columns, options, account) if columns else None
    if reader and not columns.keys() <= _REPORT_FIELDS:
        timeline.reviews.append(reader.reviews())
    elif reader and _holds_reports(table, columns, timeline):
        timeline.reports.append(reader.reports())
        account.note("read as reports of fake reviews")
    else:
        raise UserError(
            "no column is known as the text, user, IP, product or rating. "
            f"{describe(table)}. {_HOW_TO_NAME}"
        )
    unused = [table.title(n) for n in range(table.cells.width) if n not in columns.values()]
    if unused := [title for title in unused if not title.startswith("column ")]:
        account.note(f"not used: {', '.join(unused[:20])}{', …' * (len(unused) > 20)}")


def _holds_reports(table: Table, columns: dict[str, int], timeline: Timeline) -> bool:
    """A dump whose other columns went unrecognised must not pass for a list of fakes."""
    if "review_id" not in columns:
        return False
    if len(columns) == table.cells.width and (timeline.reviews or timeline.logs):
        return True
    says_so = "label_time" in columns or ("label" in columns and len(columns) == table.cells.width)
    return says_so or _names_known_reviews(table, columns["review_id"], timeline)


def _names_known_reviews(table: Table, column: int, timeline: Timeline) -> bool:
    ids = table.cells.to_series(column).drop_nulls().str.strip_chars()
    known = [pl.Series(dtype=pl.String)]
    known += [frame["review_id"] for frame in (*timeline.reviews, *timeline.logs)]
    return ids.is_in(pl.concat(known).implode()).sum() >= max(1, ids.len() / 2)


def _finish(timeline: Timeline, accounts: list[Account]) -> Reading:
    if not any(frame.height for frame in (*timeline.logs, *timeline.reviews, *timeline.reports)):
        raise UserError("there are no reviews or events to read")
    events = timeline.events()
    notes = [note for account in accounts for note in dict.fromkeys(account.notes)]
    notes += timeline.notes
    missing = [name for name in CONTENT if not events[name].count()]
    if missing and (events["type"] == "review").any():
        notes.append(f"Missing evidence: {', '.join(missing)}")
    return Reading(
        events=events,
        truth=timeline.truth,
        rejected=[
            row
            for account in accounts
            for row in sorted(account.rejected, key=lambda row: row.line)
        ],
        columns=[use for account in accounts for use in account.columns],
        notes=notes,
        timed=timeline.timed,
    )
