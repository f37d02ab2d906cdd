"""Estimates the filter's blind spots: where it stays silent although behaviour says that there are
fakes. This is learning from positives whose selection depends on their attributes, as in Bekker,
Robberechts and Davis, ECML 2019."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from shillwatch.models.arrays import Array
from shillwatch.models.coordination.members import Members
from shillwatch.models.graph.evidence import subset
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.graph.nodes import NodeType
from shillwatch.models.learning.blind_spots import (
    BlindGroups,
    BlindKind,
    BlindSpots,
    log_likelihood,
    traits,
    unwatched_log_ratio,
    watched_chance,
)
from shillwatch.models.learning.fitting import Fit
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.signals import Signal, unaided_signals

_FEWEST_REPORTS = 20
_SAMPLE = 15_000
# How far a filter may watch a kind of review, and how likely each is before any report is seen.
_COVERAGES, _COVERAGE_CHANCES = np.array([1, 0.25, 0.06, 0.003]), np.array([0.9, 0.01, 0.02, 0.07])
# How far the log of a kind's true share of fakes may lie from what day-one weights say: a standard
# normal distribution.
_MISJUDGED = np.linspace(-4, 4, 81)
_USUAL_LOG_ODDS = -1.5  # where day-one scores are centred, so that no few outliers take all
# An unwatched kind is taken to have at least this ratio of the others' share of fakes, and loses at
# most so much of its log-odds.
_LEAST_RATIO, _LARGEST_DISCOUNT = 0.08, 1.5
_NODE_KINDS = ("source", "target", "category", "subnet", "season", "burst")
_FEWEST_GROUPS = 5
_LEAST_TOLD = 0.15  # of all reports, that the large groups must stand for to speak for the small
# Blind groups are believed from this share on, if they explain the reports so many nats better.
_LEAST_SHARE, _LEAST_GAIN = 0.15, 8
_CAMPAIGN_REPORT_RATE = 0.25  # the least that is expected of a filter that sees a campaign
_UNSEEN_CAMPAIGNS = 0.3  # the share that a filter misses whole, before their reports are seen
# Once unseen campaigns hold the first of these shares of all fakes, the reports no longer stand for
# the rest, and from the second on they hardly do.
_HEDGED_SHARES, _MOST_HEDGE = (0.2, 0.45), 0.75
_FEWEST_TO_TELL = 12  # a smaller campaign may go unreported by chance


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
    seen = _watched_campaigns(spots, reports, campaigns)
    if np.count_nonzero(reports.unprompted) < _FEWEST_REPORTS:
        return Survey(spots, groups, groups, seen)

    signals = unaided_signals(graph.schema)
    reports = reports.within(seen)
    logits = day_one.log_odds_from(graph.schema, signals, graph.evidence, graph.size)
    kinds = _watched_kinds(spots, graph, reports, sigmoid(logits - logits.mean() + _USUAL_LOG_ODDS))
    reports = reports.within(kinds)
    # Once blind groups are known, a second fit tells better what the others should draw.
    for _ in range(2):
        sample = reports.within(groups).sample(_SAMPLE, recency=0)
        unaided = Fit(graph.schema, subset(graph.evidence, sample.rows), sample, day_one, signals)
        scorer = unaided.scorer()
        chances = _chances(graph, scorer, signals)
        spots.groups, groups = _watched_groups(graph, reports, chances)
        if not spots.groups:
            break
    _discount_kinds(spots, graph, reports.within(groups), scorer, chances)
    return Survey(spots, kinds, groups, seen)


def _chances(graph: Hindsight, scorer: Scorer, signals: list[Signal]) -> Array:
    logits = scorer.log_odds_from(graph.schema, signals, graph.evidence, graph.size)
    return sigmoid(scorer.intercept + logits)


def campaign_watched_chance(campaigns: Members, reports: Reports) -> Array:
    """For each group that was found to act together."""
    if not reports.unprompted.any():
        return np.zeros(campaigns.group.max(initial=-1) + 1)
    expected = _CAMPAIGN_REPORT_RATE * campaigns.totals(reports.maturity)
    found = campaigns.totals(reports.unprompted)
    # Without any report, nothing shows that the filter looks at it.
    return watched_chance(found, expected, _UNSEEN_CAMPAIGNS) * (found > 0)


def _watched_campaigns(spots: BlindSpots, reports: Reports, campaigns: Members) -> Array:
    """Coordinated reviews are fake whatever the filter says, so its silence is blindness."""
    size = len(reports.reviews)
    watched = campaign_watched_chance(campaigns, reports)
    if len(watched):
        # Groups overlap, so a campaign is counted by the largest group of each of its reviews.
        sizes = np.bincount(campaigns.group)
        rank = np.argsort(np.argsort(sizes, kind="stable")) + 1
        is_largest = campaigns.highest(rank[campaigns.group], size)[campaigns.rows]
        own = np.bincount(campaigns.group, is_largest == rank[campaigns.group])
        telling = (2 * own > sizes) & (campaigns.totals(reports.maturity) >= _FEWEST_TO_TELL)
        spots.campaigns = int(telling.sum())
        spots.silent_campaigns = int((telling & (watched < 0.5)).sum())
    unseen = campaigns.highest(1 - watched[campaigns.group], size)
    if reports.unprompted.any():
        seen = (campaigns.highest(np.ones(len(campaigns.rows)), size) > 0) & (unseen < 0.5)
        rate = reports.unprompted[seen].sum() / max(reports.maturity[seen].sum(), _FEWEST_TO_TELL)
        in_view = reports.unprompted.sum() / max(rate, _CAMPAIGN_REPORT_RATE)
        missed = unseen @ reports.maturity
        spots.hedge = float(
            np.interp(missed / (missed + in_view), _HEDGED_SHARES, (0, _MOST_HEDGE))
        )
    return 1 - unseen


def _watched_kinds(spots: BlindSpots, graph: Hindsight, reports: Reports, chances: Array) -> Array:
    """A fitted model would learn that an unwatched kind is innocent, so `chances` are day one's.

    Few reports on a kind mean few fakes or little watching. Audits tell which.
    """
    watched, audited = np.ones(graph.size, np.float32), reports.audited
    for trait in traits(graph.schema):
        kinds = trait.kind_of(reports.reviews).astype(np.intp)
        found, expected = _by_kind(kinds, reports.unprompted, chances * reports.maturity * watched)
        rates = expected[:, None, None] * _COVERAGES[:, None] * np.exp(_MISJUDGED)
        fit = log_likelihood(found[:, None, None], rates) - _MISJUDGED**2 / 2
        if (audited & reports.reported).any():
            # An audit draws among the reviews that the filter has left.
            fakes, usual = _by_kind(kinds, audited & reports.reported, chances * audited)
            rates = usual[:, None, None] * np.exp(_MISJUDGED)
            fit += log_likelihood(fakes[:, None, None], rates)
        belief = logsumexp(np.nan_to_num(fit), axis=2) + np.log(_COVERAGE_CHANCES)
        belief = np.exp(belief - logsumexp(belief, axis=1, keepdims=True))
        coverage = np.where(belief[:, 0] < 0.5, np.exp(belief @ np.log(_COVERAGES)), 1)
        spots.kinds += [
            BlindKind(
                trait=trait.name,
                kind=kind,
                watched=float(coverage[kind]),
                reviews=int(np.count_nonzero(kinds == kind)),
                reports=int(found[kind]),
            )
            for kind in np.flatnonzero(coverage < 1).tolist()
        ]
        watched *= coverage[kinds]
    return watched


def _by_kind(kinds: Array, found: Array, chances: Array) -> tuple[Array, Array]:
    """What was found of each kind, and the same total shared out by `chances`."""
    counts, expected = np.bincount(kinds, found), np.bincount(kinds, chances) + 1e-9
    return counts, expected * counts.sum() / expected.sum()


def _discount_kinds(
    spots: BlindSpots, graph: Hindsight, reports: Reports, scorer: Scorer, chances: Array
) -> None:
    """An unwatched kind may also have fewer fakes. Its share follows from where its other evidence
    lies between that of the reported reviews and that of all watched ones."""
    share = np.average(chances, weights=reports.maturity + 1e-9)
    for trait in traits(graph.schema):
        if blind := [spot for spot in spots.kinds if spot.trait == trait.name]:
            others = [
                signal
                for signal in unaided_signals(graph.schema)
                if not any(map(trait.shows_in, signal.facts.values()))
            ]
            looks, kinds = _chances(graph, scorer, others), trait.kind_of(reports.reviews)
            usual = np.average(looks, weights=reports.maturity + 1e-9)
            gap = max(looks[reports.unprompted].mean() - usual, 1e-3)
            for spot in blind:
                ratio = 1 + (looks[kinds == spot.kind].mean() - usual) / gap * (1 - share) / share
                # Less what the model expects of the kind already.
                ratio = max(ratio, _LEAST_RATIO) / (chances[kinds == spot.kind].mean() / share)
                spot.discount = float(np.log(np.clip(ratio, np.exp(-_LARGEST_DISCOUNT), 1)))


def _watched_groups(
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
