"""Reviews over time, and the overview's figures."""

import math
from dataclasses import dataclass

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.state.rows import FAKE, GENUINE
from shillwatch.replay.metrics import ratio, score_bins
from shillwatch.stream_app.web.queries.view import View

THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_MOST_BARS = 62
_HOUR = 3_600
_STEPS = (_HOUR, 6 * _HOUR, DAY, 3 * DAY, 7 * DAY, 14 * DAY, 30 * DAY, 91 * DAY, 365 * DAY)
_SCORE_BINS = 20


@dataclass(frozen=True)
class Timeline:
    start: float
    step: float
    reported: list[int]
    flagged: list[int]
    others: list[int]


@dataclass(frozen=True)
class Cost:
    """Alerts a day at a threshold, on reviews that the filter did not report."""

    threshold: float
    alerts: float
    mean_score: float | None


@dataclass(frozen=True)
class Overview:
    reviews: int
    days: float
    reported: int
    flagged: int  # by the model, whatever their labels
    flag_rates: list[float | None]  # by stars, 1 to 5
    report_rates: list[float | None]
    flags_decided: int
    flags_overturned: int
    timeline: Timeline
    costs: list[Cost]


def timeline(times: Array, reported: Array, flagged: Array) -> Timeline:
    """`flagged` includes the reported."""
    span = float(np.ptp(times))
    step = next((step for step in _STEPS if span <= step * _MOST_BARS), 5 * _STEPS[-1])
    start = math.floor(times.min() / step) * step
    cells = ((times - start) / step).astype(np.int64) * 3 + flagged + reported
    counts = np.bincount(cells, minlength=(cells.max() // 3 + 1) * 3).reshape(-1, 3)
    others, flags, reports = counts.T.tolist()
    return Timeline(start, step, reports, flags, others)


def overview(view: View, now: float, days: int | None) -> Overview | None:
    """Of the reviews written in the last `days` that the data has, or of all."""
    columns = view.columns
    # A date in the future must not carry the period away from the real traffic.
    inside = columns["posted"] & (columns["time"] <= now + DAY)
    if not inside.any():
        return None
    if days:
        inside &= columns["time"] > columns["time"].max(where=inside, initial=-DAY) - days * DAY
    times, flagged = columns["time"][inside], columns["flagged"][inside]
    reported = columns["label"][inside] == FAKE
    span = max(float(np.ptp(times)) / DAY, 1.0)
    # The model's own flags, so that the rate does not move as analysts work through them.
    by_model, stars = columns["model_flagged"][inside], (columns["rating"][inside] + 5) // 10
    rated, flags, reports = (
        np.bincount(each, minlength=6)[1:] for each in (stars, stars[by_model], stars[reported])
    )
    decided = columns["analyst"][inside & columns["prompted"] & (columns["analyst"] != 0)]
    return Overview(
        reviews=len(times),
        days=span,
        reported=int(np.count_nonzero(reported)),
        flagged=int(np.count_nonzero(by_model)),
        flag_rates=list(map(ratio, flags, rated)),
        report_rates=list(map(ratio, reports, rated)),
        flags_decided=len(decided),
        flags_overturned=int(np.count_nonzero(decided == GENUINE)),
        timeline=timeline(times, reported, flagged),
        costs=_costs(columns["model_score"][inside & (columns["filter"] == 0)], span),
    )


def _costs(scores: Array, days: float) -> list[Cost]:
    scores = scores[scores >= THRESHOLDS[0]]
    bins = score_bins(scores, _SCORE_BINS)
    counts, sums = (np.bincount(bins, weights, _SCORE_BINS) for weights in (None, scores))
    costs = []
    for threshold in THRESHOLDS:
        above = slice(round(threshold * _SCORE_BINS), None)
        count = int(counts[above].sum())
        costs.append(Cost(threshold, count / days, ratio(sums[above].sum(), count)))
    return costs
