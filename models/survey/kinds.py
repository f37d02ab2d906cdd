"""Kinds of review that the filter does not watch, such as those with one star."""

import numpy as np
from scipy.special import logsumexp

from shillwatch.models.arrays import Array
from shillwatch.models.graph.hindsight import Hindsight
from shillwatch.models.learning.blind_spots import (
    BlindKind,
    BlindSpots,
    log_likelihood,
    traits,
)
from shillwatch.models.learning.regression import sigmoid
from shillwatch.models.learning.reports import Reports
from shillwatch.models.learning.scorer import Scorer
from shillwatch.models.signals import unaided_signals

# How far a filter may watch a kind of review, and how likely each is before any report is seen.
_COVERAGES, _COVERAGE_CHANCES = np.array([1, 0.25, 0.06, 0.003]), np.array([0.9, 0.01, 0.02, 0.07])
# How far the log of a kind's true share of fakes may lie from what day-one weights say: a standard
# normal distribution.
_MISJUDGED = np.linspace(-4, 4, 81)
# An unwatched kind is taken to have at least this ratio of the others' share of fakes, and loses at
# most so much of its log-odds.
_LEAST_RATIO, _LARGEST_DISCOUNT = 0.08, 1.5


def watched_kinds(spots: BlindSpots, graph: Hindsight, reports: Reports, chances: Array) -> Array:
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


def discount_kinds(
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
            looks = sigmoid(scorer.log_odds(graph.schema, others, graph.evidence, graph.size))
            kinds = trait.kind_of(reports.reviews)
            usual = np.average(looks, weights=reports.maturity + 1e-9)
            gap = max(looks[reports.unprompted].mean() - usual, 1e-3)
            for spot in blind:
                ratio = 1 + (looks[kinds == spot.kind].mean() - usual) / gap * (1 - share) / share
                # Less what the model expects of the kind already.
                ratio = max(ratio, _LEAST_RATIO) / (chances[kinds == spot.kind].mean() / share)
                spot.discount = float(np.log(np.clip(ratio, np.exp(-_LARGEST_DISCOUNT), 1)))
