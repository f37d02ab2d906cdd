"""Several files read as one stream of events."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.models.schema.frames import event_key
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.replay.reading.columns import find_column, match_columns
from shillwatch.replay.reading.formats import read_file, read_frame
from shillwatch.replay.reading.identities import CONTENT
from shillwatch.replay.reading.options import NO_COLUMN, ReadOptions
from shillwatch.replay.reading.past import Past
from shillwatch.replay.reading.result import Account, Reading, printable
from shillwatch.replay.reading.roles import add_table, evidence_count
from shillwatch.replay.reading.table import Table
from shillwatch.replay.reading.timeline import Timeline


def read_inputs(
    sources: Sequence[str | pl.DataFrame], options: ReadOptions, resumed: MemoryStore | None = None
) -> Reading:
    """Read dumps, event logs and files of reports. `-` is standard input."""
    if not sources:
        raise UserError("Name a file to read, or - for standard input")
    named = {_name(source, place): source for place, source in enumerate(sources, 1)}
    accounts = [Account(name) for name in named]
    timeline = Timeline(options, Past(resumed))
    tables: list[tuple[Table, Account]] = []
    for source, account in zip(named.values(), accounts, strict=True):
        with _blamed_on(account.file):
            if isinstance(source, pl.DataFrame):
                content = read_frame(source, options, account)
            else:
                content = read_file(source, options, account)
        if isinstance(content, Table):
            tables.append((content, account))
        else:
            timeline.logs.append(content)
    with _blamed_on(", ".join(named)):
        _check_column_options([table for table, _ in tables], options)
    _add_tables(tables, timeline)
    with _blamed_on(", ".join(named)):
        return _finish(timeline, accounts)


def _name(source: str | pl.DataFrame, place: int) -> str:
    if isinstance(source, pl.DataFrame):
        return f"frame {place}"
    return "stdin" if source == "-" else printable(str(source))


def _add_tables(tables: list[tuple[Table, Account]], timeline: Timeline) -> None:
    matched = []
    for table, account in tables:
        with _blamed_on(account.file):
            matched.append((table, match_columns(table, timeline.options), account))
    matched.sort(key=lambda entry: evidence_count(*entry[:2]), reverse=True)
    for table, columns, account in matched:
        with _blamed_on(account.file):
            add_table(table, columns, account, timeline)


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
            raise UserError(f"--column {field}={wanted} fits no column. {tables[0].describe()}")


def _finish(timeline: Timeline, accounts: list[Account]) -> Reading:
    if not any(frame.height for frame in (*timeline.logs, *timeline.reviews, *timeline.reports)):
        raise UserError("there are no reviews or events to read")
    events = timeline.events()
    notes = [note for account in accounts for note in dict.fromkeys(account.notes)]
    notes += timeline.notes
    options = timeline.options
    if options.columns and not timeline.reviews and not timeline.reports:
        notes.append("--column has no effect on an event log")
    if options.reported < 1 and timeline.truth is None:
        notes.append("--reported has no effect without a dump's label column")
    missing = [
        event_key(name) for name in (*CONTENT, *options.site_fields) if not events[name].count()
    ]
    if missing and (events["type"] == "review").any():
        notes.append(f"Missing evidence: {', '.join(missing)}")
    rejected = [row for each in accounts for row in sorted(each.rejected, key=lambda row: row.line)]
    columns = [use for account in accounts for use in account.columns]
    return Reading(events, timeline.truth, rejected, columns, notes, timeline.timed)
