"""The audit: unreported reviews in a random order, and what the decisions on them imply."""

from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from shillwatch.models.state.rows import FAKE
from shillwatch.stream_app.web.queries.columns import highest
from shillwatch.stream_app.web.queries.view import View

_TAIL = 0.025


@dataclass(frozen=True)
class Estimate:
    """`found` fakes among `drawn` reviews, which stand for `pool` undecided ones."""

    drawn: int
    found: int
    pool: int

    @property
    def share(self) -> float | None:
        return self.found / self.drawn if self.drawn else None

    @property
    def interval(self) -> tuple[float, float]:
        """The exact 95% interval of the share (Clopper and Pearson).

        >>> [round(end, 4) for end in Estimate(100, 5, 0).interval]
        [0.0164, 0.1128]
        """
        found, missed = self.found, self.drawn - self.found
        low = betaincinv(found, missed + 1, _TAIL) if found else 0
        high = betaincinv(found + 1, missed, 1 - _TAIL) if missed else 1
        return float(low), float(high)


def next_draws(view: View, count: int) -> list[int]:
    """Their keys. Each review has a fixed random place, so a reload cannot skip a hard one."""
    pool = np.flatnonzero(view.columns["undecided"])
    keys = view.columns["key"][pool]
    return keys[highest(-view.columns["draw"][pool], keys, count)].tolist()


def estimates(view: View) -> dict[str, Estimate]:
    """Fakes among the reviews that pass unflagged, and among those that are flagged.

    The two are kept apart because work on the queue drains only the flagged, which would leave
    a joint sample describing a pool that no longer exists.
    """
    columns = view.columns
    drawn = np.flatnonzero(columns["audited"] & columns["posted"] & (columns["filter"] != FAKE))
    fake, was_flagged = columns["analyst"][drawn] == FAKE, columns["prompted"][drawn]
    return {
        name: Estimate(
            int(np.count_nonzero(was_flagged == flagged)),
            int(np.count_nonzero(fake & (was_flagged == flagged))),
            int(np.count_nonzero(columns["undecided"] & (columns["flagged"] == flagged))),
        )
        for name, flagged in (("unflagged", False), ("flagged", True))
    }
