"""Reviews over time, rates by rating and the cost of thresholds, for the report and the console."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.graph.clock import first_time, last_time
from shillwatch.models.graph.nodes import DAY
from shillwatch.replay.metrics import ratio, score_bins

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
SCORE_BINS = 20
_MOST_BARS = 62
_HOUR = 3_600
_STEPS = (_HOUR, 6 * _HOUR, DAY, 3 * DAY, 7 * DAY, 14 * DAY, 30 * DAY, 91 * DAY, 365 * DAY)
_QUIET_START = 365 * DAY  # a log may have stray reviews this far from its bulk


class Scored(NamedTuple):
    """Columns of some reviews."""

    time: Array  # NaN where it is made up or wild
    stars: Array  # whole ones; 0 is none
    reported: Array
    flagged: Array  # the reported too
    model_flagged: Array
    model_score: Array
    unlabelled: Array


@dataclass(frozen=True)
class Timeline:
    start: float
    step: float
    reported: list[int]
    flagged: list[int]
    others: list[int]


@dataclass(frozen=True)
class Cost:
    """The alerts at a threshold: so many a day, or in all where there are no dates."""

    threshold: float
    alerts: float
    mean_score: float | None


@dataclass(frozen=True)
class Traffic:
    reviews: int
    days: float | None
    reported: int
    flagged: int  # by the model, so that it does not move as moderators work
    flag_rates: list[float | None]  # by stars, 1 to 5
    report_rates: list[float | None]
    timeline: Timeline | None
    costs: list[Cost]


def credible_span(times: Array) -> tuple[float, float]:
    """The first and the last time, but for a few that lie far from all the others.

    >>> credible_span(np.array([0, *range(10**9, 10**9 + 9)]))
    (1000000000.0, 1000000008.0)
    """
    first, last = first_time(times), last_time(times)
    margin = max(last - first, _QUIET_START)
    near = times[(times >= first - margin) & (times <= last + margin)]
    return float(near.min()), float(near.max())


def traffic_of(reviews: Scored, days: float | None) -> Traffic:
    stars, by_model, reported = reviews.stars, reviews.model_flagged, reviews.reported
    rated, flags, reports = (
        np.bincount(each, minlength=6)[1:] for each in (stars, stars[by_model], stars[reported])
    )
    return Traffic(
        reviews=len(stars),
        days=days,
        reported=int(np.count_nonzero(reported)),
        flagged=int(np.count_nonzero(by_model)),
        flag_rates=list(map(ratio, flags, rated)),
        report_rates=list(map(ratio, reports, rated)),
        timeline=timeline(reviews.time, reported, reviews.flagged),
        costs=_costs(reviews.model_score[reviews.unlabelled], days or 1),
    )


def timeline(times: Array, reported: Array, flagged: Array) -> Timeline | None:
    """`flagged` includes the reported. A time of NaN is left out."""
    if not (dated := ~np.isnan(times)).any():
        return None
    times, kinds = times[dated], flagged[dated].astype(np.int64) + reported[dated]
    span = float(np.ptp(times))
    step = next((step for step in _STEPS if span <= step * _MOST_BARS), 5 * _STEPS[-1])
    start = math.floor(times.min() / step) * step
    cells = ((times - start) / step).astype(np.int64) * 3 + kinds
    counts = np.bincount(cells, minlength=(cells.max() // 3 + 1) * 3).reshape(-1, 3)
    others, flags, reports = counts.T.tolist()
    return Timeline(start, step, reports, flags, others)


def score_histogram(scores: Array, reported: Array) -> dict[str, list[int]]:
    counts = np.bincount(2 * score_bins(scores, SCORE_BINS) + reported, minlength=2 * SCORE_BINS)
    return {"unreported": counts[::2].tolist(), "reported": counts[1::2].tolist()}


def _costs(scores: Array, days: float) -> list[Cost]:
    scores = scores[scores >= THRESHOLDS[0]]
    bins = score_bins(scores, SCORE_BINS)
    counts, sums = (np.bincount(bins, weights, SCORE_BINS) for weights in (None, scores))
    costs = []
    for threshold in THRESHOLDS:
        above = slice(round(threshold * SCORE_BINS), None)
        count = int(counts[above].sum())
        costs.append(Cost(threshold, count / days, ratio(sums[above].sum(), count)))
    return costs
