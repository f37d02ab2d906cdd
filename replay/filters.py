"""Invented filters: which fakes get reported, for simulations and backtests."""

import numpy as np
import polars as pl

from shillwatch.models.arrays import Array, Keys
from shillwatch.models.graph.groups import Groups
from shillwatch.models.schema.hashing import uniform

FILTERS = ("random", "campaigns", "kind", "products", "praise", "newcomers")
_THOROUGH = 0.9  # the share of the fakes that a filter reports where it does look


def chances_by_groups(groups: Keys, fake: Array, share: float, seed: int) -> Array:
    """Each review's chance of a report, from a filter that watches whole groups or not at all.

    >>> keys = np.repeat(np.arange(1, 101, dtype=np.uint64), 2)
    >>> chances = chances_by_groups(keys, np.ones(200, bool), 0.3, seed=0)
    >>> bool((chances[::2] == chances[1::2]).all()), round(float(chances.mean()), 2)
    (True, 0.3)
    """
    found = Groups(groups)
    order = uniform(found.keys, seed).argsort()
    fakes = found.totals(fake)[order]
    watched = np.zeros(len(order), bool)
    watched[order] = fakes.cumsum() - fakes < share / _THOROUGH * fakes.sum()
    return chances_within(watched[found.member], fake, share)


def chances_within(watched: Array, fake: Array, share: float) -> Array:
    """So that `share` of all fakes are reported, as far as the watched ones suffice."""
    return watched * min(1, share * fake.sum() / max((watched & fake).sum(), 1))


def report_chances(name: str, reviews: pl.DataFrame, share: float, seed: int) -> Array:
    """By one of FILTERS, or by the groups of any other column. `reviews` are in time order."""
    fake = reviews["fake"].to_numpy()
    if name == "random":
        return np.full(len(reviews), share)
    if name == "praise":
        return chances_within(reviews["rating"].fill_null(0).to_numpy() > 4.5, fake, share)
    if name == "newcomers":
        return chances_within(reviews["user_id"].is_first_distinct().to_numpy(), fake, share)
    column = {"campaigns": "campaign", "kind": "campaign_kind", "products": "product_id"}
    groups = reviews[column.get(name, name)].rank("dense").fill_null(0).cast(pl.UInt64).to_numpy()
    return chances_by_groups(groups, fake & (groups != 0), share, seed) * (groups != 0)
