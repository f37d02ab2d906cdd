"""Values for a site's declared fields, invented for reviews that exist already."""

import numpy as np
import polars as pl

from shillwatch.models.schema.fields import Field
from shillwatch.replay.simulator.names import opaque_ids, written_addresses
from shillwatch.replay.simulator.world import DAY, HOSTS, SUBNETS, Columns

MISSING_SHARE = 0.05
PRODUCTS_PER_TARGET = 5
SHARING_CAMPAIGNS = 0.6  # the share of campaigns that a declared link ties together
CATEGORIES = ("a", "b", "c", "d", "e")


def site_values(field: Field, seed: int, start: float, reviews: Columns) -> pl.Series:
    """A field's values depend on no other field, so declaring one more changes none."""
    rng = np.random.default_rng([seed, field.seed])
    if field.kind == "source":
        numbers = _sources(rng, reviews)
        if field.addresses:
            values = written_addresses(
                rng, rng.integers(0, SUBNETS * HOSTS, numbers.max() + 1)[numbers]
            )
        else:
            values = opaque_ids(rng, field.name[0], numbers)
    elif field.kind == "target":
        values = opaque_ids(rng, field.name[0], _targets(rng, reviews))
    else:
        values = _attribute(rng, field, start, reviews)
    return values.set(pl.Series(rng.random(len(values)) < MISSING_SHARE), None)


def _in_sharing_campaign(rng: np.random.Generator, reviews: Columns) -> np.ndarray:
    shares = np.append(rng.random(reviews["campaign"].max() + 1) < SHARING_CAMPAIGNS, False)
    return shares[reviews["campaign"]]  # outside campaigns the number is -1


def _sources(rng: np.random.Generator, reviews: Columns) -> np.ndarray:
    """People have one or two of their own, which a household may share. A campaign has a few."""
    count, people = len(reviews["user"]), reviews["user"].max() + 1
    owner = np.where(rng.random(people) < 0.05, rng.permutation(people), np.arange(people))
    own = 2 * owner[reviews["user"]] + (rng.random(count) < 0.15)
    shared = 2 * people + 3 * reviews["campaign"] + rng.integers(0, 3, count)
    return np.where(_in_sharing_campaign(rng, reviews) & (rng.random(count) < 0.85), shared, own)


def _targets(rng: np.random.Generator, reviews: Columns) -> np.ndarray:
    """Each has a few products. The products that one campaign pushes often belong to one."""
    products = reviews["product"].max() + 1
    owner = rng.integers(0, products // PRODUCTS_PER_TARGET + 1, products)
    paid = _in_sharing_campaign(rng, reviews) & (reviews["pushy"] == 1)
    owner[reviews["product"][paid]] = products + reviews["campaign"][paid]
    return owner[reviews["product"]]


def _attribute(rng: np.random.Generator, field: Field, start: float, reviews: Columns) -> pl.Series:
    fake, count = reviews["fake"], len(reviews["fake"])
    if field.kind == "boolean":
        return pl.Series(rng.random(count) < np.where(fake, 0.3, 0.7))
    if field.kind == "number":
        return pl.Series(rng.lognormal(np.where(fake, 2.3, 3), 0.8).round(2))
    if field.kind == "category":
        usual = rng.choice(len(CATEGORIES), count, p=[0.4, 0.3, 0.15, 0.1, 0.05])
        favoured = fake & (rng.random(count) < 0.3)
        return pl.Series(CATEGORIES).gather(np.where(favoured, len(CATEGORIES) - 1, usual))
    # A time before the account's first review, as its creation is. A fake's is mostly recent.
    _, first, account = np.unique(reviews["user"], return_index=True, return_inverse=True)
    days_before = rng.lognormal(np.where(fake[first], 1.5, 4.5), 1.7).clip(max=5_000)
    return pl.Series((start + reviews["time"][first] - days_before * DAY).round()[account])
