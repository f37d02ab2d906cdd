"""Types of node of which the filter watches only some, such as some IPs."""

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.graph.nodes import NodeType
from shillwatch.models.learning.blind_spots import (
    BlindGroups,
    log_likelihood,
    unwatched_log_ratio,
    watched_chance,
)
from shillwatch.models.learning.reports import Reports

_NODE_KINDS = ("source", "target", "category", "subnet", "season", "burst")
_FEWEST_GROUPS = 5
_LEAST_TOLD = 0.15  # of all reports, that the large groups must stand for to speak for the small
# Blind groups are believed from this share on, if they explain the reports so many nats better.
_LEAST_SHARE, _LEAST_GAIN = 0.15, 8


def watched_groups(
    graph: Hindsight, reports: Reports, chances: Array
) -> tuple[list[BlindGroups], Array]:
    spots, watched = [], np.ones(graph.size, np.float32)
    nodes = [node for kind in _NODE_KINDS for node in graph.groups if node.kind == kind]
    for node in nodes:
        counted = ~np.isnan(graph.evidence[node.scope, f"{node.kind}_reported"])
        tries = reports.maturity * watched * counted
        if found := _blind_groups(node, graph.groups[node], reports.unprompted, chances, tries):
            spots.append(found[0])
            watched *= np.where(counted, found[1], 1)
    return spots, watched


def _blind_groups(
    node: NodeType, groups: Groups, reported: Array, chances: Array, tries: Array
) -> tuple[BlindGroups, Array] | None:
    """Fits a mixture of watched and unwatched groups, by expectation and maximisation.

    A review's own report has no say in whether its group counts as watched for it.
    """
    counts, expected = groups.totals(reported & (tries > 0)), groups.totals(chances * tries)
    evenly = counts.sum() / max(expected.sum(), 1e-9)
    telling = expected * evenly >= 1
    if np.count_nonzero(telling) < _FEWEST_GROUPS or not counts[telling].any():
        return None
    if expected[telling].sum() < _LEAST_TOLD * expected.sum():
        return None
    counts, expected = counts[telling], expected[telling]
    share, scale = 0.3, evenly
    for _ in range(25):
        watched = watched_chance(counts, scale * expected, share)
        share = float(np.clip((1 - watched).sum() / (len(watched) + 2), 1e-6, 0.99))
        scale = (watched @ counts) / (watched @ expected)
    ratio = unwatched_log_ratio(counts, scale * expected)
    gain = np.logaddexp(np.log1p(-share), np.log(share) + ratio).sum()
    gain += log_likelihood(counts, scale * expected).sum()
    gain -= log_likelihood(counts, evenly * expected).sum()
    if share < _LEAST_SHARE or gain < _LEAST_GAIN:
        return None
    a_review = (watched @ counts) / (watched @ groups.totals(tries)[telling])
    others = groups.others(reported), np.maximum(groups.others(scale * chances * tries), 0)
    return BlindGroups(*node, share, float(a_review)), watched_chance(*others, share)
