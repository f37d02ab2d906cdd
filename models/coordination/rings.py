"""Rings: accounts that rate the same few targets alike within weeks, however old they are."""

from itertools import combinations

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.coordination.components import components
from shillwatch.models.coordination.members import Members, join_members
from shillwatch.models.coordination.surprise import SURPRISING, needed_surprise, share_surprise
from shillwatch.models.coordination.traffic import Traffic, usual_share
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.schema.hashing import mix

FEWEST_ACCOUNTS = 4
_SPAN = 60 * DAY
_REACH = 6  # a triple is a review and two of the account's next so many, which skips camouflage
_BUSIEST = 40  # an account with more reviews in one span shares triples by chance
_SHARED_TASTE = 2  # honest accounts meet on a target up to this many times as often as by chance
# A triple that two accounts share ties them only if their reviews in the span, times the accounts
# that should have it by chance, are fewer than this. More accounts make up for more.
_RARE = 0.4
_CORE_SHARE = 0.2  # of a ring's accounts, which review each of its targets
_LEAST_A_REVIEW = 0.75  # nats, since many chance meetings of busy accounts add up too
_PURITY = 0.95


def find_rings(site: Traffic, targets: Groups, among: Array) -> Members:
    among = among & targets.present & site.dated
    if not site.tenths.any():
        return _Candidates(site, targets, among).rings(None)
    among &= site.tenths > 0
    sides = (site.tenths > 35, site.tenths > 45), (site.tenths < 25, site.tenths < 15)
    return join_members(
        [_Candidates(site, targets, among & side).rings(end) for side, end in sides]
    )


class _Candidates:
    """The reviews on one side of the accounts that have three or more, by account and time."""

    def __init__(self, site: Traffic, targets: Groups, on_side: Array) -> None:
        self._site, self._on_side = site, on_side
        by_time = site.order[on_side[site.order]]
        accounts = Groups(site.authors[by_time])
        order = accounts.order()
        order = order[accounts.sizes[accounts.member[order]] >= 3]
        self._rows, self._account = by_time[order], accounts.member[order]
        self._times, self._target = site.times[self._rows], targets.member[self._rows]
        self._activity = _within_span(self._account, self._times)
        self._by_time = order.argsort()

        # The share of the reviews at about that time that went to each one's target.
        by_target = Groups(targets.member[by_time] + 1).order()
        on_target = np.zeros(len(by_time))
        on_target[by_target] = _within_span(
            targets.member[by_time][by_target], site.times[by_time][by_target]
        )
        self._popularity = (on_target / _within_span(0, site.times[by_time]))[order]

    def rings(self, extreme: Array | None) -> Members:
        """`extreme` are the reviews at the end of the side."""
        if not len(self._rows):
            return join_members([])
        entries, rings = self._components(self._shared_triples())
        site, rows, ring = self._site, self._rows[entries], rings.member

        # What it saves to describe the reviews as a ring's, less what it costs to name its crew.
        fellows = Groups(mix(self._target[entries].astype(np.uint64), ring)).other_rows()
        by_chance = _SHARED_TASTE * self._activity[entries] * self._popularity[entries]
        saved = rings.totals(-np.log(np.minimum(by_chance, 1)) * fellows / (fellows + 1))
        crew = rings.distinct(site.authors[rows])
        choices = rings.totals(self._around(np.ones(len(self._rows)))[entries] / 3) / rings.sizes
        surprise = saved - crew * np.log(np.maximum(np.e * choices / crew, 1))
        accused = crew >= FEWEST_ACCOUNTS
        if extreme is not None:  # a tour group visits the same places, but is not of one mind
            usual = usual_share(extreme[self._on_side].sum(), self._on_side.sum())
            agreement = share_surprise(rings.totals(extreme[rows]), rings.sizes, usual)
            accused &= agreement >= SURPRISING
            surprise += agreement
        # The crew's honest reviews get into a few triples by chance.
        core = fellows + 1 >= np.maximum(3, _CORE_SHARE * crew[ring])
        needed = np.maximum(needed_surprise(site.size), _LEAST_A_REVIEW * rings.sizes)
        accused &= (surprise >= needed) & (rings.totals(core) > 0)
        return Members(rows[core], ring[core], np.full(core.sum(), _PURITY)).of_groups(accused)

    def _shared_triples(self) -> Array:
        """Those that are rare, and that another account has at about the same time."""
        triples = self._triples()
        keys = self._key_of(triples)
        others = Groups(keys).other_rows()
        in_span = self._around(np.bincount(triples[0], minlength=len(self._rows)))
        triples, keys, others = triples[:, others > 0], keys[others > 0], others[others > 0]
        usual = 6 * _SHARED_TASTE * self._popularity[triples].prod(axis=0) * in_span[triples[0]]
        rare = usual * self._activity[triples[0]] < _RARE * others**2
        triples = triples[:, rare]
        one, other = self._in_turn(keys[rare], triples[0])
        apart = self._account[triples[0, one]] != self._account[triples[0, other]]
        return triples[:, np.union1d(one[apart], other[apart])]

    def _triples(self) -> Array:
        """Three rows of places: reviews of different targets by one account within the span."""
        account, first = self._account, np.flatnonzero(self._activity <= _BUSIEST)
        reaching = {}
        for step in range(1, _REACH + 1):
            first = first[first + step < len(account)]
            near = self._times[first + step] - self._times[first] <= _SPAN
            reaching[step] = first = first[(account[first + step] == account[first]) & near]
        steps = combinations(reaching, 2)
        triples = np.hstack([reaching[far] + np.array([[0], [near], [far]]) for near, far in steps])
        one, two, three = self._target[triples]
        return triples[:, (one != two) & (two != three) & (one != three)]

    def _components(self, triples: Array) -> tuple[Array, Groups]:
        """Triples are of one ring if they share a review, or two targets at about the same time."""
        ones, others = [triples[0], triples[0]], [triples[1], triples[2]]
        pairs = np.hstack([triples[list(pair)] for pair in combinations(range(3), 2)])
        one, other = self._in_turn(self._key_of(pairs), pairs[0])
        ends = np.concatenate([*ones, pairs[0, one]]), np.concatenate([*others, pairs[0, other]])
        entries = np.unique(triples)
        return entries, Groups(components(len(self._rows), *ends)[entries] + 1)

    def _key_of(self, reviews: Array) -> Array:
        """For each column, the same for the same targets in any order."""
        return mix(self._target.astype(np.uint64), 1)[reviews].sum(axis=0)

    def _in_turn(self, keys: Array, reviews: Array) -> tuple[Array, Array]:
        """Pairs of positions with one key that follow each other within the span."""
        times = self._times[reviews]
        order = np.lexsort((times, keys))
        near = (np.diff(keys[order]) == 0) & (np.diff(times[order]) <= _SPAN)
        return order[:-1][near], order[1:][near]

    def _around(self, values: Array) -> Array:
        """For each review, the sum over all that lie within half a span of it."""
        times, running = self._times[self._by_time], np.append(0, values[self._by_time].cumsum())
        sums = np.empty(len(values))
        first, end = times.searchsorted(times - _SPAN / 2), times.searchsorted(times + _SPAN / 2)
        sums[self._by_time] = running[end] - running[first]
        return sums


def _within_span(group: Array | int, times: Array) -> Array:
    """How many of its group lie within half a span of each. They are in order of both."""
    clock = group * 2.0**34 + times
    return clock.searchsorted(clock + _SPAN / 2, "right") - clock.searchsorted(clock - _SPAN / 2)
