"""Who and what surrounds a case: linked accounts, and a small graph to draw."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from shillwatch.models.arrays import Array, Keys
from shillwatch.models.graph.nodes import COPY_NODES, COUNTERS
from shillwatch.models.schema.fields import USER, Field
from shillwatch.stream_app.web.queries.cases import Case
from shillwatch.stream_app.web.queries.columns import among, distinct_keys, highest
from shillwatch.stream_app.web.queries.view import View

# Sharing a gateway says nothing about two accounts.
GATEWAY_REVIEWS = 300
NODES_DRAWN = 10


@dataclass(frozen=True)
class Node:
    """Its figures cover the reviews that it was found through."""

    link: Field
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
    layers: list[list[Node]]  # sources, accounts and targets, if the reviews have them
    totals: list[int]  # how many there are in each layer, drawn or not
    edges: list[Edge]


def links_of(case: Case, now: float) -> dict[str, Array]:
    """For an account, other accounts' reviews that share something with its own, by what."""
    if case.kind != "user":
        return {}
    view, columns = case.view, case.view.columns
    sharing = {}
    for link in (link for link in view.schema.links if link.kind == "source"):
        keys = np.unique(case.column(link.column))
        keys = keys[view.store.counts(keys)[:, COUNTERS.index("reviews")] <= GATEWAY_REVIEWS]
        keys = keys[view.subjects.get(keys)["until"] <= now]  # nor does sharing a trusted one
        sharing[link.noun] = among(columns[link.column], keys)
    copies = [among(columns[band.scope], case.column(band.scope)) for band in COPY_NODES]
    sharing |= {
        "text": np.logical_or.reduce(copies),
        "campaign": among(columns["campaign"], case.column("campaign")),
    }
    others = columns["user"] != np.uint64(case.key)
    return {what: np.flatnonzero(shared & others) for what, shared in sharing.items()}


def linked_accounts(
    case: Case, links: dict[str, Array], offset: int, count: int
) -> tuple[list[Account], int]:
    """The accounts with the most expected fakes among the linking reviews, and how many exist."""
    view = case.view
    reviews = _union(list(links.values())) if links else case.members
    nodes, total = _leading(view, USER, reviews, offset + count, case.key)
    keys = _keys(nodes := nodes[offset:])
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
    """The case's most suspect accounts, with the sources and targets of all that they wrote.

    A campaign is a neighbourhood already, and is drawn from its own reviews alone.
    """
    view = case.view
    reviews = _union([case.members, *links.values()])
    accounts = _leading(view, USER, reviews, NODES_DRAWN, case.key)
    if users := accounts[0]:
        theirs = among(view.columns["user"], _keys(users))
        reviews = reviews[theirs[reviews]] if case.kind == "campaign" else np.flatnonzero(theirs)
    sources, targets = (
        _leading(view, _link_to_draw(case, role, reviews), reviews, NODES_DRAWN, case.key)
        for role in ("source", "target")
    )
    drawn = [layer for layer in (sources, accounts, targets) if layer[0]]
    nodes = [layer for layer, _ in drawn]
    edges = [edge for pair in pairwise(nodes) for edge in _edges(view, reviews, *pair)]
    return Neighbourhood(nodes, [total for _, total in drawn], edges)


def _link_to_draw(case: Case, role: str, reviews: Array) -> Field:
    """The case's own link. Otherwise the source that most of the reviews share with another, and
    the first target that they have."""
    if case.link and case.link.kind == role:
        return case.link

    def merit(link: Field) -> tuple[bool, int]:
        keys = case.view.columns[link.column][reviews]
        keys = keys[keys != 0]
        return len(keys) > 0, len(keys) - distinct_keys(keys) if role == "source" else 0

    return max((link for link in case.view.schema.links if link.kind == role), key=merit)


def _leading(
    view: View, link: Field, reviews: Array, count: int, centre: int
) -> tuple[list[Node], int]:
    """The nodes with the most expected fakes among these reviews, the case's own first."""
    reviews = reviews[view.columns[link.column][reviews] != 0]
    keys, member, sizes = np.unique(
        view.columns[link.column][reviews], return_inverse=True, return_counts=True
    )
    fakes = np.bincount(member, view.columns["score"][reviews], len(keys))
    best = highest(np.where(keys == np.uint64(centre), np.inf, fakes), keys, count)
    examples = np.zeros(len(keys), np.int64)
    examples[member] = reviews
    ids, scores = view.link_ids(link, examples[best]), fakes[best] / sizes[best]
    fields = zip(keys[best].tolist(), ids, sizes[best].tolist(), scores.tolist(), strict=True)
    return [Node(link, *values) for values in fields], len(keys)


def _edges(view: View, reviews: Array, left: list[Node], right: list[Node]) -> list[Edge]:
    columns = view.columns
    starts, ends = columns[left[0].link.column][reviews], columns[right[0].link.column][reviews]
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
