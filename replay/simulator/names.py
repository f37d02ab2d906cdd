"""From the simulator's numbers to the ids and addresses that a site would log."""

import numpy as np
import polars as pl

from shillwatch.replay.simulator.world import HOSTS, SUBNETS

IPV6_SHARE = 0.12  # of subnets
_HEX_GROUPS = pl.Series([f"{group:04x}" for group in range(2**16)])


def opaque_ids(rng: np.random.Generator, prefix: str, numbers: np.ndarray) -> pl.Series:
    """Random ids, equal where the numbers are, so that an id tells nothing of its origin."""
    drawn = rng.choice(2**48, int(numbers.max()) + 1, replace=False)[numbers]
    return prefix + _hex(drawn >> 32) + _hex(drawn >> 16) + _hex(drawn)


def written_addresses(rng: np.random.Generator, addresses: np.ndarray) -> pl.Series:
    """Addresses in 10.0.0.0/8 (private) or 2001:db8::/32 (reserved for documentation).

    In IPv6 a subnet is a /48 and a home is a /64, whose last bits change with every review.
    """
    subnet, host = np.divmod(addresses, HOSTS)
    is_v6 = pl.Series((rng.random(SUBNETS) < IPV6_SHARE)[subnet])
    device = rng.integers(0x1000, 0x10000, len(addresses))
    groups = [_hex(group).str.replace("^0{1,3}", "") for group in (subnet, host, device)]
    v4 = pl.format("10.{}.{}.{}", *map(pl.Series, (subnet >> 8, subnet & 255, host)))
    v6 = pl.format("2001:db8:{}:{}::{}", *groups)
    return pl.select(pl.when(is_v6).then(v6).otherwise(v4)).to_series()


def _hex(numbers: np.ndarray) -> pl.Series:
    return _HEX_GROUPS.gather(numbers & 0xFFFF)
