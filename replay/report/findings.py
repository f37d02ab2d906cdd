"""What a replay found: all that its metrics and report are made from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import polars as pl

from shillwatch.models.schema.fields import Schema

if TYPE_CHECKING:
    from shillwatch.models.schema.messages import Alert


@dataclass(frozen=True)
class HiddenGroups:
    """The grades of the last sweep when labels are hidden by whole groups."""

    by: str  # the noun of a link
    fakes: int
    fake_share: float
    ap: float
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Findings:
    """The outcome of one replay.

    `reviews` has one row a review, in arrival order:

    - review_id, user_id, ip, product_id, rating, text, time (Unix seconds)
    - arrival_score; score (after the last sweep, 1 or 0 if labelled); model_score (the same,
      but ignoring the review's own label)
    - flagged, alerted, reported (a fake label reached the detector), cleared, first_time (the
      account's first review)
    - reasons (may be empty unless flagged), campaign (an id or null)
    - the `frame_column` of each declared field

    `truth` has review_id, fake and reported, from a dump's label column or a truth file.
    """

    reviews: pl.DataFrame
    truth: pl.DataFrame | None = None
    alerts: list[Alert] = field(default_factory=list)  # open, on links and campaigns
    calibrated: bool = False
    report_rate: float | None = None
    threshold: float = 0.5
    alert_threshold: float = 0.5
    earlier_alerts: frozenset[str] = frozenset()  # ids that only a resumed run's file has
    blind_spots: list[str] = field(default_factory=list)
    unwatched_fakes: float = 0.0  # the estimated share of the fakes that lie in those
    cautions: list[str] = field(default_factory=list)  # on the data and the learning
    hidden_groups: HiddenGroups | None = None
    sweeps: int = 0
    rejected: int = 0
    timed: bool = True  # False when the input had no times, so that only the order is real
    notes: list[str] = field(default_factory=list)  # the reader's summary of the input
    source: str = ""  # file names
    schema: Schema = field(default_factory=Schema)
