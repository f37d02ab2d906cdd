"""Finds campaigns: suspicious reviews tied together by addresses, texts, accounts or timing."""

import numpy as np
import polars as pl

from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.graph.nodes import COPY_NODES, DAY
from shillwatch.models.schema.ids import mix
from shillwatch.models.state.rows import Array, Keys, Rows, authors_of

FEWEST_REVIEWS = 4
FEWEST_ACCOUNTS = 3
_CANDIDATE = 0.2  # a review with this score can be part of a campaign whose mean is high enough
# A node ties its candidates together if this share of its reviews is expected to be fake, and
# as long as they follow one another within this many days.
_TIES = {
    "user": (0.15, 14),
    "ip": (0.3, 30),
    "subnet": (0.3, 3),
    "burst": (0.2, 3),
} | dict.fromkeys(COPY_NODES, (0.3, 90))
_JOINING_SHARE = 0.5
_MOST_ROUNDS = 8


def find_campaigns(graph: Hindsight, reviews: Rows, scores: Array, threshold: float) -> Keys:
    """Each review's campaign key, or 0. A campaign keeps the key that most members had before."""
    rows = np.flatnonzero(scores >= min(_CANDIDATE, threshold))
    rows = rows[reviews["key"][rows].argsort()]  # so that the order of the rows decides nothing
    rings = Groups(_rings(len(rows), *_ties(graph, reviews, rows, scores)) + 1)
    authors = authors_of(reviews)[rows]
    worthy = (rings.sizes >= FEWEST_REVIEWS) & (rings.distinct(authors) >= FEWEST_ACCOUNTS)
    worthy &= rings.totals(scores[rows]) >= threshold * rings.sizes
    members, ring = rows[worthy[rings.member]], rings.member[worthy[rings.member]]
    campaigns = np.zeros(len(reviews), np.uint64)
    campaigns[members] = _lasting_keys(ring, reviews["campaign"][members], reviews["key"][members])
    return campaigns


def _ties(graph: Hindsight, reviews: Rows, rows: Array, scores: Array) -> tuple[Array, Array]:
    """Pairs of a candidate and a node that ties it to others."""
    candidates, nodes, numbered = [np.zeros(0, int)], [np.zeros(0, int)], 0
    times = np.where(reviews["undated"], 0, reviews["time"])[rows]
    for kind, (share, pause) in _TIES.items():
        if groups := graph.groups.get(kind):
            node: Array = groups.member[rows]
            tied = ((groups.totals(scores) >= share * groups.sizes) & (groups.keys != 0))[node]
            if (trusted := graph.trusted.get("ip" if kind == "subnet" else kind)) is not None:
                tied &= ~trusted[rows]
            if kind == "burst":  # one product pushed one way, across the edges of its windows
                node = mix(reviews["product"][rows], reviews["rating"][rows] >= 35)
            candidates.append(np.flatnonzero(tied))
            nodes.append(numbered + _waves(node[tied], times[tied], pause * DAY))
            numbered += len(rows)
    return np.concatenate(candidates), np.concatenate(nodes)


def _waves(nodes: Array, times: Array, pause: float) -> Array:
    """Numbers the runs of each node's reviews that have no longer pause."""
    order = np.lexsort((times, nodes))
    breaks = (np.diff(nodes[order]) != 0) | (np.diff(times[order]) > pause)
    waves = np.zeros(len(order), int)
    waves[order[1:]] = breaks.cumsum()
    return waves


def _rings(size: int, candidate: Array, node: Array) -> Array:
    """A ring number for each candidate.

    Connected components would chain unrelated campaigns through one shared account. Here each
    candidate starts in the ring of its largest node, and a ring joins another only when a good
    share of its members are tied to it.
    """
    ring = np.arange(size)
    if not len(node):
        return ring
    node = Groups(node + 1).member
    largest = _best(candidate, np.bincount(node)[node], node, size)
    ring = Groups(np.where(largest < 0, ring, size + largest) + 1).member
    for _ in range(_MOST_ROUNDS):
        sizes = np.bincount(ring, minlength=size)
        # A tie leads to the largest ring on its node.
        own = ring[candidate]
        other = _best(node, sizes[own], own, node.max() + 1)[node]
        votes = np.unique((candidate * size + other)[other != own])
        pairs, support = np.unique(ring[votes // size] * size + votes % size, return_counts=True)
        enough = support >= _JOINING_SHARE * sizes[pairs // size]
        if not enough.any():
            break
        target = _best(pairs[enough] // size, support[enough], pairs[enough] % size, size)
        target = np.where(target < 0, np.arange(size), target)
        while (target != target[target]).any():  # always towards a larger ring, so this ends
            target = target[target]
        ring = target[ring]
    return ring


def _best(group: Array, merit: Array, value: Array, groups: int) -> Array:
    """In each group the value of the highest merit, and among equals the highest; else -1."""
    best = np.full(groups, -1)
    np.maximum.at(best, group, merit << 32 | value)
    return np.where(best < 0, -1, best & 0xFFFFFFFF)


def _lasting_keys(rings: Array, previous: Keys, review_keys: Keys) -> Keys:
    members = pl.DataFrame({"ring": rings, "previous": previous})
    claims = members.filter(pl.col("previous") != 0).group_by("ring", "previous").len()
    kept: dict[int, int] = {}
    taken: set[int] = set()
    for ring, key, _ in claims.sort("len", "previous", "ring", descending=True).iter_rows():
        if ring not in kept and key not in taken:
            kept[ring] = key
            taken.add(key)
    keys = np.full(rings.max(initial=0) + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(keys, rings, mix(review_keys, previous))
    keys[list(kept)] = np.array(list(kept.values()), np.uint64)
    return keys[rings]
