"""What ties a campaign together, in sentences."""

from collections.abc import Iterator

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.coordination.rewordings import text_families
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import COPY_NODES, DAY, NodeType, node_keys
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.hashing import mix
from shillwatch.models.sentences import counted, filled, plural

# What it means that members share a node of each kind. `{field}` is the noun of its link.
_SHARED = {
    "source": "{0:review} come from {1:shared {field}}",
    "subnet": "{0:review} come from {1:subnet}",
    "copy": "{0:review} are near-copies of another",
    "burst": "{0:review} came in {1:burst} on the same {field}",
    "user": "{0:review} are by {1:account} that wrote more than one",
}
_LONGEST_RUSH_DAYS = 45


def campaign_ties(schema: Schema, members: Rows, campaigns: Groups) -> list[list[str]]:
    """For each campaign the nodes that its reviews share, most widely shared first, and then the
    ways in which they are alike."""
    ties = _shared_nodes(schema, members, campaigns)
    for place, sentence in _likenesses(schema, members, campaigns):
        ties[place].append(sentence)
    return ties


def _shared_nodes(schema: Schema, members: Rows, campaigns: Groups) -> list[list[str]]:
    others = {
        node: _fellows(members, keys)
        for node, keys in node_keys(schema.links, members).items()
        if node.kind in _SHARED
    }
    if bands := [others.pop(band) for band in COPY_NODES if band in others]:
        others[COPY_NODES[0]] = np.maximum.reduce(bands)
    nouns = {link.column: link.noun for link in schema.links}
    found: list[list[tuple[float, str]]] = [[] for _ in campaigns.keys]
    for node, counts in others.items():
        sharing = counts > 0
        if node.kind == "subnet":  # only what the addresses do not tell already
            sharing = counts > others[NodeType(node.scope, "source")]
        reviews = campaigns.totals(sharing)
        nodes = np.rint(campaigns.totals(np.where(sharing, 1 / (counts + 1), 0)))
        sentence = _SHARED[node.kind].replace("{field}", nouns.get(node.scope, ""))
        for place in np.flatnonzero(4 * reviews >= campaigns.sizes).tolist():
            found[place].append((-reviews[place], filled(sentence, reviews[place], nodes[place])))
    return [[sentence for _, sentence in sorted(shared)] for shared in found]


def _likenesses(schema: Schema, members: Rows, campaigns: Groups) -> Iterator[tuple[int, str]]:
    """Each with the place of its campaign."""

    def of_most(chosen: Array, sentence: str) -> Iterator[tuple[int, str]]:
        counts = campaigns.totals(chosen)
        for place in np.flatnonzero(2 * counts >= campaigns.sizes).tolist():
            yield place, filled(sentence, counts[place])

    copied = np.any([_fellows(members, band) > 0 for band in members["copies"].T], axis=0)
    reworded = _fellows(members, text_families(members)) > 0
    mostly_copies = 2 * campaigns.totals(copied) >= campaigns.sizes
    yield from of_most(reworded & ~mostly_copies[campaigns.member], "{0:review} reword one another")
    for link in (link for link in schema.links if link.kind == "target"):
        shared = _fellows(members, members[link.column]) >= 2
        in_step = shared & (_fellows(members, members["user"] * shared) >= 2)
        sentence = f"{{0:review}} are by accounts that went to the same {plural(link.noun)}"
        yield from of_most(in_step, sentence)
        yield from of_most(shared & ~in_step, f"{{0:review}} share their {link.noun} with others")
    yield from of_most(members["newcomer"], "{0:review} are their account's first")
    yield from of_most(members["rating"] > 45, "{0:review} give five stars")
    yield from of_most(
        (members["rating"] > 0) & (members["rating"] < 15), "{0:review} give one star"
    )

    first, last = np.full(len(campaigns.keys), np.inf), np.zeros(len(campaigns.keys))
    np.minimum.at(first, campaigns.member, members["time"])
    np.maximum.at(last, campaigns.member, members["time"])
    days = np.maximum(np.ceil((last - first) / DAY), 1)
    dated = campaigns.totals(members["undated"]) == 0
    for place in np.flatnonzero(dated & (days <= _LONGEST_RUSH_DAYS)).tolist():
        yield place, f"All came within {counted(days[place], 'day')}"


def _fellows(members: Rows, keys: Array) -> Array:
    """For each member, how many others of its campaign have the same key; NaN without one."""
    return Groups(mix(keys, members["campaign"]) * (keys != 0)).other_rows()
