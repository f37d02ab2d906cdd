"""Fake reviews: campaigns of five kinds, and people who lie alone."""

from dataclasses import dataclass

import numpy as np

from shillwatch.replay.simulator.honest import established_accounts, new_accounts
from shillwatch.replay.simulator.world import SUBNETS, Columns, World, stacked

SMALLEST, LARGEST = 8, 150
LONE_SHARE = 0.08  # of the fakes
CAREFUL_SHARE = 0.2  # of the campaigns: slower, milder, better camouflaged, on more addresses


@dataclass(frozen=True)
class Kind:
    """The habits of one kind of campaign. A chance is drawn once a campaign, so traits mix."""

    name: str
    targets: tuple[int, int]
    days: tuple[float, float]  # spent on one target
    few_ips: float = 0.1
    proxies: float = 0.1
    templated: float = 0.15
    downward: float = 0.15
    aged: float = 0.1  # the share of its accounts that have an honest past


KINDS = (
    Kind("account_farm", targets=(1, 4), days=(3, 20), few_ips=1),
    Kind("rotating_proxies", targets=(1, 4), days=(2, 14), few_ips=0, proxies=1),
    Kind("templated_text", targets=(1, 5), days=(4, 25), templated=1),
    Kind("rating_burst", targets=(1, 1), days=(0.2, 2), downward=0.5),
    Kind("aged_accounts", targets=(3, 6), days=(0.3, 2), aged=1),
)


def fake_reviews(world: World, everyday: Columns, count: int) -> list[Columns]:
    """Exactly `count` fakes. What is too little for one more campaign goes to lone liars."""
    rng = world.rng
    campaigns: list[Columns] = []
    left = count - round(count * LONE_SHARE)
    largest = np.clip(count // 5, SMALLEST, LARGEST)  # a small stream still gets every kind
    first_kind = rng.integers(len(KINDS))
    while left >= SMALLEST:
        size = min(left, round(SMALLEST * (largest / SMALLEST) ** rng.random()))
        kind = (first_kind + len(campaigns)) % len(KINDS)
        names = {"campaign": np.full(size, len(campaigns)), "kind": np.full(size, kind)}
        campaigns.append(_campaign(world, everyday, KINDS[kind], size) | names)
        left -= size
    lone = count - sum(len(campaign["user"]) for campaign in campaigns)
    return [*campaigns, _lone_fakes(world, lone)]


def _campaign(world: World, everyday: Columns, kind: Kind, size: int) -> Columns:
    rng = world.rng
    careful = rng.random() < CAREFUL_SHARE
    paid = size - int(size * (rng.uniform(0.15, 0.3) if careful else rng.uniform(0, 0.12)))
    targets = min(int(rng.integers(*kind.targets, endpoint=True)), max(1, paid // 3))
    # The same accounts go from target to target, or each writes little and is thrown away.
    reuse = targets if kind.aged == 1 else rng.uniform(1, targets)
    crew = int(np.ceil(paid / reuse))
    member = np.append(np.arange(paid) % crew, rng.integers(0, crew, size - paid))
    target = np.arange(paid) * targets // paid

    start, days = _schedule(world, kind, target, careful)
    aged = rng.binomial(crew, kind.aged)
    accounts = stacked(
        [established_accounts(world, everyday, start, aged), new_accounts(world, crew - aged)]
    )
    downward = rng.random() < kind.downward
    softened = rng.random(paid) < (0.45 if careful else 0.12)
    cover = world.popular_products.draw(size - paid)  # camouflage: plausible reviews of others
    return {
        "user": accounts["user"][member],
        "address": _addresses(world, kind, accounts["address"], member, careful),
        "product": np.append(rng.choice(world.products, targets, replace=False)[target], cover),
        "rating": np.append(
            1.0 + softened if downward else 5.0 - softened, world.ratings(world.quality[cover])
        ),
        "time": world.times(np.append(days, rng.uniform(start, days.max(), size - paid))),
        "template": np.append(_templates(rng, kind, paid, careful), np.full(size - paid, -1)),
        "pushy": np.append(np.full(paid, not careful), np.zeros(size - paid, int)),
    }


def _schedule(
    world: World, kind: Kind, target: np.ndarray, careful: bool
) -> tuple[float, np.ndarray]:
    """The day on which a campaign starts, and that of each paid review."""
    rng = world.rng
    spell = rng.uniform(*kind.days) * (2.5 if careful else 1)
    turns = np.append(0, rng.uniform(0, 6, target.max()).cumsum())
    offsets = turns[target] + rng.uniform(0, spell, len(target))
    offsets *= min(1, 0.6 * world.days / offsets.max())
    earliest = 0.25 * world.days if kind.aged == 1 else 0
    start = rng.uniform(earliest, world.days - offsets.max())
    return start, start + offsets


def _addresses(
    world: World, kind: Kind, homes: np.ndarray, member: np.ndarray, careful: bool
) -> np.ndarray:
    rng = world.rng
    if rng.random() < kind.few_ips:
        shared = rng.choice(world.home_addresses(int(rng.integers(1, 5))), len(homes))[member]
    elif rng.random() < kind.proxies:
        subnets = rng.integers(0, SUBNETS, rng.integers(1, 4))
        shared = world.addresses_in(rng.choice(subnets, len(member)))
    else:
        return homes[member]
    return np.where(rng.random(len(member)) < (0.35 if careful else 0.05), homes[member], shared)


def _templates(rng: np.random.Generator, kind: Kind, count: int, careful: bool) -> np.ndarray:
    """For each review, the number of the text that it rewords, or -1."""
    if rng.random() >= kind.templated:
        return np.full(count, -1)
    texts = rng.integers(0, 2**62, rng.integers(1, 2 + min(2, count // 15)))
    return np.where(rng.random(count) < (0.6 if careful else 0.95), rng.choice(texts, count), -1)


def _lone_fakes(world: World, count: int) -> Columns:
    """An owner's friend or a rival: one account, one extreme rating."""
    rng = world.rng
    return new_accounts(world, count) | {
        "product": rng.integers(0, world.products, count),
        "rating": np.where(rng.random(count) < 0.3, 1.0, 5.0),
        "time": world.times(rng.uniform(0, world.days, count)),
        "pushy": (rng.random(count) < 0.7).astype(int),
    }
