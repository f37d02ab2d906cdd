"""Honest crowds that resemble campaigns."""

import numpy as np

from shillwatch.replay.simulator.honest import established_accounts, new_accounts
from shillwatch.replay.simulator.world import Columns, World, stacked

CROWD_KINDS = ("outage", "launch", "campus", "default_text")
CROWD_SHARE = 0.05  # of honest reviews
_SMALLEST, _LARGEST = 12, 150
DEFAULT_TEXT = CROWD_KINDS.index("default_text")


def honest_crowds(world: World, everyday: Columns, count: int) -> list[Columns]:
    """Exactly `count` reviews, in crowds of each kind in turn."""
    crowds: list[Columns] = []
    largest = np.clip(count // len(CROWD_KINDS), _SMALLEST, _LARGEST)
    while count:
        size = min(count, round(_SMALLEST * (largest / _SMALLEST) ** world.rng.random()))
        kind = len(crowds) % len(CROWD_KINDS)
        crowds.append(_crowd(world, everyday, len(crowds), size) | {"crowd": np.full(size, kind)})
        count -= size
    return crowds


def _crowd(world: World, everyday: Columns, number: int, size: int) -> Columns:
    rng, kind = world.rng, CROWD_KINDS[number % len(CROWD_KINDS)]
    start = rng.uniform(0.3, 0.8) * world.days
    regulars = rng.binomial(size, rng.uniform(0.5, 0.9))
    people = stacked(
        [
            established_accounts(world, everyday, start, regulars),
            new_accounts(world, size - regulars),
        ]
    )

    def during(days: float) -> np.ndarray:
        return world.times(start + rng.uniform(0, min(days, world.days - start), size))

    products = world.popular_products.draw(size)
    anywhere = {"product": products, "rating": world.ratings(world.quality[products])}
    if kind == "outage":
        angry = rng.choice([1.0, 2.0, 3.0], size, p=[0.65, 0.25, 0.1])
        return people | {"product": np.full(size, products[0]), "rating": angry, "time": during(2)}
    if kind == "launch":
        product = np.full(size, 2 * world.products + number)  # past those of the openings
        return people | {"product": product, "rating": anywhere["rating"], "time": during(10)}
    if kind == "campus":
        address = np.full(size, world.home_addresses(1)[0])
        return people | anywhere | {"address": address, "time": during(90)}
    times = world.times(rng.uniform(start / 2, world.days, size))
    return people | anywhere | {"time": times}
