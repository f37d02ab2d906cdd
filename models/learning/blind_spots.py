"""Where the site's filter does not look, and what that means for a review's score.

A fake is reported with the chance *report rate × maturity × watched*. Where `watched` is near 0,
silence teaches nothing and clears nobody.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np
from scipy.special import expit, logit, xlogy

from shillwatch.models.arrays import Array, Rows
from shillwatch.models.graph.evidence import REVIEW, Evidence, Fact
from shillwatch.models.schema.fields import USER, Schema
from shillwatch.models.state.rows import Presence, presence_column

_LEAK = 0.02  # an unwatched group draws this share of its reports anyway, as from customers
_LIKENESS = 8  # how alike the report rates of watched groups are: the shape of a gamma distribution
_SHORT_TEXT = 100


class Trait(NamedTuple):
    """A way to tell reviews apart, which a filter may go by."""

    name: str
    kinds: tuple[str, ...]  # each completes "reviews …"
    kind_of: Callable[[Rows], Array]
    shows_in: Callable[[Fact], bool]  # whether some evidence gives the kind away


def traits(schema: Schema) -> Iterator[Trait]:
    def named(*parts: str) -> Callable[[Fact], bool]:
        return lambda fact: any(part in fact[1] for part in parts)

    yield Trait(
        "rating",
        ("without a rating", "with 1 star", *(f"with {stars} stars" for stars in range(2, 6))),
        lambda reviews: (reviews["rating"] + 5) // 10,
        named("rating", "tops", "lows", "alike"),
    )
    yield Trait(
        "account",
        ("by returning accounts", "that are an account's first"),
        lambda reviews: reviews["newcomer"].astype(np.uint8),
        lambda fact: fact[0] == USER.column,
    )
    yield Trait(
        "text",
        ("without text", "with a short text", "with a long text"),
        lambda reviews: np.digitize(reviews["length"], [1, _SHORT_TEXT]),
        named("length", "text", "copy"),
    )
    for field in (field for field in schema.declared if field.kind == "boolean"):
        yield _boolean_trait(field.name, field.column, presence_column(field))


def _boolean_trait(name: str, column: str, presence: str) -> Trait:
    return Trait(
        column,
        (f"without {name}", f"whose {name} is false", f"whose {name} is true"),
        lambda reviews: (reviews[presence] == Presence.GIVEN) * (1 + (reviews[column] != 0)),
        lambda fact: fact[0] == column,
    )


class BlindKind(msgspec.Struct):
    """A kind of review that the filter hardly reports, though fakes of it are to be expected."""

    trait: str
    kind: int
    watched: float
    reviews: int
    reports: int
    # To the log-odds, at most 0: how much less its reviews behave like fakes than watched ones do.
    discount: float = 0.0


class BlindGroups(msgspec.Struct):
    """A type of node, of which the filter watches only some."""

    scope: str
    node: str
    share: float  # that it does not watch
    reports_a_review: float  # in a watched one


class BlindSpots(msgspec.Struct):
    kinds: list[BlindKind] = []
    groups: list[BlindGroups] = []
    campaigns: int = 0  # of those found without reports, how many should have drawn some
    silent_campaigns: int = 0  # and how many of these drew none
    # How far learned weights go back to day one's: since the filter misses whole kinds of campaign,
    # and since its reports leave out what behaviour finds suspect.
    campaign_hedge: float = 0.0
    strangeness: float = 0.0
    unwatched_fakes: float = 0.0  # the estimated share of all fakes that lie in any blind spot

    @property
    def hedge(self) -> float:
        return max(self.campaign_hedge, self.strangeness)

    def by_kind(self, schema: Schema, reviews: Rows) -> tuple[Array, Evidence]:
        """How far each review's kind is watched, and the evidence that follows."""
        watched, discount = np.ones(len(reviews), np.float32), np.zeros(len(reviews), np.float32)
        for trait in traits(schema) if self.kinds else ():
            if spots := [spot for spot in self.kinds if spot.trait == trait.name]:
                kinds = trait.kind_of(reviews)
                for spot in spots:
                    watched[kinds == spot.kind] *= spot.watched
                    discount[kinds == spot.kind] += spot.discount
        return watched, {(REVIEW, "unwatched_discount"): discount} if self.kinds else {}

    def by_groups(self, evidence: Evidence, size: int) -> Array:
        """The chance that the filter watches each review's groups, from their counters alone."""
        watched = np.ones(size, np.float32)
        for spot in self.groups:
            if (reports := evidence.get((spot.scope, f"{spot.node}_reported"))) is not None:
                expected = evidence[spot.scope, f"{spot.node}_reviews"] * spot.reports_a_review
                watched *= np.nan_to_num(watched_chance(reports, expected, spot.share), nan=1)
        return watched


def log_likelihood(reports: Array, expected: Array) -> Array:
    """Of a group's reports, up to a constant. They are negative binomial."""
    return xlogy(reports, expected) - (reports + _LIKENESS) * np.log(_LIKENESS + expected)


def unwatched_log_ratio(reports: Array, expected: Array) -> Array:
    """How much likelier a group's reports are if it is unwatched."""
    expected = expected + 1e-6
    return log_likelihood(reports, _LEAK * expected) - log_likelihood(reports, expected)


def watched_chance(reports: Array, expected: Array, unwatched_share: float) -> Array:
    """
    >>> watched_chance(np.array([0, 0, 4]), np.array([0, 8, 8]), 0.5).round(2).tolist()
    [0.5, 0.0, 1.0]
    """
    return np.asarray(expit(-logit(unwatched_share) - unwatched_log_ratio(reports, expected)))


def mixed_chance(fake: Array, unaided: Array, watched: Array, exposure: Array | float) -> Array:
    """The chance of being fake, given no report where a watched fake gets one by `exposure`.

    `fake` is by a model that reads neighbours' reports, and `unaided` by one that does not. In an
    unwatched group, the first may raise a score but not lower it.

    >>> mixed_chance(np.array([0.1, 0.1]), np.array([0.8, 0.8]), np.array([1, 0]), 0).tolist()
    [0.1, 0.8]
    """
    silent_fake = watched * fake * (1 - exposure) + (1 - watched) * np.maximum(fake, unaided)
    return silent_fake / np.maximum(1 - watched * fake * exposure, 1e-6)
