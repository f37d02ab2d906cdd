"""Campaigns that the filter does not see. Coordinated reviews are fake whatever it says."""

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.coordination.members import Members
from shillwatch.models.learning.blind_spots import (
    BlindSpots,
    watched_chance,
)
from shillwatch.models.learning.reports import Reports

_CAMPAIGN_REPORT_RATE = 0.25  # the least that is expected of a filter that sees a campaign
_UNSEEN_CAMPAIGNS = 0.3  # the share that a filter misses whole, before their reports are seen
# Once unseen campaigns hold the first of these shares of all fakes, the reports no longer stand for
# the rest, and from the second on they hardly do.
_HEDGED_SHARES, _MOST_HEDGE = (0.2, 0.45), 0.75
_FEWEST_TO_TELL = 12  # a smaller campaign may go unreported by chance


def campaign_watched_chance(campaigns: Members, reports: Reports) -> Array:
    """For each group that was found to act together."""
    if not reports.unprompted.any():
        return np.zeros(campaigns.group.max(initial=-1) + 1)
    expected = _CAMPAIGN_REPORT_RATE * campaigns.totals(reports.maturity)
    found = campaigns.totals(reports.unprompted)
    # Without any report, nothing shows that the filter looks at it.
    return watched_chance(found, expected, _UNSEEN_CAMPAIGNS) * (found > 0)


def watched_campaigns(spots: BlindSpots, reports: Reports, campaigns: Members) -> Array:
    """The chance that each review's campaigns are watched, which is 1 outside them. It fills in
    what `spots` tells of campaigns."""
    size, watched = len(reports.reviews), campaign_watched_chance(campaigns, reports)
    telling = _stand_for_a_campaign(campaigns, size)
    telling &= campaigns.totals(reports.maturity) >= _FEWEST_TO_TELL
    spots.campaigns = int(telling.sum())
    spots.silent_campaigns = int((telling & (watched < 0.5)).sum())
    unseen = campaigns.highest(1 - watched[campaigns.group], size)
    if reports.unprompted.any():
        seen = (campaigns.highest(np.ones(len(campaigns.rows)), size) > 0) & (unseen < 0.5)
        rate = reports.unprompted[seen].sum() / max(reports.maturity[seen].sum(), _FEWEST_TO_TELL)
        in_view = reports.unprompted.sum() / max(rate, _CAMPAIGN_REPORT_RATE)
        missed = unseen @ reports.maturity
        share = missed / (missed + in_view)
        spots.campaign_hedge = float(np.interp(share, _HEDGED_SHARES, (0, _MOST_HEDGE)))
    return 1 - unseen


def _stand_for_a_campaign(groups: Members, size: int) -> Array:
    """Groups overlap. One counts if it is the largest group of most of its reviews."""
    sizes = np.bincount(groups.group)
    rank = (np.argsort(np.argsort(sizes, kind="stable")) + 1)[groups.group]
    is_largest = groups.highest(rank, size)[groups.rows] == rank
    return 2 * np.bincount(groups.group, is_largest) > sizes
