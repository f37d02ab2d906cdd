"""What reports say and what they leave out: how late they come, and how many fakes get one."""

import copy
from dataclasses import replace

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.learning.floods import flooded
from shillwatch.models.learning.samples import Sample, draw_sample
from shillwatch.models.state.rows import FAKE, are_evidence, labels_of

_QUANTILES = np.linspace(0, 1, 65)
_NEARLY_ALL = 0.95
# If this many reports were expected before the first one or after the last, reporting was off then.
_MISSED_REPORTS = 20
# Reports that span less than this share of the reviews are one campaign, not a period of reporting.
_SHORTEST_WATCH = 0.05
_AUDIT_PRIOR = 5  # the model's own estimate of the report rate weighs as much as this many finds


class Reports:
    """The labels of all reviews at one moment, but for the reports of a flood.

    `maturity` is how far each review could have been reported by now, from 0 to 1.
    """

    def __init__(self, reviews: Rows, now: float) -> None:
        self.reviews, self.now = reviews, float(now)
        self.posted = are_evidence(reviews)
        self._count(labels_of(reviews) * self.posted)
        self._age = now - reviews["time"]
        ages = self._age[self.posted]
        self._ages = (
            np.quantile(ages[:: len(ages) // 20_000 + 1], _QUANTILES) if len(ages) else None
        )
        self._delays = self._delay_quantiles()
        self._maturity_by_age = self._maturity()
        self.maturity = self._maturity_by_age * self._while_reporting()
        self.flood = flooded(reviews, self.maturity * self.posted) & self.posted
        if self.flood.any():
            self._count(np.where(self.flood, reviews["analyst"], self.labels))
            self.maturity *= ~self.flood
        self.watched: Array | float = 1.0

    def _count(self, labels: Array) -> None:
        self.labels, self.reported = labels, labels == FAKE
        self.count = int(self.reported.sum())
        by_filter = self.reviews["filter"] == FAKE
        self.audited = self.reviews["audited"] & self.posted & ~by_filter
        # The reports that show where the site looks by itself.
        self.unprompted = self.reported & (by_filter | ~(self.reviews["prompted"] | self.audited))

    def within(self, watched: Array) -> "Reports":
        """The same reports, by a filter that watches each review only with this chance."""
        narrowed = copy.copy(self)
        narrowed.maturity, narrowed.watched = self.maturity * watched, self.watched * watched
        return narrowed

    @property
    def usual_delay(self) -> float:
        """The time after a review within which nearly all reports come."""
        return (
            0.0 if self._delays is None else float(np.interp(_NEARLY_ALL, _QUANTILES, self._delays))
        )

    def _while_reporting(self) -> Array:
        """False for reviews from before reports began, or after they ceased.

        Otherwise the models learn that being written in the watched period makes a fake.
        """
        times, watched = self.reviews["time"], np.ones(len(self._age), bool)
        if self.count < _MISSED_REPORTS:
            return watched
        first, last = times[self.reported].min(), times[self.reported].max()
        tries = self._maturity_by_age * self.posted
        within = tries[(times >= first) & (times <= last)].sum()
        if within >= _SHORTEST_WATCH * tries.sum():
            for beyond in (times < first, times > last):
                if tries[beyond].sum() * self.count > _MISSED_REPORTS * within:
                    watched &= ~beyond
        return watched

    def _delay_quantiles(self) -> Array | None:
        if not self.count or self._ages is None:
            return None
        delays = (self.reviews["reported_time"] - self.reviews["time"])[self.reported]
        # Only a wild date makes a delay longer than nearly every review is old.
        delays = np.sort(delays[delays <= max(self._ages[-2], delays.min())].clip(0))
        # A long delay can only have been seen on an old review, so it stands for more than itself.
        old_enough = 1 - np.interp(delays, self._ages, _QUANTILES)
        share = np.cumsum(1 / np.maximum(old_enough, 0.1))
        return np.interp(_QUANTILES, share / share[-1], delays)

    def _maturity(self) -> Array:
        """For each review, the share of its eventual reports that would have come by now."""
        if self._delays is None:
            return np.zeros(len(self._age), np.float32)
        maturity = np.ones(len(self._age), np.float32)
        young = np.flatnonzero(self._age < self._delays[-1])
        maturity[young] = np.interp(self._age[young], self._delays, _QUANTILES, left=0)
        return maturity

    def sample(self, size: int, recency: float, among: Array | bool = True) -> Sample:
        """With a `recency` of 1, an example's weight grows in line with its place in time."""
        worth = (self.posted & among).astype(np.float32)
        if recency and self._ages is not None:
            worth *= np.interp(self._age, self._ages, (1.05 - _QUANTILES) ** recency)
        drawn = draw_sample(self.reviews, self.labels, self.maturity, worth, size)
        return replace(drawn, maturity_by_age=self._maturity_by_age[drawn.rows])

    def audited_rate(self, estimate: float) -> float:
        """Correct an estimated report rate by the reviews that analysts drew at random."""
        watched = self.watched * self.posted
        audited, all_found = self.audited * watched, int((self.audited & self.reported).sum())
        drawn, found, reports = audited.sum(), audited @ self.reported, self.count - all_found
        if drawn < 1 or not reports:
            return estimate
        hidden = (found + 0.5) / (drawn + 1) * max(watched.sum() - reports, 1)
        by_audit = np.log(reports / hidden)
        by_model = np.log(estimate / (1 - estimate))
        # An audit says as much as the fakes that it found, or should have found.
        audit_says = max(found, drawn * self.count * np.exp(-by_model) / watched.sum())
        odds = np.exp(
            (audit_says * by_audit + _AUDIT_PRIOR * by_model) / (audit_says + _AUDIT_PRIOR)
        )
        return float(np.clip(odds / (1 + odds), 0.01, 0.99))
