"""Finds campaigns: suspicious reviews tied by coordination, or by a suspicious node."""

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.coordination.members import Members
from shillwatch.models.graph.evidence import REVIEW
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.graph.nodes import DAY
from shillwatch.models.schema.hashing import mix
from shillwatch.models.state.rows import authors_of

FEWEST_REVIEWS = 4
FEWEST_ACCOUNTS = 3
CANDIDATE = 0.3  # a review with this score can be part of a campaign whose mean is high enough
# A node ties its candidates together if this share of its reviews is expected to be fake, and
# as long as they follow one another within this many days.
_TIES = {
    "user": (0.15, 14),
    "source": (0.3, 30),
    "subnet": (0.3, 3),
    "burst": (0.2, 3),
    "copy": (0.3, 90),
}
_JOINING_SHARE = 0.5
_MOST_ROUNDS = 8


def find_campaigns(
    graph: Hindsight, reviews: Rows, scores: Array, coordinated: Members, threshold: float
) -> Keys:
    """Each review's campaign key, or 0. A campaign keeps the key that most members had before."""
    rows = np.flatnonzero(scores >= min(CANDIDATE, threshold))
    rows = rows[reviews["key"][rows].argsort()]  # so that the order of the rows decides nothing
    candidate, node = _ties(graph, reviews, rows, scores)
    place = np.full(len(reviews), -1)
    place[rows] = np.arange(len(rows))
    found = place[coordinated.rows] >= 0
    candidate = np.append(candidate, place[coordinated.rows[found]])
    node = np.append(node, node.max(initial=0) + 1 + coordinated.group[found])
    clusters = Groups(_clusters(len(rows), candidate, node) + 1)
    authors = authors_of(reviews)[rows]
    worthy = (clusters.sizes >= FEWEST_REVIEWS) & (clusters.distinct(authors) >= FEWEST_ACCOUNTS)
    # The reviews that were found together keep it open, whichever others have joined them.
    core = np.isin(rows, coordinated.rows)
    margins = scores[rows] - threshold
    firm = (clusters.totals(core) >= FEWEST_REVIEWS) & (clusters.totals(margins * core) >= 0)
    worthy &= firm | (clusters.totals(margins) >= 0)
    members, cluster = rows[worthy[clusters.member]], clusters.member[worthy[clusters.member]]
    campaigns = np.zeros(len(reviews), np.uint64)
    campaigns[members] = _lasting_keys(
        cluster, reviews["campaign"][members], reviews["key"][members]
    )
    return campaigns


def _ties(graph: Hindsight, reviews: Rows, rows: Array, scores: Array) -> tuple[Array, Array]:
    """Pairs of a candidate and a node that ties it to others."""
    candidates, nodes, numbered = [np.zeros(0, int)], [np.zeros(0, int)], 0
    times = np.where(reviews["undated"], 0, reviews["time"])[rows]
    for (scope, kind), groups in graph.groups.items():
        if kind in _TIES:
            share, pause = _TIES[kind]
            node: Array = groups.member[rows]
            tied = ((groups.totals(scores) >= share * groups.sizes) & (groups.keys != 0))[node]
            tied &= graph.counts_on(scope)[rows]
            if kind == "copy":  # but not the site's default text
                tied &= ~np.isnan(graph.evidence[REVIEW, "copy_reviews"][rows])
            if kind == "burst":  # one target pushed one way, across the edges of its windows
                node = mix(reviews[scope][rows], reviews["rating"][rows] >= 35)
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


def _clusters(size: int, candidate: Array, node: Array) -> Array:
    """A cluster number for each candidate.

    Connected components would chain unrelated campaigns through one shared account. Here each
    candidate starts in the cluster of its largest node, and a cluster joins another only when a
    good share of its members are tied to it.
    """
    cluster = np.arange(size)
    if not len(node):
        return cluster
    node = Groups(node + 1).member
    largest = _best(candidate, np.bincount(node)[node], node, size)
    cluster = Groups(np.where(largest < 0, cluster, size + largest) + 1).member
    for _ in range(_MOST_ROUNDS):
        sizes = np.bincount(cluster, minlength=size)
        # A tie leads to the largest cluster on its node.
        own = cluster[candidate]
        other = _best(node, sizes[own], own, node.max() + 1)[node]
        votes = np.unique((candidate * size + other)[other != own])
        pairs, support = np.unique(cluster[votes // size] * size + votes % size, return_counts=True)
        enough = support >= _JOINING_SHARE * sizes[pairs // size]
        if not enough.any():
            break
        target = _best(pairs[enough] // size, support[enough], pairs[enough] % size, size)
        target = np.where(target < 0, np.arange(size), target)
        while (target != target[target]).any():  # always towards a larger cluster, so this ends
            target = target[target]
        cluster = target[cluster]
    return cluster


def _best(group: Array, merit: Array, value: Array, groups: int) -> Array:
    """In each group the value of the highest merit, and among equals the highest; else -1."""
    best = np.full(groups, -1)
    np.maximum.at(best, group, merit << 32 | value)
    return np.where(best < 0, -1, best & 0xFFFFFFFF)


def _lasting_keys(clusters: Array, previous: Keys, review_keys: Keys) -> Keys:
    members = pl.DataFrame({"cluster": clusters, "previous": previous})
    claims = members.filter(pl.col("previous") != 0).group_by("cluster", "previous").len()
    kept: dict[int, int] = {}
    taken: set[int] = set()
    for cluster, key, _ in claims.sort("len", "previous", "cluster", descending=True).iter_rows():
        if cluster not in kept and key not in taken:
            kept[cluster] = key
            taken.add(key)
    keys = np.full(clusters.max(initial=0) + 1, np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(keys, clusters, mix(review_keys, previous))
    keys[list(kept)] = np.array(list(kept.values()), np.uint64)
    return keys[clusters]
