"""What coordination and commonplace values mean for the sweep's evidence and scores."""

from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array
from shillwatch.models.coordination.members import Members
from shillwatch.models.coordination.search import Coordination, find_coordination
from shillwatch.models.graph.commonplace import Commonplace, commonplace_links, with_default_texts
from shillwatch.models.graph.evidence import Blanks, with_blanks
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.learning.reports import Reports
from shillwatch.models.schema.fields import PRODUCT, USER, Schema
from shillwatch.models.state.rows import FAKE, GENUINE
from shillwatch.models.survey.campaigns import campaign_watched_chance
from shillwatch.models.sweep.campaigns import CANDIDATE

# The chance of being fake, for a review of a group that has no ordinary traffic in it.
_SURENESS = 0.9
_OPEN = 0.52  # a mean score a little above the default threshold of alerts
_OPPOSED_TENTHS = 18  # nearly two stars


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
    least = members.highest(_least_chances(members, reports), graph.size)
    graph.add_coordination(members.highest(np.bincount(members.group)[members.group], graph.size))
    commonplace = with_default_texts(commonplace, reviews, least > 0, reports.reported)
    graph.ignore(commonplace.blanks(reviews) | _crowds(coordination, reports, least > 0))
    return Groundwork(graph, commonplace, coordination, least)


def _least_chances(members: Members, reports: Reports) -> Array:
    """Where the filter looks at a group, the learned model knows its reviews best. They then get
    only what keeps the group's alert open."""
    reported = members.totals(reports.reported) / np.bincount(members.group)
    to_stay_open = np.maximum(1 - (1 - _OPEN) / np.maximum(1 - reported, 1e-6), CANDIDATE)
    watched = campaign_watched_chance(members, reports)[members.group]
    chances = watched * to_stay_open[members.group] + (1 - watched) * _SURENESS * members.purity
    confirmed = members.totals(reports.reviews["analyst"] == FAKE)[members.group]
    return 1 - (1 - chances) / (1 + confirmed)


def _crowds(coordination: Coordination, reports: Reports, coordinated: Array) -> Blanks:
    """A surge that shows no coordination and draws no reports is held against nobody."""
    surging, reviews = coordination.surging, reports.reviews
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
