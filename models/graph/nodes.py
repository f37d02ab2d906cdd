"""The graph's nodes and their counters.

One invariant holds in every store: a node's counters are the sum of what its reviews contribute.
A label, an edit, a sweep or an erasure takes the old contribution away and adds the new one.
"""

import numpy as np

from shillwatch.models.graph.groups import Groups
from shillwatch.models.schema.ids import mix
from shillwatch.models.state.rows import (
    COPY_BANDS,
    FAKE,
    GENUINE,
    Array,
    Keys,
    Rows,
    State,
    join_rows,
    labels_of,
)

DAY = 86_400
BURST_DAYS = 3
SEASON_DAYS = 32 * BURST_DAYS

COUNTERS = (
    "reviews",
    "reported",
    "cleared",
    "suspect",  # reliable positives of the last sweep
    "sound",  # reliable negatives
    "newcomers",
    "tops",  # five stars
    "lows",  # three stars or fewer
    "rated",
    "stars",  # in tenths
    "days",  # since 1970, summed: the mean tells an account's age
    "wording",  # text scores, in tenths
)

_ACTOR = ("reviews", "reported", "cleared", "suspect", "sound", "tops", "lows", "wording")
COPY_NODES = tuple(f"copy{band}" for band in range(COPY_BANDS))
NODE_COUNTERS = {
    "user": (*_ACTOR, "days"),
    "ip": (*_ACTOR, "newcomers"),
    "chorus": ("reviews", "reported"),  # an IP's reviews that give the same rating
    "subnet": ("reviews", "reported", "newcomers"),
    "product": ("reviews", "reported", "newcomers", "rated", "stars"),
    # A product during a few days, and during a few months. One wild date disturbs no other window.
    "burst": ("reviews", "reported", "suspect", "newcomers", "tops", "lows"),
    "season": ("reviews", "reported", "newcomers"),
} | dict.fromkeys(COPY_NODES, ("reviews", "reported", "suspect"))


def product_days(products: Keys, times: Array) -> Array:
    """Time on each product's own calendar, so that all windows do not turn over at once."""
    return times / DAY + products % np.uint64(SEASON_DAYS)


def node_keys(reviews: Rows) -> dict[str, Keys]:
    """Each review's node of each kind, 0 where it has none. Kinds that none has are left out."""
    nodes = {kind: reviews[kind].copy() for kind in ("user", "ip", "subnet", "product")}
    ips, products = nodes["ip"], nodes["product"]
    if ips.any():
        nodes["chorus"] = mix(ips, reviews["rating"]) * ((ips != 0) & (reviews["rating"] != 0))
    if (windowed := (products != 0) & ~reviews["undated"]).any():
        days = product_days(products, reviews["time"]).astype(np.int64)
        nodes["burst"] = mix(products, 2 * (days // BURST_DAYS)) * windowed
        nodes["season"] = mix(products, 2 * (days // SEASON_DAYS) + 1) * windowed
    nodes |= zip(COPY_NODES, reviews["copies"].T.copy(), strict=True)
    return {kind: keys for kind, keys in nodes.items() if keys.any()}


def contributions(reviews: Rows) -> dict[str, Array]:
    """What each review adds to each counter of its nodes."""
    labels, reliable, rating = labels_of(reviews), reviews["reliable"], reviews["rating"].copy()
    return {
        "reviews": np.ones(len(reviews), bool),
        "reported": labels == FAKE,
        "cleared": labels == GENUINE,
        "suspect": (reliable == FAKE) & (labels == 0),
        "sound": (reliable == GENUINE) & (labels == 0),
        "newcomers": reviews["newcomer"].copy(),
        "tops": rating > 45,
        "lows": (rating > 0) & (rating < 35),
        "rated": rating > 0,
        "stars": rating,
        "days": (reviews["time"] / DAY).astype(np.int32),
        "wording": np.rint(reviews["wording"] * 10).astype(np.int32),
    }


class Tally:
    """An ordered list of contributions, each added (+1) or taken away (-1), grouped by node."""

    def __init__(self, reviews: Rows, signs: Array) -> None:
        signs = (signs * (reviews["state"] == State.POSTED)).astype(np.int32)
        self._amounts = {name: signs * amount for name, amount in contributions(reviews).items()}
        self.groups = {kind: Groups(keys) for kind, keys in node_keys(reviews).items()}
        self.keys = np.concatenate(
            [np.zeros(0, np.uint64), *(g.keys for g in self.groups.values())]
        )

    def deltas(self) -> tuple[Keys, Array]:
        """The net change to every node that has one."""
        deltas = np.zeros((len(COUNTERS), len(self.keys)), np.int32)
        for kind, groups, nodes in self._blocks():
            for name in NODE_COUNTERS[kind]:
                deltas[COUNTERS.index(name), nodes] = groups.totals(self._amounts[name])
        changed = deltas.any(axis=0) & (self.keys != 0)
        return self.keys[changed], deltas.T[changed]

    def before_each(self, stored: Array, entries: Array) -> dict[str, Array]:
        """The counters of these entries' nodes, with all earlier entries applied and no other.

        `stored` holds the counters of `self.keys`. Names are `ip_reported` and the like, and a
        review with no such node gets NaN.
        """
        counts = {}
        for kind, groups, nodes in self._blocks():
            group = groups.member[entries]
            blank = np.where(groups.keys[group] == 0, np.float32("nan"), np.float32(0))
            base = stored[nodes].take(group, axis=0)
            earlier = groups.earlier([self._amounts[name] for name in NODE_COUNTERS[kind]], entries)
            for name, amounts in zip(NODE_COUNTERS[kind], earlier, strict=True):
                total = base[:, COUNTERS.index(name)] + amounts
                counts[f"{kind}_{name}"] = total.astype(np.float32) + blank
        return counts

    def _blocks(self) -> list[tuple[str, Groups, slice]]:
        blocks, start = [], 0
        for kind, groups in self.groups.items():
            blocks.append((kind, groups, slice(start, start + len(groups.keys))))
            start += len(groups.keys)
        return blocks


def count_changes(before: Rows, after: Rows) -> tuple[Keys, Array]:
    """What to add to the counters when the rows `before` give way to the rows `after`."""
    signs = np.repeat([-1, 1], [len(before), len(after)])
    return Tally(join_rows([before, after]), signs).deltas()
