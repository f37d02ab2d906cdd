"""The graph's nodes and their counters.

One invariant holds in every store: a node's counters are the sum of what its reviews contribute.
A label, an edit, a sweep or an erasure takes the old contribution away and adds the new one.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.groups import Groups
from shillwatch.models.schema.fields import Field, Schema
from shillwatch.models.schema.hashing import mix
from shillwatch.models.state.rows import (
    COPY_BANDS,
    FAKE,
    GENUINE,
    are_evidence,
    join_rows,
    labels_of,
    subnet_column,
)

DAY = 86_400
BURST_DAYS = 3
SEASON_DAYS = 32 * BURST_DAYS

# Their order is part of the stored format.
COUNTERS = (
    "reviews",
    "reported",
    "cleared",
    "reliable_positive",  # by the last sweep
    "reliable_negative",
    "newcomers",
    "tops",  # five stars
    "lows",  # three stars or fewer
    "rated",
    "stars",  # in tenths
    "days",  # since 1970, summed modulo 2**32: see `Tally.before_each`
    "text_score",  # in tenths
)

_LABELS = ("reviews", "reported", "cleared", "reliable_positive", "reliable_negative")
NODE_COUNTERS = {
    "user": (*_LABELS, "tops", "lows", "text_score", "days"),
    "source": (*_LABELS, "tops", "lows", "text_score", "newcomers"),
    "same_rating": ("reviews", "reported"),  # a source's reviews that give one rating
    "subnet": ("reviews", "reported", "newcomers"),
    "target": ("reviews", "reported", "newcomers", "rated", "stars"),
    # A target during a few days, and during a few months. One wild date disturbs no other window.
    "burst": ("reviews", "reported", "reliable_positive", "newcomers", "tops", "lows"),
    "season": ("reviews", "reported", "newcomers"),
    "category": ("reviews", "reported"),
    "copy": ("reviews", "reported", "reliable_positive"),
}


class NodeType(NamedTuple):
    """Such as the subnets of the IP link. A review has at most one node of each type."""

    scope: str  # a field's column, or a band of near-copies
    kind: str  # in NODE_COUNTERS


COPY_NODES = tuple(NodeType(f"band {band}", "copy") for band in range(COPY_BANDS))
# Counters by node type and name, with a value for each review.
Counts = dict[tuple[NodeType, str], Array]


def main_node(field: Field) -> NodeType:
    """The type of node that each value of a link or a category is."""
    return NodeType(field.column, "user" if field.kind == "author" else field.kind)


def target_days(targets: Keys, times: Array) -> Array:
    """Time on each target's own calendar, so that all windows do not turn over at once."""
    return times / DAY + targets % np.uint64(SEASON_DAYS)


def node_keys(fields: Iterable[Field], reviews: Rows) -> dict[NodeType, Keys]:
    """Each review's node of each type, 0 where it has none. Types that none has are left out."""
    nodes = {}
    for field in fields:
        if field.has_ids and (keys := reviews[field.column].copy()).any():
            nodes[main_node(field)] = keys
            for kind, derived in _derived_nodes(field, keys, reviews).items():
                nodes[NodeType(field.column, kind)] = derived
    nodes |= zip(COPY_NODES, reviews["copies"].T.copy(), strict=True)
    return {node: keys for node, keys in nodes.items() if keys.any()}


def _derived_nodes(field: Field, keys: Keys, reviews: Rows) -> dict[str, Keys]:
    nodes = {}
    if field.addresses:
        nodes["subnet"] = reviews[subnet_column(field)].copy()
    if field.kind == "source":
        rating = reviews["rating"]
        nodes["same_rating"] = mix(keys, rating) * ((keys != 0) & (rating != 0))
    if field.kind == "target":
        days = target_days(keys, reviews["time"]).astype(np.int64)
        windowed = (keys != 0) & ~reviews["undated"]
        nodes["burst"] = mix(keys, 2 * (days // BURST_DAYS)) * windowed
        nodes["season"] = mix(keys, 2 * (days // SEASON_DAYS) + 1) * windowed
    return nodes


def contributions(reviews: Rows) -> dict[str, Array]:
    """What each review adds to each counter of its nodes."""
    labels, reliable, rating = labels_of(reviews), reviews["reliable"], reviews["rating"].copy()
    return {
        "reviews": np.ones(len(reviews), bool),
        "reported": labels == FAKE,
        "cleared": labels == GENUINE,
        "reliable_positive": (reliable == FAKE) & (labels == 0),
        "reliable_negative": (reliable == GENUINE) & (labels == 0),
        "newcomers": reviews["newcomer"].copy(),
        "tops": rating > 45,
        "lows": (rating > 0) & (rating < 35),
        "rated": rating > 0,
        "stars": rating,
        "days": _days(reviews["time"]),
        "text_score": np.rint(reviews["text_score"] * 10).astype(np.int32),
    }


def _days(times: Array) -> Array:
    return (times / DAY).astype(np.int32)


class Tally:
    """An ordered list of contributions, each added (+1) or taken away (-1), grouped by node.

    Retired fields count too, so that their counters are right if they are declared again.
    """

    def __init__(self, schema: Schema, reviews: Rows, signs: Array) -> None:
        self._reviews = reviews
        self._signs = (signs * are_evidence(reviews)).astype(np.int32)
        self._groups = {
            node: Groups(keys) for node, keys in node_keys(schema.fields, reviews).items()
        }
        self.keys = np.concatenate(
            [np.zeros(0, np.uint64), *(groups.keys for groups in self._groups.values())]
        )

    @cached_property
    def _amounts(self) -> dict[str, Array]:
        """Worked out when first needed, since newcomers are marked only once `keys` are read."""
        return {name: self._signs * amount for name, amount in contributions(self._reviews).items()}

    def deltas(self) -> tuple[Keys, Array]:
        """The net change to every node that has one."""
        deltas = np.zeros((len(COUNTERS), len(self.keys)), np.int32)
        for node, groups, block in self._blocks():
            for name in NODE_COUNTERS[node.kind]:
                totals = groups.totals(self._amounts[name]).astype(np.int64)
                deltas[COUNTERS.index(name), block] = totals.astype(np.int32)
        changed = deltas.any(axis=0) & (self.keys != 0)
        return self.keys[changed], deltas.T[changed]

    def are_first(self, stored: Array, wanted: NodeType, entries: Array) -> Array:
        """Whether these entries have a node of this type, and it has no review before them.

        `stored` holds the counters of `self.keys`.
        """
        for node, groups, block in self._blocks():
            if node == wanted:
                held = stored[block, COUNTERS.index("reviews")][groups.member[entries]]
                (earlier,) = groups.earlier([self._signs], entries)
                return groups.present[entries] & (held + earlier == 0)
        return np.zeros(len(entries), bool)

    def before_each(self, stored: Array, entries: Array) -> Counts:
        """The counters of these entries' nodes, with all earlier entries applied and no other.

        `stored` holds the counters of `self.keys`. A review with no such node gets NaN. `days`
        are counted from the entry's own day, which gives the right sum even where the stored one
        has wrapped around.
        """
        counts = {}
        for node, groups, block in self._blocks():
            names, group = NODE_COUNTERS[node.kind], groups.member[entries]
            blank = np.where(groups.keys[group] == 0, np.float32("nan"), np.float32(0))
            base = stored[block].take(group, axis=0)
            earlier = groups.earlier([self._amounts[name] for name in names], entries)
            totals = {
                name: base[:, COUNTERS.index(name)] + amounts
                for name, amounts in zip(names, earlier, strict=True)
            }
            if "days" in totals:
                totals["days"] -= totals["reviews"] * _days(self._reviews["time"][entries])
            for name, total in totals.items():
                counts[node, name] = total.astype(np.float32) + blank
        return counts

    def _blocks(self) -> Iterator[tuple[NodeType, Groups, slice]]:
        """Where each type of node stands in `self.keys`."""
        start = 0
        for node, groups in self._groups.items():
            yield node, groups, slice(start, start + len(groups.keys))
            start += len(groups.keys)


def count_changes(schema: Schema, before: Rows, after: Rows) -> tuple[Keys, Array]:
    """What to add to the counters when the rows `before` give way to the rows `after`."""
    signs = np.repeat([-1, 1], [len(before), len(after)])
    return Tally(schema, join_rows([before, after]), signs).deltas()
