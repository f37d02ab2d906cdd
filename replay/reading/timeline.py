"""Reviews, reports and logged events on one line of time."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

import polars as pl

from shillwatch.models.schema.events import LATEST_TIME
from shillwatch.models.schema.frames import ARRIVED, EVENT_SCHEMA, event_columns
from shillwatch.models.sentences import counted
from shillwatch.replay.reading.identities import draws
from shillwatch.replay.reading.options import ReadOptions
from shillwatch.replay.reading.past import Past
from shillwatch.replay.reading.repeats import all_distinct, settle_repeats

_TYPE = EVENT_SCHEMA["type"]
MADE_UP_START = 1_577_836_800.0  # 2020-01-01
YEAR = 365 * 86_400
MADE_UP_STEP = 60.0  # the same for any length, so that cutting a log moves no time
_LIVE_STEP = 1e-6  # between events that arrive together, to keep their order
LONGEST_DELAY = 7 * 86_400
_LONGEST_LEAD = 86_400  # of a time that lacks its zone


@dataclass
class Timeline:
    """Takes the content of each file, then gives the events of all."""

    options: ReadOptions
    past: Past
    logs: list[pl.DataFrame] = field(default_factory=list)
    reviews: list[pl.DataFrame] = field(default_factory=list)
    reports: list[pl.DataFrame] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    timed: bool = True
    truth: pl.DataFrame | None = None

    def events(self) -> pl.DataFrame:
        parts = self._dump_events() if self.reviews else []
        # Logs without times come last, so that they can follow all the others.
        for log in sorted(self.logs, key=lambda log: not log["time"].count()):
            parts.append(_with_arrivals(self._timed_log(log, parts)))
        if self.reports:
            parts.append(self._report_events(parts))
        events = pl.concat(parts, how="diagonal")
        order = events.select(pl.coalesce(pl.col(f"^{ARRIVED}$"), "time")).to_series()
        if not order.is_sorted():
            events = events.sort(order, maintain_order=True)
        events = self._joined([events])  # only now, so that no empty column is sorted
        return events.drop(ARRIVED, strict=False) if self.options.now else events

    def _joined(self, parts: list[pl.DataFrame]) -> pl.DataFrame:
        """With every column that an event can have."""
        return pl.concat([event_columns(self.options.schema).to_frame(), *parts], how="diagonal")

    def _dump_events(self) -> list[pl.DataFrame]:
        rows = settle_repeats(pl.concat(self.reviews), self.notes)
        rows = rows.with_columns(undated=pl.when(pl.col("time").is_null()).then(True))
        if untimed := rows["time"].null_count():
            self._made_up(f"{counted(untimed, 'review')} without times were spread over 2020")
            spread = (draws(rows["review_id"], "time", self.options.seed) * YEAR).round(3)
            rows = rows.with_columns(pl.col("time").fill_null(MADE_UP_START + spread))
        # Ids and row order often give the label away, so neither may decide a tie.
        rows = rows.sort("time", pl.col("review_id").hash(self.options.seed), maintain_order=True)
        reviews = rows.drop("label_time", "fake").with_columns(type=pl.lit("review", _TYPE))
        return [reviews, self._label_column_events(rows)] if rows["fake"].count() else [reviews]

    def _made_up(self, how: str) -> None:
        self.timed = False
        self.notes.append(f"Times are made up: {how}. Bursts and ages are not used")

    def _label_column_events(self, rows: pl.DataFrame) -> pl.DataFrame:
        fakes = rows.filter("fake").unique("review_id", keep="first", maintain_order=True)
        sent = fakes
        if self.options.reported < 1:
            chance = draws(fakes["review_id"], "report", self.options.seed)
            sent = fakes.filter(chance < self.options.reported)
            self.notes.append(f"{sent.height:,} of {counted(fakes.height, 'fake')} are reported")
        labelled = rows.select("review_id", "fake").drop_nulls()
        if not all_distinct(labelled["review_id"]):
            labelled = labelled.group_by("review_id", maintain_order=True).max()
        all_sent = sent.height == fakes.height
        reported = "fake" if all_sent else pl.col("review_id").is_in(sent["review_id"].implode())
        self.truth = labelled.with_columns(reported=reported)
        return self._label_events(sent)

    def _label_events(self, rows: pl.DataFrame) -> pl.DataFrame:
        """A report comes at its own time, or else some while after its review's `time`."""
        own = pl.when(pl.col("undated").is_null()).then("label_time")
        delay: float | pl.Series | None = self.options.label_delay
        if delay is None:
            delay = (draws(rows["review_id"], "delay", self.options.seed) * LONGEST_DELAY).ceil()
        latest = self.options.now or LATEST_TIME - 1
        time = pl.coalesce(own, pl.col("time") + delay).clip(upper_bound=latest)
        labels = rows.select("review_id", time=time, type=pl.lit("label", _TYPE))
        return labels.with_columns(label=pl.lit("fake"), source=pl.lit("filter"), audit=False)

    def _timed_log(self, log: pl.DataFrame, parts: list[pl.DataFrame]) -> pl.DataFrame:
        if not log["time"].has_nulls():
            return log
        if log["time"].count():
            return _with_gaps_filled(log)
        place = pl.int_range(pl.len())
        if self.options.now:
            self.notes.append("Events without times are dated now, in their own order")
            return log.with_columns(time=self.options.now - (pl.len() - place) * _LIVE_STEP)
        if (parts or self.past.latest) and not (log["type"] == "review").any():
            return log.with_columns(time=self._latest(parts) + (place + 1) * _LIVE_STEP)
        self._made_up("a log without times has one event a minute from 2020, in its own order")
        times = self._made_up_start(log) + place * MADE_UP_STEP
        return log.with_columns(time=times, undated=pl.when(type="review").then(True))

    def _made_up_start(self, log: pl.DataFrame) -> float:
        """A resumed log goes on after the saved events, or in step with those that it repeats."""
        if not self.past.latest:
            return MADE_UP_START
        first = log.with_row_index().filter(type="review").head(1)
        if written := self.past.written(first["review_id"]).item():
            return float(written - first["index"].item() * MADE_UP_STEP)
        return self.past.latest + MADE_UP_STEP

    def _report_events(self, parts: list[pl.DataFrame]) -> pl.DataFrame:
        reports = (
            pl.concat(self.reports)
            .group_by("review_id")
            .agg(label_time=pl.coalesce("label_time", "time").min())
            .sort(pl.col("review_id").hash(self.options.seed))
        )
        known = self._joined(parts).filter(type="review")
        written = known.group_by("review_id").agg(pl.col("time").min(), pl.col("undated").first())
        reports = reports.join(written, on="review_id", how="left", maintain_order="left")
        reports = reports.with_columns(
            time=pl.coalesce(self.past.written(reports["review_id"]), "time")
        )
        alone = not parts and not self.past.latest
        if not alone and (strays := reports["time"].null_count()):
            self.notes.append(f"{counted(strays, 'report')} named no review of these files")
        if alone and not self.options.now and reports["label_time"].has_nulls():
            self.notes.append("Reports without a time were dated 2020")
        unknown = self.options.now or self._latest(parts)
        return self._label_events(reports.with_columns(pl.col("time").fill_null(unknown)))

    def _latest(self, parts: list[pl.DataFrame]) -> float:
        ends = [part.select(pl.max("time")).item() for part in parts if part.height]
        return float(max([*ends, self.past.latest]) or MADE_UP_START)


def _with_gaps_filled(log: pl.DataFrame) -> pl.DataFrame:
    """An undated event takes the time before it, and outranks that time's events on its subject."""
    rivals = pl.int_range(pl.len()).over("time", "type", "review_id", "kind", "id", "source")
    undated = log["time"].is_null() & (log["type"] != "erase")
    filled = log.with_columns(pl.col("time").forward_fill().backward_fill())
    return filled.with_columns(pl.col("time") + rivals * undated * _LIVE_STEP)


def _with_arrivals(log: pl.DataFrame) -> pl.DataFrame:
    """An event that is dated in the future takes effect at its place in the log."""
    ahead = log["time"] > datetime.now(UTC).timestamp() + _LONGEST_LEAD
    if not ahead.any() or ahead.all():
        return log
    latest = pl.when(~ahead).then("time").cum_max().forward_fill()
    later = pl.int_range(1, pl.len() + 1).over(latest) * _LIVE_STEP
    arrived = pl.coalesce(latest + later, latest.backward_fill() - _LIVE_STEP)
    return log.with_columns(pl.when(ahead).then(arrived).alias(ARRIVED))
