"""The site that honest people and campaigns share: its products, networks and days."""

import numpy as np

DAY = 86_400
HOSTS = 256  # an address is subnet * HOSTS + host
SUBNETS = 65_536
REVIEWS_PER_PRODUCT = 50
# Relative traffic in each hour: quiet nights, a peak after lunch and a higher one after dinner.
HOURLY = np.array([4, 2, 1, 1, 1, 1, 2, 3, 5, 6, 7, 8, 10, 11, 9, 7, 7, 8, 10, 12, 14, 14, 11, 7])

Columns = dict[str, np.ndarray]


class Popularity:
    """Draws numbers below `size`, a few of them far more often than the rest."""

    def __init__(self, rng: np.random.Generator, size: int, spread: float) -> None:
        self._rng = rng
        self._cumulative = np.cumsum(rng.lognormal(0, spread, size))

    def draw(self, count: int) -> np.ndarray:
        return np.searchsorted(self._cumulative, self._rng.random(count) * self._cumulative[-1])


class World:
    """Hands out users, addresses, products and times, all as numbers."""

    def __init__(self, rng: np.random.Generator, reviews: int, days: int) -> None:
        self.rng = rng
        self.days = days
        self.products = max(20, reviews // REVIEWS_PER_PRODUCT)
        self.quality = 1.5 + 3.3 * rng.beta(5, 2, self.products)
        self.popular_products = Popularity(rng, self.products, 1.1)
        self._home_subnets = rng.permutation(SUBNETS)[: min(SUBNETS // 2, 20 + reviews // 12)]
        self._popular_subnets = Popularity(rng, len(self._home_subnets), 0.8)
        self._gateways = self.home_addresses(2 + reviews // 2500)
        self._popular_gateways = Popularity(rng, len(self._gateways), 1.2)
        self._users = 0

    def new_users(self, count: int) -> np.ndarray:
        self._users += count
        return np.arange(self._users - count, self._users)

    def addresses_in(self, subnets: np.ndarray) -> np.ndarray:
        return subnets * HOSTS + self.rng.integers(1, HOSTS - 1, len(subnets))

    def home_addresses(self, count: int) -> np.ndarray:
        """Strangers share their providers' subnets, and now and then an address."""
        return self.addresses_in(self._home_subnets[self._popular_subnets.draw(count)])

    def gateway_addresses(self, count: int) -> np.ndarray:
        """Campuses, offices and mobile carriers: many people behind one address."""
        return self._gateways[self._popular_gateways.draw(count)]

    def times(self, days: np.ndarray) -> np.ndarray:
        """Seconds from the start for fractional days, bent to the daily rhythm in their order."""
        whole, part = np.divmod(days % self.days, 1)
        hours = np.interp(part, np.append(0, HOURLY.cumsum()) / HOURLY.sum(), np.arange(25))
        return np.floor(whole * DAY + hours * 3600)

    def ratings(self, expected: np.ndarray) -> np.ndarray:
        """What customers give: about what they expected, unless they had a very good or bad day."""
        count = len(expected)
        stars = np.rint(expected + self.rng.normal(0, 0.8, count)).clip(1, 5)
        mood = self.rng.random(count)
        return np.select([mood < 0.04, mood > 0.9], [1.0, 5.0], stars)


def stacked(parts: list[Columns]) -> Columns:
    """Join groups of reviews. A column that a group lacks is -1 there."""
    names = dict.fromkeys(name for part in parts for name in part)
    return {
        name: np.concatenate(
            [part[name] if name in part else np.full(len(part["user"]), -1) for part in parts]
        )
        for name in names
    }
