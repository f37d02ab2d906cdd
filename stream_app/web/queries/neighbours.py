"""Who and what surrounds a case: linked accounts, and a small graph to draw."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shillwatch.models.graph.nodes import COPY_NODES, COUNTERS
from shillwatch.models.state.rows import Array, Keys
from shillwatch.stream_app.web.queries.cases import Case
from shillwatch.stream_app.web.queries.columns import among, highest
from shillwatch.stream_app.web.queries.view import NamedKind, View

# Sharing a gateway says nothing about two accounts.
GATEWAY_REVIEWS = 300
NODES_DRAWN = 10
_LAYERS: tuple[NamedKind, ...] = ("ip", "user", "product")


@dataclass(frozen=True)
class Node:
    """Its figures cover the reviews that it was found through."""

    kind: NamedKind
    key: int
    id: str
    reviews: int
    score: float


@dataclass(frozen=True)
class Account:
    node: Node
    all_reviews: int
    all_reported: int
    shares: list[str]


@dataclass(frozen=True)
class Edge:
    left: int
    right: int
    reviews: int
    score: float


@dataclass(frozen=True)
class Neighbourhood:
    layers: list[list[Node]]  # IPs, accounts and products, if the reviews have them
    totals: list[int]  # how many there are in each layer, drawn or not
    edges: list[Edge]


def links_of(case: Case) -> dict[str, Array]:
    """For an account, other accounts' reviews that share something with its own, by what."""
    if case.kind != "user":
        return {}
    view, columns = case.view, case.view.columns
    ips = np.unique(case.column("ip"))
    ips = ips[view.store.counts(ips)[:, COUNTERS.index("reviews")] <= GATEWAY_REVIEWS]
    copies = [among(columns[band], case.column(band)) for band in COPY_NODES]
    sharing = {
        "IP": among(columns["ip"], ips),
        "text": np.logical_or.reduce(copies),
        "campaign": among(columns["campaign"], case.column("campaign")),
    }
    others = columns["user"] != np.uint64(case.key)
    return {what: np.flatnonzero(shared & others) for what, shared in sharing.items()}


def linked_accounts(case: Case, links: dict[str, Array], count: int) -> tuple[list[Account], int]:
    """The accounts with the most expected fakes among the linking reviews, and how many exist."""
    view = case.view
    reviews = _union(list(links.values())) if links else case.members
    nodes, total = _leading(view, "user", reviews, count, case.key)
    keys = _keys(nodes)
    counts = view.store.counts(keys)[:, [COUNTERS.index("reviews"), COUNTERS.index("reported")]]
    linked = {what: among(keys, view.columns["user"][rows]) for what, rows in links.items()}
    accounts = [
        Account(node, reviews, reported, [what for what in links if linked[what][place]])
        for place, (node, (reviews, reported)) in enumerate(
            zip(nodes, counts.tolist(), strict=True)
        )
    ]
    return accounts, total


def neighbourhood(case: Case, links: dict[str, Array]) -> Neighbourhood:
    """The case's most suspect accounts, with the IPs and products of all that they wrote.

    A campaign is a neighbourhood already, and is drawn from its own reviews alone.
    """
    view = case.view
    reviews = _union([case.members, *links.values()])
    layers = {"user": _leading(view, "user", reviews, NODES_DRAWN, case.key)}
    if users := layers["user"][0]:
        theirs = among(view.columns["user"], _keys(users))
        reviews = reviews[theirs[reviews]] if case.kind == "campaign" else np.flatnonzero(theirs)
    for kind in ("ip", "product"):
        layers[kind] = _leading(view, kind, reviews, NODES_DRAWN, case.key)
    drawn = [layers[kind] for kind in _LAYERS if layers[kind][0]]
    nodes = [layer for layer, _ in drawn]
    edges = [edge for pair in pairwise(nodes) for edge in _edges(view, reviews, *pair)]
    return Neighbourhood(nodes, [total for _, total in drawn], edges)


def _leading(
    view: View, kind: NamedKind, reviews: Array, count: int, centre: int
) -> tuple[list[Node], int]:
    """The nodes with the most expected fakes among these reviews, the case's own first."""
    reviews = reviews[view.columns[kind][reviews] != 0]
    keys, member, sizes = np.unique(
        view.columns[kind][reviews], return_inverse=True, return_counts=True
    )
    fakes = np.bincount(member, view.columns["score"][reviews], len(keys))
    best = highest(np.where(keys == np.uint64(centre), np.inf, fakes), keys, count)
    examples = np.zeros(len(keys), np.int64)
    examples[member] = reviews
    ids, scores = view.ids(kind, examples[best]), fakes[best] / sizes[best]
    fields = zip(keys[best].tolist(), ids, sizes[best].tolist(), scores.tolist(), strict=True)
    return [Node(kind, *values) for values in fields], len(keys)


def _edges(view: View, reviews: Array, left: list[Node], right: list[Node]) -> list[Edge]:
    columns = view.columns
    starts, ends = columns[left[0].kind][reviews], columns[right[0].kind][reviews]
    inside = among(starts, _keys(left)) & among(ends, _keys(right))
    starts, ends, scores = starts[inside], ends[inside], columns["score"][reviews[inside]]
    edges = []
    for start in left:
        own = starts == np.uint64(start.key)
        own_ends, own_scores = ends[own], scores[own]
        for end in right:
            between = own_scores[own_ends == np.uint64(end.key)]
            if len(between):
                edges.append(Edge(start.key, end.key, len(between), float(between.mean())))
    return edges


def _keys(nodes: list[Node]) -> Keys:
    return np.array([node.key for node in nodes], np.uint64)


def _union(parts: list[Array]) -> Array:
    positions = np.sort(np.concatenate(parts))
    return positions[np.diff(positions, prepend=-1) != 0]
