"""What a user can say about their files. The defaults suit most."""

import codecs
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from zoneinfo import ZoneInfo

from shillwatch.models.errors import UserError
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.replay.reading.column_names import FIELDS

DATE_ORDERS = ("day-first", "month-first", "year-first")
QUOTINGS = ("standard", "backslash", "none")
NO_COLUMN = "none"


@dataclass(frozen=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # field: header, number or "none"
    fake_value: str | None = None  # several are separated by commas
    date_order: str | None = None  # one of DATE_ORDERS
    time_zone: str | None = None  # of times that name none; UTC by default
    rating_scale: tuple[float, float] | None = None  # worst and best
    label_delay: float | None = None  # seconds; by default up to a week, drawn for each review
    reported: float = 1.0  # the share of a dump's fakes that become label events
    seed: int = 0
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    quoting: str | None = None  # one of QUOTINGS
    # For the live service, where the latest event on a subject wins: a label dated in the past
    # would be ignored, and one in the future would stick.
    now: float | None = None
    declared: tuple[Field, ...] | None = None  # the site's own fields; None with no configuration

    @cached_property
    def schema(self) -> Schema:
        return Schema(self.declared or ())

    @cached_property
    def site_fields(self) -> dict[str, Field]:
        """By the name that stands for each while a table is read: its column in the events."""
        return {each.frame_column: each for each in self.schema.given}

    @cached_property
    def wanted_headers(self) -> list[str]:
        """Those that the user has named, in an option or by declaring a field."""
        return [*self.columns.values(), *(each.key for each in self.schema.given)]

    def __post_init__(self) -> None:
        known = dict.fromkeys([*FIELDS, *(each.key for each in self.schema.given)])
        for name in self.columns:
            _require(name in known, f"--column: `{name}` is not one of {', '.join(known)}")
        _require(
            self.date_order in (None, *DATE_ORDERS), f"--date-order takes {', '.join(DATE_ORDERS)}"
        )
        _require(self.quoting in (None, *QUOTINGS), f"--quoting takes {', '.join(QUOTINGS)}")
        _require(0 <= self.reported <= 1, "--reported is a share from 0 to 1, such as 0.3")
        _require(0 <= (self.label_delay or 0) < 1e9, "--label-delay runs from 0 to 30 years")
        _require(0 <= self.seed < 2**63, "--seed is a whole number from 0")
        _require(
            self.rating_scale is None or self.rating_scale[0] != self.rating_scale[1],
            "--rating-scale needs two different ends, such as 1..10",
        )
        _require(
            self.separator is None
            or (len(self.separator.encode()) == 1 and self.separator not in '"\r\n'),
            "--separator takes one ASCII character, `tab` or `space`",
        )
        try:
            codecs.encode("", self.encoding or "utf-8").decode(self.encoding or "utf-8")
        except (LookupError, TypeError, AttributeError):
            raise UserError(f"--encoding: `{self.encoding}` is unknown; try gb18030") from None
        try:
            ZoneInfo(self.time_zone or "UTC")
        except (LookupError, ValueError, OSError):
            raise UserError(
                f"--time-zone: `{self.time_zone}` is unknown; give a name such as Asia/Shanghai"
            ) from None


def _require(holds: bool, message: str) -> None:
    if not holds:
        raise UserError(message)
