"""What coordination and commonplace values mean for the sweep's evidence and scores."""

from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.coordination.search import Coordination, find_coordination
from shillwatch.models.graph.commonplace import Commonplace, commonplace_links, with_default_texts
from shillwatch.models.graph.evidence import Blanks, with_blanks
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.learning.reports import Reports
from shillwatch.models.schema.fields import PRODUCT, USER, Schema
from shillwatch.models.state.rows import FAKE, GENUINE
from shillwatch.models.sweep.survey import campaign_watched_chance

# The chance of being fake, for a review of a group that has no ordinary traffic in it.
_SURENESS = 0.9
_EVEN = 0.51  # the least of it, which keeps the group's alert open
_OPPOSED_TENTHS = 18


class Groundwork(NamedTuple):
    """All that the sweep finds before it fits anything."""

    graph: Hindsight
    commonplace: Commonplace
    coordination: Coordination
    least_scores: Array  # of the coordinated reviews; 0 for the others


def lay_groundwork(schema: Schema, reports: Reports, trusted: Blanks) -> Groundwork:
    reviews = reports.reviews
    commonplace = commonplace_links(schema, reviews)
    blanks = with_blanks(trusted, commonplace.blanks(reviews))
    graph = Hindsight(schema, reviews, reports.labels, blanks, reports.now)
    innocent = (reports.labels == GENUINE) | trusted.get((USER.column, ""), False)
    coordination = find_coordination(graph, reviews, innocent)

    members = coordination.members
    # A filter that looks at a group has a say on its reviews, and the learned model speaks for it.
    unwatched = 1 - campaign_watched_chance(members, reports)[members.group]
    sureness = _EVEN + (_SURENESS * members.purity - _EVEN) * unwatched
    confirmed = members.totals(reviews["analyst"] == FAKE)[members.group]
    least = members.highest(1 - (1 - sureness) / (1 + confirmed), graph.size)
    graph.add_coordination(members.highest(np.bincount(members.group)[members.group], graph.size))
    commonplace = with_default_texts(commonplace, reviews, least > 0, reports.reported)
    graph.ignore(commonplace.blanks(reviews) | _crowds(coordination, reviews, reports, least > 0))
    return Groundwork(graph, commonplace, coordination, least)


def _crowds(
    coordination: Coordination, reviews: Rows, reports: Reports, coordinated: Array
) -> Blanks:
    """A surge that shows no coordination and draws no reports is held against nobody."""
    surging = coordination.surging
    sizes = np.bincount(surging.group)
    honest = 4 * surging.totals(coordinated) < sizes
    honest &= surging.totals(reports.reported) <= 2 * reports.reported.mean() * sizes
    crowd = np.zeros(len(reviews), bool)
    crowd[surging.of_groups(honest).rows] = True

    # Nor is a campaign held against those who rate the other way at the same time.
    tenths, accused = reviews["rating"].astype(float), coordinated | reports.reported
    pushed = surging.totals(tenths * accused) / np.maximum(surging.totals(accused), 1)
    opposed = np.abs(tenths[surging.rows] - pushed[surging.group]) >= _OPPOSED_TENTHS
    bystanders = np.zeros(len(reviews), bool)
    bystanders[surging.rows] = opposed & (~honest & (pushed > 0))[surging.group]
    bystanders &= ~coordinated & (tenths > 0)
    return {(PRODUCT.column, "burst_"): crowd | bystanders, (PRODUCT.column, "season_"): bystanders}
