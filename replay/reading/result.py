"""What reading gives back: the events, and an account of everything else in the files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from statistics import mode

import msgspec
import polars as pl

from shillwatch.models.errors import UserError
from shillwatch.models.sentences import counted
from shillwatch.replay.reading.limits import MAX_REJECTED_CONTENT

_SHOWN_REJECTIONS = 3
_SHOWN_VALUES = 20
_EARLY_STOP_ROWS = 10_000


class Rejection(msgspec.Struct, frozen=True, gc=False):
    """A row that could not be used. In Excel, Parquet and a JSON array, `line` is its number."""

    file: str
    line: int
    cause: str
    content: str


class ColumnUse(msgspec.Struct, frozen=True):
    file: str
    column: str
    field: str


@dataclass(frozen=True)
class Reading:
    events: pl.DataFrame
    truth: pl.DataFrame | None = None
    rejected: list[Rejection] = field(default_factory=list)
    columns: list[ColumnUse] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    timed: bool = True

    def summary_lines(self) -> list[str]:
        """What was read and how, as plain text that is safe for a terminal."""
        lines = [self._totals()]
        for file in dict.fromkeys(use.file for use in self.columns):
            uses = (f"{use.column} -> {use.field}" for use in self.columns if use.file == file)
            lines.append(f"{file}: {', '.join(uses)}")
        lines += self.notes
        if self.rejected:
            lines.append(f"Rejected {counted(len(self.rejected), 'row')}, such as:")
            shown = self.rejected[:_SHOWN_REJECTIONS]
            lines += [f"  {row.file} line {row.line}: {row.cause}" for row in shown]
        return [printable(line) for line in lines]

    def _totals(self) -> str:
        kinds = self.events["type"].value_counts().sort("type").iter_rows()
        totals = "Read " + ", ".join(counted(count, kind) for kind, count in kinds)
        if not self.timed or self.events.is_empty():
            return totals
        first, last = (datetime.fromtimestamp(self.events["time"][end], UTC) for end in (0, -1))
        return f"{totals}, from {first:%Y-%m-%d} to {last:%Y-%m-%d}"


@dataclass
class Account:
    """Collects what there is to say about one file while it is read."""

    file: str
    rejected: list[Rejection] = field(default_factory=list)
    columns: list[ColumnUse] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def note(self, text: str) -> None:
        self.notes.append(f"{self.file}: {text}")

    def reject(self, line: int, cause: str, content: str | bytes, usable: int) -> None:
        """`usable` counts the good rows so far. A bad opening may yet be outweighed."""
        kept = content[:MAX_REJECTED_CONTENT]
        text = kept if isinstance(kept, str) else kept.decode(errors="backslashreplace")
        self.rejected.append(Rejection(self.file, line, cause, text.rstrip("\r\n")))
        if len(self.rejected) >= _EARLY_STOP_ROWS:
            self.stop_if_mostly_unusable(usable)

    def stop_if_mostly_unusable(self, usable: int) -> None:
        if len(self.rejected) > usable:
            # Causes end with the offending value, so their openings tell their kinds apart.
            kind = mode(row.cause[:12] for row in self.rejected)
            example = next(row for row in self.rejected if row.cause.startswith(kind))
            raise UserError(f"most rows are unusable. Line {example.line}: {example.cause}")


def printable(text: str) -> str:
    r"""Spell out whatever a terminal would act on.

    >>> print(printable("好\x1b[31m"))
    好\x1b[31m
    """
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(value: object, length: int = 60) -> str:
    text = str(value)
    return f"`{text[:length]}…`" if len(text) > length else f"`{text}`"


def listed(values: Sequence[object]) -> str:
    return ", ".join(map(quoted, values[:_SHOWN_VALUES])) + ", …" * (len(values) > _SHOWN_VALUES)
