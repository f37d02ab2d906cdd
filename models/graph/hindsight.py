"""Evidence in hindsight: every other review counts, the later ones too."""

from collections.abc import Mapping

import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.graph.clock import first_time
from shillwatch.models.graph.evidence import (
    REVIEW,
    TEXT_SCORE,
    Blanks,
    Evidence,
    blanked,
    dated,
    node_evidence,
    own_evidence,
    target_evidence,
    with_blanks,
)
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.incidents import Incidents
from shillwatch.models.graph.nodes import (
    DAY,
    NODE_COUNTERS,
    NodeType,
    contributions,
    main_node,
    node_keys,
)
from shillwatch.models.schema.fields import USER, Field, Schema
from shillwatch.models.schema.hashing import mix
from shillwatch.models.state.rows import FAKE

_FORTNIGHT = 14 * DAY


class Hindsight:
    """The graph of all reviews, and the evidence that needs no classifier."""

    def __init__(self, schema: Schema, reviews: Rows, labels: Array, blanks: Blanks, now: float):
        """`labels` are those that count as evidence."""
        self.schema, self.size, self._blanks = schema, len(reviews), blanks
        keys = node_keys(schema.active, reviews)
        self.groups = {node: Groups(column) for node, column in keys.items()}
        self.links = {
            link: self.groups[main_node(link)] for link in schema.links if main_node(link) in keys
        }
        self.sources = [link for link in self.links if link.kind == "source"]
        self._users = self.links.get(USER)
        # For each source link, the reviews that one account wrote from one source.
        self._pairs = {
            link: Groups(_pair_keys(reviews, link)) for link in self.sources if self._users
        }
        self.links_two_steps_away = [USER, *self._pairs] if self._pairs else []

        self._incidents = {
            link: Incidents(self.links[link], reviews, link, targets)
            for link in self.sources
            if (targets := [each for each in self.links if each.kind == "target"])
        }

        amounts = contributions(reviews)
        for from_classifiers in ("reliable_positive", "reliable_negative", "days", "text_score"):
            del amounts[from_classifiers]
        amounts["reported"] = labels == FAKE
        if self._users:  # in hindsight, the newcomers that matter are those who never came back
            amounts["newcomers"] = self._users.other_rows() == 0
        self.newcomers = amounts["newcomers"]
        evidence = own_evidence(schema, reviews) | self._counts(amounts)
        self._arrival_text_scores = evidence.pop(TEXT_SCORE, None)
        evidence |= target_evidence(schema, evidence, reviews, first_time(reviews["time"]), now)
        evidence |= self._careers(reviews, now) | self._accounts_of_sources()
        for link in self.links:
            if (bursts := keys.get(NodeType(link.column, "burst"))) is not None:
                evidence |= self._lockstep(link, reviews, bursts)
        self.evidence = blanked(evidence, blanks)

    def counts_on(self, column: str) -> Array:
        """For each review, whether its value of a link is neither trusted nor commonplace."""
        return ~self._blanks.get((column, ""), np.zeros(self.size, bool))

    def ignore(self, blanks: Blanks) -> None:
        self._blanks = with_blanks(self._blanks, blanks)
        self.evidence = blanked(self.evidence, blanks)

    def add_coordination(self, group_sizes: Array) -> None:
        """`group_sizes` tells in how large a group each review was found to act, or is 0."""
        if not (coordinated := group_sizes > 0).any():
            return
        # A member's fellows tell nothing new, but they do of a review that was not found with them.
        found = {(REVIEW, "coordinated_with"): np.maximum(group_sizes - 1, 0)} | {
            (scope, f"{kind}_coordinated"): groups.others(coordinated) * ~coordinated
            for (scope, kind), groups in self.groups.items()
            if kind in ("user", "source", "burst")
        }
        self.evidence |= blanked(found, self._blanks)

    def counts(self, **amounts: Array) -> Evidence:
        """The evidence that follows from other values of some counters."""
        return blanked(self._counts(amounts), self._blanks)

    def text_evidence(self, scores: Array) -> Evidence:
        """The evidence that follows from text scores."""
        if self._arrival_text_scores is None:
            return {}
        own = np.where(np.isnan(self._arrival_text_scores), np.nan, scores)
        return {TEXT_SCORE: own} | self.counts(text_score=10 * scores)

    def expected(self, reports: Array) -> Evidence:
        """How many reports the other reviews of each user and source were expected to draw."""
        sums = {
            (link.column, f"{main_node(link).kind}_expected"): np.maximum(groups.others(reports), 0)
            for link, groups in self.links.items()
            if link.kind != "target"
        }
        return blanked(sums, self._blanks)

    def two_steps_away(self, scores: Mapping[Field, Array]) -> Evidence:
        """How a source's other accounts score, and how an account's other sources do.

        `scores` has, for each of `links_two_steps_away`, the score of each review's value.
        """
        evidence = {}
        for link, pairs in self._pairs.items():
            for name, groups, values in (
                ("source_accounts_score", self.links[link], scores[USER]),
                ("source_elsewhere_score", self.links[USER], scores[link]),
            ):
                further = groups.other_rows() - pairs.other_rows()
                total = groups.others(values) - pairs.others(values)
                evidence[link.column, name] = total / (further + 1)
        return blanked(evidence, self._blanks)

    def _counts(self, amounts: Mapping[str, Array]) -> Evidence:
        wide = {name: amount.astype(np.float64) for name, amount in amounts.items()}
        nearby = {
            (link.column, "source_reported_nearby"): incidents.others(wide["reported"])
            for link, incidents in self._incidents.items()
            if "reported" in amounts
        }
        return nearby | node_evidence(
            {
                (node, name): groups.other_rows()
                if name == "reviews"
                else groups.others(wide[name])
                for node, groups in self.groups.items()
                for name in NODE_COUNTERS[node.kind]
                if name in amounts
            }
        )

    def _careers(self, reviews: Rows, now: float) -> Evidence:
        if not (users := self._users):
            return {}
        days, others = reviews["time"] / DAY, users.other_rows()
        away = np.abs(days - (users.totals(days) / users.sizes)[users.member])
        # The spread about the mean, since the middle review of a long career lies near the mean.
        career = users.spread(2 * users.totals(away) / users.sizes) * (others > 0)
        silence = np.floor(np.maximum(now / DAY - days, 0), dtype=np.float32)
        return {
            (USER.column, "user_age"): dated(career, reviews),
            (USER.column, "user_silence"): dated(silence, reviews),
        }

    def _accounts_of_sources(self) -> Evidence:
        evidence = {}
        for link in self.sources:
            pairs, sources = self._pairs.get(link), self.links[link]
            shares = 1 / (pairs.other_rows() + 1) if pairs else np.ones(self.size)
            others = np.rint(sources.totals(shares)) - 1
            evidence[link.column, "source_accounts"] = sources.spread(others)
        return evidence

    def _lockstep(self, link: Field, reviews: Rows, bursts: Keys) -> Evidence:
        """How many other accounts went between the same two targets in the same fortnight."""
        if not self._users:
            return {}
        users, targets, times = (reviews[name].copy() for name in ("user", link.column, "time"))
        rows = np.flatnonzero((self._users.other_rows() > 0) & (bursts != 0))
        rows = rows[(mix(reviews["key"][rows], 0) / 2.0**64 + times[rows]).argsort()]
        rows = rows[Groups(users[rows]).order()]
        first, second = rows[:-1], rows[1:]
        moved = (users[first] == users[second]) & (targets[first] != targets[second])
        moved &= times[second] - times[first] < _FORTNIGHT
        first, second = first[moved], second[moved]
        fortnights = (times[second] // _FORTNIGHT).astype(int)
        steps = Groups(mix(targets[first] ^ targets[second], fortnights))
        # An account that goes to and fro must not count as another account.
        own_repeats = Groups(mix(users[first], steps.member)).other_rows()
        others = steps.other_rows() - own_repeats
        most = self._users.spread(np.zeros(len(self._users.keys)))
        most[first] = others
        most[second] = np.maximum(most[second], others)
        return {(link.column, "target_lockstep"): most}


def _pair_keys(reviews: Rows, source: Field) -> Keys:
    users = reviews["user"].copy()
    return np.where(users != 0, mix(users, reviews[source.column]), reviews["key"])
