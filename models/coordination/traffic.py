"""What the search for coordination knows of a site: its clock, its accounts and its ratings."""

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.schema.hashing import uniform
from shillwatch.models.state.rows import authors_of

NEW_FOR_DAYS = 30
# Before a site's own reviews say otherwise, half of anything is usual.
_PRIOR_REVIEWS = 20


def usual_share(part: Array | float, whole: Array | float) -> Array:
    return np.asarray((part + _PRIOR_REVIEWS / 2) / (whole + _PRIOR_REVIEWS))


class Traffic:
    """The site's clock runs from 0 to 1 with its reviews, so that growth, seasons and imports
    are no surge on any one node. A review lasts from `opens` to `closes` on it, which for an
    undated review is all of the time."""

    def __init__(self, reviews: Rows, users: Groups | None, guests: Array) -> None:
        """`guests` are the reviews of an account that anyone may use."""
        self.size = len(reviews)
        self.times, self.dated = reviews["time"].copy(), ~reviews["undated"]
        self.tenths, self.authors = reviews["rating"].copy(), authors_of(reviews)
        self.authors[guests] = reviews["key"][guests]
        self.order = (self.times + uniform(reviews["key"], 4) / 100).argsort()
        self.place = np.empty(self.size, int)
        self.place[self.order] = np.arange(self.size)
        moments = Groups(self.times[self.order])
        ends = moments.sizes.cumsum()[moments.member][self.place]
        starts = ends - moments.sizes[moments.member][self.place]
        self.opens = np.where(self.dated, starts / self.size, 0)
        self.closes = np.where(self.dated, ends / self.size, 1)

        self.new = self.single_use = np.zeros(self.size, bool)
        if users:
            first = np.full(len(users.keys), np.inf)
            np.minimum.at(first, users.member, self.times)
            self.single_use = users.other_rows() == 0
            recent = self.times - first[users.member] <= NEW_FOR_DAYS * DAY
            self.new = np.where(self.dated, recent & users.present & ~guests, self.single_use)

    def running(self, chosen: Array) -> Array:
        """How many chosen reviews there are before each place in time order, and in all."""
        return np.append(0, chosen[self.order].cumsum())
