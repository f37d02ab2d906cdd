"""Evidence in hindsight: every other review counts, the later ones too."""

from collections.abc import Mapping

import numpy as np

from shillwatch.models.graph.evidence import (
    Evidence,
    dated,
    own_evidence,
    pooled,
    product_evidence,
    without_trusted,
)
from shillwatch.models.graph.groups import Groups
from shillwatch.models.graph.nodes import DAY, NODE_COUNTERS, contributions, node_keys
from shillwatch.models.learning.reports import first_time
from shillwatch.models.schema.ids import mix
from shillwatch.models.state.rows import Array, Rows

_FORTNIGHT = 14 * DAY


class Hindsight:
    """The graph of all reviews, and the evidence that needs no classifier."""

    def __init__(self, reviews: Rows, trusted: Mapping[str, Array], now: float):
        """`trusted` tells, for "user" and "ip", which reviews have a trusted one."""
        self.size = len(reviews)
        self.trusted = {kind: mask for kind, mask in trusted.items() if mask.any()}
        keys = node_keys(reviews)
        self.groups = {kind: Groups(column) for kind, column in keys.items()}
        # The reviews of one account from one address.
        self.pairs = None
        if "user" in keys and "ip" in keys:
            self.pairs = Groups(
                np.where(keys["user"] != 0, mix(keys["user"], keys["ip"]), reviews["key"])
            )

        amounts = contributions(reviews)
        for by_classifier in ("suspect", "sound", "days", "wording"):
            del amounts[by_classifier]
        if "user" in keys:  # in hindsight, the newcomers that matter are those who never came back
            amounts["newcomers"] = self.groups["user"].other_rows() == 0
        self.newcomers = amounts["newcomers"]
        evidence = own_evidence(reviews) | self._counts(amounts)
        self._textless = evidence.pop("wording", None)
        evidence |= product_evidence(evidence, reviews, first_time(reviews["time"]), now)
        evidence |= self._accounts(reviews, now)
        evidence |= self._lockstep(reviews, keys)
        self.evidence = self._untrusted(evidence)

    def counts(self, **amounts: Array) -> Evidence:
        """The evidence that follows from other values of some counters."""
        return self._untrusted(self._counts(amounts))

    def wording(self, scores: Array) -> Evidence:
        """The evidence that follows from text scores."""
        if self._textless is None:
            return {}
        own = np.where(np.isnan(self._textless), np.nan, scores)
        return {"wording": own} | self.counts(wording=10 * scores)

    def expected(self, reports: Array) -> Evidence:
        """How many reports the other reviews of each user and IP were expected to draw."""
        kinds = self.groups.keys() & {"user", "ip"}
        sums = {
            f"{kind}_expected": np.maximum(self.groups[kind].others(reports), 0) for kind in kinds
        }
        return self._untrusted(sums)

    def company(self, user_scores: Array, ip_scores: Array) -> Evidence:
        """How an IP's other accounts score, and an account's other addresses."""
        if self.pairs is None:
            return {}
        evidence = {}
        for kind, name, scores in (
            ("ip", "ip_user_score", user_scores),
            ("user", "user_ip_score", ip_scores),
        ):
            groups = self.groups[kind]
            further = groups.other_rows() - self.pairs.other_rows()
            evidence[name] = (groups.others(scores) - self.pairs.others(scores)) / (further + 1)
        return self._untrusted(evidence)

    def _counts(self, amounts: Mapping[str, Array]) -> Evidence:
        wide = {name: amount.astype(np.float64) for name, amount in amounts.items()}
        return pooled(
            {
                f"{kind}_{name}": groups.other_rows()
                if name == "reviews"
                else groups.others(wide[name])
                for kind, groups in self.groups.items()
                for name in NODE_COUNTERS[kind]
                if name in amounts
            }
        )

    def _accounts(self, reviews: Rows, now: float) -> Evidence:
        evidence = {}
        if users := self.groups.get("user"):
            days, others = reviews["time"] / DAY, users.other_rows()
            away = np.abs(days - (users.totals(days) / users.sizes)[users.member])
            # Spread about the mean, as the middle review of a long career lies near the mean.
            career = users.spread(2 * users.totals(away) / users.sizes) * (others > 0)
            evidence["user_age"] = dated(career, reviews)
            silence = np.floor(np.maximum(now / DAY - days, 0), dtype=np.float32)
            evidence["user_silence"] = dated(silence, reviews)
        if ips := self.groups.get("ip"):
            shares = 1 / (self.pairs.other_rows() + 1) if self.pairs else np.ones(self.size)
            evidence["ip_accounts"] = ips.spread(np.rint(ips.totals(shares)) - 1)
        return evidence

    def _lockstep(self, reviews: Rows, keys: Mapping[str, Array]) -> Evidence:
        """How many other accounts went between the same two products in the same fortnight."""
        if "user" not in keys or "burst" not in keys:
            return {}
        users, products, times = self.groups["user"], keys["product"], reviews["time"]
        rows = np.flatnonzero((users.other_rows() > 0) & (keys["burst"] != 0))
        rows = rows[(mix(reviews["key"][rows], 0) / 2.0**64 + times[rows]).argsort()]
        rows = rows[Groups(keys["user"][rows]).order()]
        first, second = rows[:-1], rows[1:]
        moved = (keys["user"][first] == keys["user"][second]) & (
            products[first] != products[second]
        )
        moved &= times[second] - times[first] < _FORTNIGHT
        first, second = first[moved], second[moved]
        steps = Groups(
            mix(products[first] ^ products[second], (times[second] // _FORTNIGHT).astype(int))
        )
        # One account that goes to and fro is no company for itself.
        repeats = Groups(mix(keys["user"][first], steps.member)).other_rows()
        company = steps.other_rows() - repeats
        most = users.spread(np.zeros(len(users.keys)))
        most[first] = company
        most[second] = np.maximum(most[second], company)
        return {"user_lockstep": most}

    def _untrusted(self, evidence: Evidence) -> Evidence:
        for kind, trusted in self.trusted.items():
            evidence = without_trusted(evidence, kind, trusted)
        return evidence
