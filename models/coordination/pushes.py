"""Pushes: reviews on one node, close in time, that give one rating from one kind of account.

Honest crowds overlap too, but only in some ways. An outage shares a target, a time and a rating;
a campus a source and a term; the site's default text its words. So a push has to be unlikely as a
whole, and unlikely in a way that the honest crowd of its node does not explain.
"""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.coordination.members import Members, join_members
from shillwatch.models.coordination.profile import (
    BOTH_ENDS,
    LEAST_PURITY,
    POPULAR_NEARBY,
    SIDES,
    UNRATED,
    Profile,
    Tie,
)
from shillwatch.models.coordination.surprise import (
    BEYOND_LUCK,
    SURPRISING,
    count_surprise,
    needed_surprise,
)
from shillwatch.models.coordination.timeline import Timeline, Windows
from shillwatch.models.coordination.traffic import Traffic
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import DAY

FEWEST_REVIEWS, FEWEST_ACCOUNTS = 5, 4
_MOST = 0.7  # the share that "most" stands for here
_REWORDING = 1.5  # nats for each further account that rewords one text
_BRIEF_DAYS = 45


class Node(NamedTuple):
    """A type of node to search on, and the reviews whose value of it counts."""

    tie: Tie
    groups: Groups
    among: Array
    scope: str


def find_pushes(site: Traffic, nodes: list[Node], exact_texts: Array) -> Members:
    """`exact_texts` has a key that only word-for-word copies share."""
    parts = []
    for node in nodes:
        # One node for each other link: an address, and not its subnet too.
        others = {each.scope: each for each in nodes[::-1] if each.scope != node.scope}
        for profile in _profiles(site, node):
            windows = profile.timeline.best_windows(
                profile.fitting, profile.may_be_pure, partial(_promise, profile)
            )
            if len(windows.first):
                parts.append(_Suspects(profile, windows, [*others.values()]).accused(exact_texts))
    return join_members(parts)


def _profiles(site: Traffic, node: Node) -> Iterator[Profile]:
    timeline = Timeline(site, node.groups, node.among, FEWEST_REVIEWS)
    if not len(timeline.rows):
        return
    # Old accounts that agree on one target are an outage or its fans, unless they share more.
    kinds = site.new, site.single_use if node.tie == "target" else None
    sides = SIDES if node.tie == "target" else (*SIDES, BOTH_ENDS)
    for side in sides if site.tenths.any() else (UNRATED,):
        for accounts in kinds:
            yield Profile(site, node.tie, timeline, side, accounts)


def _promise(profile: Profile, windows: Windows) -> Array:
    """What windows are chosen by. It is 0 for one that cannot be accused."""
    found = profile.surprises(windows)
    likely = found.purity >= LEAST_PURITY
    if profile.side is not UNRATED:
        likely &= found.ratings >= SURPRISING / 2
    if profile.asks_for_new_accounts:
        likely &= found.mostly_new
    # Overlap with other nodes is added later. It may make up much, but hardly on a target.
    least = needed_surprise(profile.site.size) / 2 if profile.tie == "target" else SURPRISING
    return found.total * (likely & (found.total >= least))


class _Suspects:
    """The best windows of a profile, each as the group of its reviews that fit."""

    def __init__(self, profile: Profile, windows: Windows, others: list[Node]) -> None:
        site, timeline = profile.site, profile.timeline
        self._profile, self._windows, self._others = profile, windows, others
        places, window = windows.places()
        fitting = profile.fitting[timeline.rows[places]]
        self._rows, self._groups = timeline.rows[places][fitting], Groups(window[fitting] + 1)
        self._found = found = profile.surprises(windows)
        self._accounts = self._groups.distinct(site.authors[self._rows])
        self._needed = needed_surprise(site.size)

        independent = self._accounts / self._groups.sizes  # one account's reviews count as one
        overlap = independent * sum(map(self._overlap, others))
        self._total = independent * found.total + overlap
        self._agreement = independent * (found.accounts + found.ratings)
        self._overlapping = overlap >= self._needed
        start, end = site.times[timeline.rows[np.array(windows)]]
        self._brief = (end - start <= _BRIEF_DAYS * DAY) & (timeline.length(windows) < 0.5)
        # Over months, a node's public changes by itself, so more is asked.
        self._enough = np.where(self._brief, SURPRISING, 2 * SURPRISING)
        self._new = found.mostly_new & (found.accounts >= self._enough)

    def accused(self, exact_texts: Array) -> Members:
        groups, total = self._groups, self._total
        if self._profile.tie == "target":
            unexplained = self._new & (self._agreement >= 2 * self._enough)
        elif self._profile.tie == "source":
            unexplained = self._is_no_gateway()
        else:
            reworded = 2 * groups.distinct(exact_texts[self._rows]) > groups.sizes
            total = total + reworded * _REWORDING * (self._accounts - 1)
            unexplained = self._is_no_default_text(reworded)
        accused = unexplained & self._is_no_lucky_run()
        accused &= (total >= self._needed) & (self._accounts >= FEWEST_ACCOUNTS)
        members = Members(self._rows, groups.member, self._found.purity[groups.member])
        return members.of_groups(accused)

    def _is_no_gateway(self) -> Array:
        # Where the site has targets, a household's holiday is told from a farm by them.
        needed = np.full(len(self._accounts), float(BEYOND_LUCK))
        if not any(node.tie == "target" for node in self._others):
            needed = np.minimum(needed, self._accounts / 3)
        sudden = self._found.time >= BEYOND_LUCK + SURPRISING
        return self._overlapping | ((self._agreement >= needed) & (self._new | sudden))

    def _is_no_default_text(self, reworded: Array) -> Array:
        # A stretch of a default text's long life is no push, whoever happened to write then.
        copies = self._profile.timeline.whole(self._windows).sizes
        whole = reworded | (self._groups.sizes >= _MOST * copies)
        new = self._new & (self._found.accounts >= BEYOND_LUCK)
        many_rewordings = reworded & (self._accounts >= 2 * FEWEST_REVIEWS)
        return self._overlapping | many_rewordings | (whole & (self._brief | new))

    def _is_no_lucky_run(self) -> Array:
        """A large mixed crowd has short runs of alike reviews."""
        profile, found = self._profile, self._found
        around = profile.surprises(profile.timeline.widened(self._windows))
        alone = np.ones(len(self._accounts), bool)
        if profile.tie == "target":
            alone &= (2 * around.accounts > found.accounts) | (found.accounts >= BEYOND_LUCK)
        if profile.side is not UNRATED:
            alone &= (around.ratings > 0) | (found.ratings >= BEYOND_LUCK)
        return alone

    def _overlap(self, node: Node) -> Array:
        """How unlikely it is that each group's reviews share their values of this node so much."""
        site, rows, groups = self._profile.site, self._rows, self._groups
        value, counted = node.groups.member[rows], node.among[rows] & node.groups.present[rows]
        shared = Groups((groups.member * len(node.groups.keys) + value + 1) * counted)
        first = shared.first_rows()
        group, count = groups.member[first], shared.sizes * (shared.keys != 0)
        popularity = (node.groups.sizes[value[first]] - count + 1) / site.size
        usual = POPULAR_NEARBY * popularity * groups.sizes[group]
        accounts = shared.distinct(site.authors[rows])
        # Two may be one review that was posted twice.
        surprise = count_surprise(accounts - 1, usual) * (count > 0) * (accounts > 2)
        # What a few of its reviews share accuses none of the rest.
        sharing = np.bincount(group, count * (surprise > SURPRISING), len(groups.keys))
        return np.bincount(group, surprise, len(groups.keys)) * (sharing >= _MOST * groups.sizes)
