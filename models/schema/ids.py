"""Ids become keys: 64-bit hashes, so that no feature can depend on how an id is spelled."""

import re
from itertools import repeat
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton
from typing import Literal

import numpy as np
import polars as pl
from xxhash import xxh3_64_intdigest

from shillwatch.models.state.rows import Array, Keys

Entity = Literal["review", "user", "ip", "subnet", "product"]
_SEEDS: dict[Entity, int] = {"review": 1, "user": 2, "ip": 3, "subnet": 4, "product": 5}

# What exports write where they have no value. Such reviews must not share a node.
_PLACEHOLDERS = {
    *("", "-", "--", "?", "n/a", "na", "nan", "null", "nil", "none", "undefined", "unknown"),
    *("anonymous", "[deleted]", "\\n", "匿名", "匿名用户", "未知"),
}
_NO_ADDRESS = _PLACEHOLDERS | {"0.0.0.0", "::/64", "127.0.0.1"}
_IPV4_INSIDE_IPV6 = bytes(10) + b"\xff\xff"
_SUBNET = re.compile(r"\d+\.\d+\.\d+\.(?=\d+$)|(?:[0-9a-f]{1,4}:){3}(?=.*/64$)")


def hash_texts(texts: list[str], seed: int) -> Keys:
    hashes = map(xxh3_64_intdigest, map(str.encode, texts), repeat(seed))
    return np.fromiter(hashes, np.uint64, len(texts))


def mix(keys: Keys, other: Array | int) -> Keys:
    """Derive well-spread keys from keys and other integers (the SplitMix64 finaliser)."""
    mixed = keys * np.uint64(0x9E3779B97F4A7C15) + np.asarray(other).astype(np.uint64)
    mixed ^= mixed >> np.uint64(30)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def entity_keys(entity: Entity, ids: pl.Series) -> Keys:
    """The key of each id; 0 where it is absent."""
    return _keys(entity, _canonical(entity, ids))


def entity_key(entity: Entity, id_: str) -> int:
    return int(entity_keys(entity, pl.Series([id_], dtype=pl.String))[0])


def address_keys(ips: pl.Series) -> tuple[Keys, Keys]:
    """The keys of each IP and of its subnet: a /24, or for IPv6 a /48."""
    names = _canonical("ip", ips)
    subnets = [found[0] if name and (found := _SUBNET.match(name)) else None for name in names]
    return _keys("ip", names), _keys("subnet", subnets)


def canonical_ids(entity: Entity, ids: pl.Series) -> pl.Series:
    """One spelling for each entity, and null for placeholders.

    >>> spellings = ["::ffff:203.0.113.7", "2001:DB8:0:1::9", "IP1", "0.0.0.0", " Unknown"]
    >>> canonical_ids("ip", pl.Series(spellings)).to_list()
    ['203.0.113.7', '2001:db8:0:1::/64', 'IP1', None, None]
    """
    return pl.Series(ids.name, _canonical(entity, ids), pl.String)


def _canonical(entity: Entity, ids: pl.Series) -> list[str | None]:
    names = ids.to_list()
    if entity == "review" or ids.null_count() == len(names):
        return names
    names = [name.strip() if name else "" for name in names]
    if entity != "ip":
        return [None if name.lower() in _PLACEHOLDERS else name for name in names]
    names = [_address(name) if ":" in name or "[" in name else name for name in names]
    return [None if name.lower() in _NO_ADDRESS else name for name in names]


def _address(name: str) -> str:
    host = name[1:].partition("]")[0] if name.startswith("[") else name
    if host.count(":") == 1:  # with a port
        host = host.partition(":")[0]
    try:
        if ":" not in host:
            return inet_ntop(AF_INET, inet_pton(AF_INET, host))
        packed = inet_pton(AF_INET6, host.partition("%")[0])
    except (OSError, ValueError):
        return name
    if packed.startswith(_IPV4_INSIDE_IPV6):
        return inet_ntop(AF_INET, packed[12:])
    return inet_ntop(AF_INET6, packed[:8] + bytes(8)) + "/64"


def _keys(entity: Entity, names: list[str | None]) -> Keys:
    seed = _SEEDS[entity]
    hashes = [xxh3_64_intdigest(name.encode(), seed) if name else 0 for name in names]
    return np.array(hashes, np.uint64)
