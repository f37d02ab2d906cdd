"""The whole search for coordination on a site's graph."""

from dataclasses import dataclass

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.coordination.members import Members, join_members
from shillwatch.models.coordination.profile import Tie
from shillwatch.models.coordination.pushes import Node, find_pushes
from shillwatch.models.coordination.rewordings import text_families
from shillwatch.models.coordination.rings import find_rings
from shillwatch.models.coordination.surges import find_surges
from shillwatch.models.coordination.traffic import Traffic
from shillwatch.models.graph.commonplace import exact_texts
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.schema.fields import PRODUCT, USER

_TIES: dict[str, Tie] = {"source": "source", "subnet": "source", "target": "target"}


@dataclass(frozen=True)
class Coordination:
    members: Members  # of the groups that act together
    surging: Members  # the reviews of each surge on a product
    surges: Rows


def find_coordination(graph: Hindsight, reviews: Rows, innocent: Array) -> Coordination:
    """Reviews that are known to be `innocent` are never part of a group."""
    site = Traffic(reviews, graph.links.get(USER), ~graph.counts_on(USER.column) & ~innocent)
    among = ~innocent
    nodes = [
        Node(_TIES[kind], groups, among & graph.counts_on(scope), scope)
        for (scope, kind), groups in graph.groups.items()
        if kind in _TIES
    ]
    exact = reviews["key"]
    if (families := text_families(reviews)).any():
        nodes.append(Node("text", Groups(families), among, "text"))
        exact = exact_texts(reviews)
    rings = [find_rings(site, node.groups, node.among) for node in nodes if node.tie == "target"]
    members = join_members([find_pushes(site, nodes, exact), *rings])
    products = graph.links.get(PRODUCT) or Groups(reviews["product"].copy())
    return Coordination(members, *find_surges(site, products))
