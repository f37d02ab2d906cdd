"""Periods in which a filter gone wrong reported reviews of every sort."""

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.groups import Groups
from shillwatch.models.state.rows import FAKE

_FEWEST_A_PERIOD, _MOST_PERIODS = 60, 200
_FLOODED_SHARE = 0.55
_TIMES_THE_USUAL = 3
_FEWEST_REPORTS = 10
_FEWEST_PRODUCTS = 10


def flooded(reviews: Rows, tries: Array, usual_share: float | None = None) -> Array:
    """Which reviews lie in such a period. `tries` is how far each could have been reported yet.

    A caught campaign also fills a period with reports, but not across products and ratings.
    """
    reported = (reviews["filter"] == FAKE) & (tries > 0)
    if np.count_nonzero(reported) < _FEWEST_REPORTS:
        return np.zeros(len(reviews), bool)
    times, count = reviews["time"].copy(), min(len(reviews) // _FEWEST_A_PERIOD + 1, _MOST_PERIODS)
    edges = np.quantile(times[:: len(times) // 20_000 + 1], np.arange(1, count) / count)
    period = edges.searchsorted(times)

    def totals(among: Array | bool) -> list[Array]:
        return [np.bincount(period, each * among, count) for each in (reported, tries)]

    reports, chances = totals(True)
    shares = reports / np.maximum(chances, _FEWEST_REPORTS)
    if usual_share is None:
        usual_share = float(np.quantile(shares[shares > 0], 0.25))
    flood = shares >= max(_FLOODED_SHARE, _TIMES_THE_USUAL * usual_share)
    if not flood.any():
        return flood[period]
    stars = (reviews["rating"] + 5) // 10
    for each in np.unique(stars):
        reports, chances = totals(stars == each)
        flood &= reports + 1 >= _FLOODED_SHARE * chances
    if (products := reviews["product"].copy()).any():
        periods, hit = Groups(period + 1), np.zeros(count)
        hit[periods.keys - 1] = periods.distinct(products * reported)
        flood &= hit >= min(_FEWEST_PRODUCTS, len(np.unique(products)) / 2)
    # A flood begins and ends inside the periods beside it.
    return (np.convolve(flood, [1, 1, 1])[1:-1] > 0)[period]
