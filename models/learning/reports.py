"""What reports say and what they leave out: how late they come, and how many fakes get one."""

from dataclasses import dataclass

import numpy as np

from shillwatch.models.schema.ids import mix
from shillwatch.models.state.rows import FAKE, GENUINE, Array, Keys, Rows, State, labels_of

_QUANTILES = np.linspace(0, 1, 65)
_CLOCK_EVENTS = 100
_MISSED_REPORTS = 20  # so many absent at either end of a log are no accident
_SHORTEST_WATCH = 0.05  # as a share of the reviews; less than that is a campaign


def recent_time(times: Array) -> float:
    """The time of a log whose latest events have these times. A few wild dates do not move it.

    >>> recent_time(np.array([0, 10, 11, 12, 13, 14, 15, 16, 4e9]))
    15.0
    """
    return float(np.quantile(times[-_CLOCK_EVENTS:], 0.8, method="lower")) if len(times) else 0.0


def first_time(times: Array) -> float:
    """When a log with these times began. A few wild dates do not move it.

    >>> first_time(np.array([13, 0, 10, 11, 12, 14, 15, 16, 17]))
    10.0
    """
    skipped = min(len(times), _CLOCK_EVENTS) // 5
    return float(np.partition(times, skipped)[skipped])


def uniform(keys: Keys, salt: int) -> Array:
    """A fixed random number from 0 to 1 for each key."""
    return (mix(keys, salt) >> np.uint64(40)).astype(np.float32) / (1 << 24)


@dataclass(frozen=True)
class Sample:
    """Examples to learn from."""

    rows: Array
    reported: Array
    exposure_known: Array  # an analyst cleared it, so no report does mean genuine
    maturity: Array
    weight: Array
    prompted: Array  # an analyst confirmed our own flag, which tells nothing of the report rate

    def exposure(self, report_rate: float) -> Array:
        return np.where(self.exposure_known, 1, report_rate * self.maturity)


class Reports:
    """The labels of all reviews at one moment."""

    def __init__(self, reviews: Rows, now: float) -> None:
        self.reviews, self.now = reviews, float(now)
        self.posted = reviews["state"] == State.POSTED
        self.labels = labels_of(reviews) * self.posted
        self.reported = self.labels == FAKE
        self.count = int(self.reported.sum())
        self._age = now - reviews["time"]
        ages = self._age[self.posted]
        self._ages = (
            np.quantile(ages[:: len(ages) // 20_000 + 1], _QUANTILES) if len(ages) else None
        )
        self.maturity = self._maturity()
        self.maturity *= self._watched()

    def _watched(self) -> Array:
        """False for reviews from before reports began, or after they ceased.

        Otherwise the models learn that being written in the watched period makes a fake.
        """
        times, watched = self.reviews["time"], np.ones(len(self._age), bool)
        if self.count < _MISSED_REPORTS:
            return watched
        first, last = times[self.reported].min(), times[self.reported].max()
        tries = self.maturity * self.posted
        within = tries[(times >= first) & (times <= last)].sum()
        if within >= _SHORTEST_WATCH * tries.sum():
            for beyond in (times < first, times > last):
                if tries[beyond].sum() * self.count > _MISSED_REPORTS * within:
                    watched &= ~beyond
        return watched

    def _maturity(self) -> Array:
        """For each review, the share of its eventual reports that would have come by now."""
        if not self.count or self._ages is None:
            return np.zeros(len(self._age), np.float32)
        delays = (self.reviews["reported_time"] - self.reviews["time"])[self.reported]
        # Only a wild date makes a delay longer than nearly every review is old.
        delays = np.sort(delays[delays <= max(self._ages[-2], delays.min())].clip(0))
        # A long delay can only have been seen on an old review, so it stands for more than itself.
        old_enough = 1 - np.interp(delays, self._ages, _QUANTILES)
        share = np.cumsum(1 / np.maximum(old_enough, 0.1))
        steps = np.interp(_QUANTILES, share / share[-1], delays)
        maturity = np.ones(len(self._age), np.float32)
        young = np.flatnonzero(self._age < steps[-1])
        maturity[young] = np.interp(self._age[young], steps, _QUANTILES, left=0)
        return maturity

    def sample(self, size: int, recency: float, among: Array | bool = True) -> Sample:
        """About `size` examples, the same for the same reviews, with labelled ones favoured.

        With a `recency` of 1, an example's weight grows in line with its place in time.
        """
        labelled = self.labels != 0
        worth = (self.posted & among).astype(np.float32)
        if recency and self._ages is not None:
            worth *= np.interp(self._age, self._ages, (1.05 - _QUANTILES) ** recency)
        need = worth * np.where(labelled, 1, np.maximum(self.maturity, 0.05))
        chance = np.zeros(len(need), np.float32)
        few = min(size // 3, int((labelled & (need > 0)).sum()))
        for part, room in ((labelled, few), (~labelled, size - few)):
            needs = need[part]
            everyone = np.count_nonzero(needs) <= room
            chance[part] = needs > 0 if everyone else np.minimum(needs * room / needs.sum(), 1)
        rows = np.flatnonzero(uniform(self.reviews["key"], 1) < chance)
        weight = worth[rows] / chance[rows]
        reported = self.reported[rows]
        if reported.any():  # so that a report weighs 1, whatever share was drawn
            weight /= weight[reported].mean()
        prompted = self.reviews["prompted"][rows] & (self.reviews["filter"][rows] != FAKE)
        maturity = np.maximum(self.maturity[rows], 0.05 * reported)
        cleared = self.labels[rows] == GENUINE
        return Sample(rows, reported, cleared, maturity, weight.astype(float), prompted)

    def audited_rate(self, estimate: float) -> float:
        """Correct an estimated report rate by the reviews that analysts drew at random."""
        audited = self.reviews["audited"] & self.posted & (self.reviews["filter"] != FAKE)
        drawn, found = int(audited.sum()), int((audited & self.reported).sum())
        if not drawn or self.count == found:
            return estimate
        hidden = (found + 0.5) / (drawn + 1) * (self.posted.sum() - self.count + found)
        by_audit = np.log((self.count - found) / hidden)
        by_model = np.log(estimate / (1 - estimate))
        # An audit says as much as the fakes that it found, or should have found.
        audit_says = max(found, drawn * self.count * np.exp(-by_model) / self.posted.sum())
        odds = np.exp((audit_says * by_audit + 5 * by_model) / (audit_says + 5))
        return float(np.clip(odds / (1 + odds), 0.01, 0.99))
