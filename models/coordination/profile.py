"""What a window holds beyond its node's usual traffic, and how unlikely that is in each way."""

from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.coordination.surprise import share_surprise, towards_all
from shillwatch.models.coordination.timeline import Timeline, Windows
from shillwatch.models.coordination.traffic import Traffic, usual_share

Tie = Literal["target", "source", "text"]  # what the reviews of a node have in common

# An honest crowd may be this far from the site's share of new accounts, or of one rating, towards
# all. Only what lies beyond counts as unlikely.
LEEWAY = 0.25
POPULAR_NEARBY = 3  # honest neighbours do a thing up to this many times as often as the whole site
LEAST_PURITY = 0.6
_MOST_ASKED = 0.9  # of a window's reviews that must fit, where nearly all on the site do
_MOSTLY = 0.5  # of the way from the site's share of new accounts to all
_STEADY_SHARE = 0.75  # traffic drifts, so only this much of what is usual can be counted on
_NEARBY = 0.03  # of the site's clock: where a window's usual share of new accounts is measured


class Side(NamedTuple):
    """Ratings, in tenths of a star, and the share of an honest crowd that may agree on them."""

    ranges: tuple[tuple[int, int], ...]
    of_a_crowd: float
    is_wide: bool = False


SIDES = (
    Side(((46, 50),), 0.7),
    Side(((1, 14),), 0.7),
    Side(((36, 50),), 0.9, is_wide=True),
    Side(((1, 24),), 0.85, is_wide=True),
)
BOTH_ENDS = Side(((1, 14), (46, 50)), 0.7)  # a farm praises its customers and damns their rivals
UNRATED = Side(((0, 0),), 1)  # for a site without ratings


class Surprises(NamedTuple):
    """For each window."""

    time: Array  # that so many of the node's reviews came then
    accounts: Array  # that so many of their accounts are new
    ratings: Array  # that they agree so much
    purity: Array  # the share of them that is not the node's usual traffic
    mostly_new: Array

    @property
    def total(self) -> Array:
        return self.time + self.accounts + self.ratings


class Profile:
    """Reviews on one side from one kind of account, or with None from any, on one type of node."""

    def __init__(
        self, site: Traffic, tie: Tie, timeline: Timeline, side: Side, accounts: Array | None
    ) -> None:
        self.site, self.tie, self.timeline, self.side = site, tie, timeline, side
        on_side = np.logical_or.reduce(
            [(site.tenths >= low) & (site.tenths <= high) for low, high in side.ranges]
        )
        self.fitting = on_side if accounts is None else on_side & accounts
        # Counts come in threes: the reviews that fit, all on the side, and all that are rated.
        nested = self.fitting, on_side, (site.tenths > 0) | on_side
        self._running = [timeline.running(each) for each in nested]
        self._on_site = np.array([[np.count_nonzero(each)] for each in nested])
        self._new = (
            None if accounts is None else (site.running(accounts), timeline.running(accounts))
        )

    @property
    def asks_for_new_accounts(self) -> bool:
        return self._new is not None

    def may_be_pure(self, windows: Windows, fitting: Array) -> Array:
        """A quick test, from the number of reviews in each that fit."""
        least_share = towards_all(self._on_site[0, 0] / self.site.size, LEEWAY).clip(0, _MOST_ASKED)
        some = np.flatnonzero(fitting >= least_share * windows.sizes)
        windows, pure = windows.take(some), np.zeros(len(fitting), bool)
        life, all_fitting, most = self._by_node[:, self.timeline.node[windows.first]]
        elsewhere = np.minimum(all_fitting - fitting[some], most)
        usual = elsewhere * _scale(self.timeline.length(windows), life)
        pure[some] = usual <= (1 - LEAST_PURITY) * fitting[some]
        return pure

    @cached_property
    def _by_node(self) -> Array:
        """Each node's life, its reviews that fit, and the most of those that can be usual."""
        nodes = self.timeline.nodes
        totals = np.array([nodes.total(running) for running in self._running])
        return np.array([self.timeline.length(nodes), totals[0], self._usual_traffic(totals)[0]])

    def surprises(self, windows: Windows) -> Surprises:
        whole = self.timeline.whole(windows)
        length, life = self.timeline.length(windows), self.timeline.length(whole)
        counts = np.array([windows.total(running) for running in self._running])
        elsewhere = self._usual_traffic(np.array([whole.total(r) for r in self._running]) - counts)
        usual = elsewhere * _scale(length, life)
        fitting = np.maximum(counts[0] - usual[0], 0)
        # What speaks for a crowd is put down to the usual traffic only as far as that is sure.
        # The little that lies outside a long window is no guide to it.
        evenly_spread = np.diff(counts + elsewhere, axis=0) * length / life
        unfitting = np.clip(np.diff(usual, axis=0), 0, evenly_spread)
        sure = np.maximum(_STEADY_SHARE * unfitting - np.sqrt(unfitting) / 2, 0)
        on_side, rated = fitting + np.maximum(np.diff(counts, axis=0) - sure, 0).cumsum(axis=0)

        # The less other traffic a node has, the less its first and last review tell of its life.
        life += (1 - life) / (1 + elsewhere[0])
        evenly = np.minimum(length / life / _STEADY_SHARE, 1)
        rest = self._on_site - counts
        agreeing = towards_all(usual_share(rest[1], rest[2]), LEEWAY)
        if self.tie != "source" or self.side.is_wide:  # nothing makes a source's people agree
            agreeing = np.maximum(agreeing, self.side.of_a_crowd)
        accounts, mostly_new = np.zeros(len(length)), np.zeros(len(length), bool)
        if self._new:
            new = np.maximum(usual_share(rest[0], rest[1]), self._new_nearby(windows, *self._new))
            accounts = share_surprise(fitting, on_side, towards_all(new, LEEWAY))
            mostly_new = fitting >= towards_all(new, _MOSTLY) * on_side
        return Surprises(
            time=share_surprise(counts[0] - 1, counts[0] - 1 + elsewhere[0], evenly),
            accounts=accounts,
            ratings=share_surprise(on_side, rated, agreeing),
            purity=fitting / np.maximum(counts[0], 1),
            mostly_new=mostly_new,
        )

    def _usual_traffic(self, elsewhere: Array) -> Array:
        """An earlier push on a target is not part of it."""
        if self.tie != "target":
            return elsewhere
        odds = self._on_site[0] / np.maximum(self._on_site[2] - self._on_site[0], 1)
        most = POPULAR_NEARBY * odds * (elsewhere[2] - elsewhere[0] + 1)
        return elsewhere - np.maximum(elsewhere[0] - most, 0)

    def _new_nearby(self, windows: Windows, on_site: Array, on_node: Array) -> Array:
        """The rest of the site's share of such accounts at that time. Early on, all are new."""
        quarter = windows.sizes // 4
        opens = self.timeline.opens[windows.first + quarter] - _NEARBY
        closes = self.timeline.closes[windows.last - quarter] + _NEARBY
        first, last = (np.clip([opens, closes], 0, 1) * self.site.size).astype(int)
        others = np.maximum(last - first - windows.sizes, 0)
        new = np.clip(on_site[last] - on_site[first] - windows.total(on_node), 0, others)
        return usual_share(new, others)


def _scale(length: Array, life: Array) -> Array:
    """From a node's reviews outside a window to those that are usual inside."""
    return length / np.maximum(life - length, length / 4)
