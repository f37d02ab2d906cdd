"""Honest traffic, including the parts that look suspicious: gateways, households and openings."""

import numpy as np

from shillwatch.replay.simulator.world import DAY, Columns, World, stacked

OPENING_SHARE = 0.04  # of honest reviews
REVIEWS_PER_OPENING = 60


def everyday_reviews(world: World, count: int) -> Columns:
    """Reviews in time order. Most people write once, and a few write hundreds of times."""
    rng = world.rng
    written = np.minimum(rng.zipf(2.1, count), min(400, 2 + count // 60))
    author = np.repeat(np.arange(count), written)[:count]
    people = int(author[-1]) + 1
    # Someone who writes little does so within weeks; a regular stays for good.
    stay = np.minimum(world.days, rng.exponential(20, people) * written[:people])
    day = rng.uniform(0, world.days, people)[author] + stay[author] * rng.random(count)
    product = _products(world, author)
    generosity = rng.normal(0, 0.4, people)[author]
    reviews = {
        "user": world.new_users(people)[author],
        "address": _addresses(world, author, people),
        "product": product,
        "rating": world.ratings(world.quality[product] + generosity),
        "time": world.times(day),
    }
    order = np.argsort(reviews["time"], kind="stable")
    return {name: column[order] for name, column in reviews.items()}


def _products(world: World, author: np.ndarray) -> np.ndarray:
    """People seldom review a product twice, so a repeat is drawn once more."""
    product = world.popular_products.draw(len(author))
    repeat = np.ones(len(author), bool)
    repeat[np.unique(author * world.products + product, return_index=True)[1]] = False
    product[repeat] = world.rng.integers(0, world.products, repeat.sum())
    return product


def _addresses(world: World, author: np.ndarray, people: int) -> np.ndarray:
    rng = world.rng
    home = world.home_addresses(people)
    home = np.where(rng.random(people) < 0.05, np.roll(home, 1), home)  # households
    gateway = world.gateway_addresses(people)
    gateway_habit = np.where(rng.random(people) < 0.15, 0.7, 0.0)
    place = rng.random(len(author))
    return np.select(
        [place < gateway_habit[author], place > 0.85],
        [gateway[author], world.home_addresses(len(author))],
        home[author],
    )


def established_accounts(world: World, everyday: Columns, day: float, count: int) -> Columns:
    """`count` accounts that wrote before `day`, made up with new ones where too few did."""
    earlier = int(np.searchsorted(everyday["time"], np.floor(day) * DAY))
    rows = world.rng.integers(0, earlier, 3 * count) if earlier else np.empty(0, int)
    rows = rows[np.sort(np.unique(everyday["user"][rows], return_index=True)[1])][:count]
    known = {name: everyday[name][rows] for name in ("user", "address")}
    return stacked([known, new_accounts(world, count - len(rows))])


def new_accounts(world: World, count: int) -> Columns:
    return {"user": world.new_users(count), "address": world.home_addresses(count)}


def openings(world: World, everyday: Columns, count: int) -> list[Columns]:
    """New shops, each met by a burst of kind reviews, mostly from established accounts."""
    shops = max(1, count // REVIEWS_PER_OPENING)
    sizes = world.rng.multinomial(count, world.rng.dirichlet(np.full(shops, 4)))
    return [
        _opening(world, everyday, world.products + shop, size) for shop, size in enumerate(sizes)
    ]


def _opening(world: World, everyday: Columns, product: int, count: int) -> Columns:
    rng = world.rng
    opened = rng.uniform(0.15, 0.9) * world.days
    regulars = rng.binomial(count, 0.8)
    accounts = stacked(
        [
            established_accounts(world, everyday, opened, regulars),
            new_accounts(world, count - regulars),
        ]
    )
    left = world.days - opened
    in_burst = rng.random(count) < 0.7
    after = np.where(in_burst, rng.exponential(2, count) % left, rng.uniform(0, left, count))
    return accounts | {
        "product": np.full(count, product),
        "rating": world.ratings(np.full(count, rng.uniform(3.8, 4.7))),
        "time": world.times(opened + after),
    }
