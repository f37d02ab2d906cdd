"""The whole survey: campaigns first, then kinds of review, then groups."""

from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.coordination.members import Members, join_members
from shillwatch.models.graph.commonplace import Commonplace, commonplace_links
from shillwatch.models.graph.evidence import subset
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.learning.blind_spots import (
    BlindSpots,
)
from shillwatch.models.learning.fitting import Fit, site_norms
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.schema.fields import Schema
from shillwatch.models.signals import unaided_signals
from shillwatch.models.state.rows import are_evidence
from shillwatch.models.survey.campaigns import watched_campaigns
from shillwatch.models.survey.groups import watched_groups
from shillwatch.models.survey.kinds import discount_kinds, watched_kinds
from shillwatch.models.survey.strangeness import hedge_for, suspicion

_FEWEST_REPORTS = 20
_SAMPLE = 15_000
_LATEST = 50_000


class Survey(NamedTuple):
    spots: BlindSpots
    # For each review, the chance that the filter watches these.
    kinds: Array
    groups: Array
    campaigns: Array


def survey(
    graph: Hindsight,
    reports: Reports,
    campaigns: Members,
    day_one: Scorer,
    given: BlindSpots | None,
) -> Survey:
    """`day_one` has the site's norms and no weights. Spots that are `given` are only applied."""
    spots, groups = BlindSpots(), np.ones(graph.size, np.float32)
    if given is not None:
        kinds = given.by_kind(graph.schema, reports.reviews)[0]
        return Survey(given, kinds, given.by_groups(graph.evidence, graph.size), groups)
    seen = watched_campaigns(spots, reports, campaigns)
    if np.count_nonzero(reports.unprompted) < _FEWEST_REPORTS:
        return Survey(spots, groups, groups, seen)

    signals = unaided_signals(graph.schema)
    reports = reports.within(seen)
    logits = day_one.log_odds_from(graph.schema, signals, graph.evidence, graph.size)
    kinds = watched_kinds(spots, graph, reports, suspicion(logits))
    reports = reports.within(kinds)
    # Once blind groups are known, a second fit tells better what the others should draw.
    for _ in range(2):
        sample = reports.within(groups).sample(_SAMPLE, recency=0)
        unaided = Fit(graph.schema, subset(graph.evidence, sample.rows), sample, day_one, signals)
        scorer = unaided.scorer()
        chances = sigmoid(scorer.log_odds(graph.schema, signals, graph.evidence, graph.size))
        spots.groups, groups = watched_groups(graph, reports, chances)
        if not spots.groups:
            break
    discount_kinds(spots, graph, reports.within(groups), scorer, chances)
    behaviour = [signal for signal in signals if signal.field.is_link]
    learned = scorer.log_odds(graph.schema, behaviour, graph.evidence, graph.size)
    spots.strangeness = hedge_for(reports, logits, learned, kinds)
    return Survey(spots, kinds, groups, seen)


def survey_alone(schema: Schema, reviews: Rows, now: float) -> tuple[BlindSpots, Commonplace]:
    """Where no sweep runs: on the latest reviews, with no search for coordination."""
    posted = np.flatnonzero(are_evidence(reviews))
    reviews = reviews.take(posted[np.argsort(reviews["time"][posted], kind="stable")][-_LATEST:])
    reports, commonplace = Reports(reviews, now), commonplace_links(schema, reviews)
    graph = Hindsight(schema, reviews, reports.labels, commonplace.blanks(reviews), now)
    day_one = Scorer(norms=site_norms(reports, graph.newcomers, graph.evidence))
    return survey(graph, reports, join_members([]), day_one, None).spots, commonplace
