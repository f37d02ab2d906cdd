"""Ids become keys: 64-bit hashes, so that no feature can depend on how an id is spelled."""

import re
from socket import AF_INET, AF_INET6, inet_ntop, inet_pton

import polars as pl

from shillwatch.models.arrays import Keys
from shillwatch.models.schema.fields import Field
from shillwatch.models.schema.hashing import hash_ids
from shillwatch.models.schema.placeholders import is_placeholder

_REVIEW_SEED = 1
_NO_ADDRESS = ("0.0.0.0", "::/64", "127.0.0.1")
_IPV4_INSIDE_IPV6 = bytes(10) + b"\xff\xff"
_HOP = re.compile(r"\d+(\.\d+){3}(:\d+)?|\[?[\da-fA-F]*:[\da-fA-F:.]+(](:\d+)?)?")
_PRIVATE = re.compile(r"10\.|127\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|f[cde]\w\w:|::/")
_SUBNET = re.compile(r"\d+\.\d+\.\d+\.(?=\d+$)|(?:[0-9a-f]{1,4}:){3}(?=.*/64$)")


def review_keys(ids: pl.Series) -> Keys:
    return hash_ids(ids.to_list(), _REVIEW_SEED)


def review_key(id_: str) -> int:
    return int(hash_ids([id_], _REVIEW_SEED)[0])


def field_keys(field: Field, ids: pl.Series) -> Keys:
    """The key of each id; 0 where it is absent."""
    return hash_ids(_canonical(field, ids), field.seed)


def field_key(field: Field, id_: str) -> int:
    return int(field_keys(field, pl.Series([id_], dtype=pl.String))[0])


def address_keys(link: Field, addresses: pl.Series) -> tuple[Keys, Keys]:
    """The keys of each address and of its subnet: a /24, or for IPv6 a /48."""
    names = _canonical(link, addresses)
    subnets = [found[0] if name and (found := _SUBNET.match(name)) else None for name in names]
    return hash_ids(names, link.seed), hash_ids(subnets, link.seed + 1)


def canonical_ids(field: Field, ids: pl.Series) -> pl.Series:
    """One spelling for each id, and null for placeholders.

    >>> from shillwatch.models.schema.fields import IP
    >>> spellings = ["::ffff:203.0.113.7", "2001:DB8:0:1::9", "IP1", "0.0.0.0", " Unknown"]
    >>> canonical_ids(IP, pl.Series(spellings)).to_list()
    ['203.0.113.7', '2001:db8:0:1::/64', 'IP1', None, None]
    """
    return pl.Series(ids.name, _canonical(field, ids), pl.String)


def _canonical(field: Field, ids: pl.Series) -> list[str | None]:
    names = ids.to_list()
    if ids.null_count() == len(names):
        return names
    names = [name.strip() if name else "" for name in names]
    if not field.is_link:  # "none" and "NA" are categories like any other
        return [name or None for name in names]
    if not field.addresses:
        return [None if is_placeholder(name) else name for name in names]
    names = [_client(name) if "," in name else name for name in names]
    names = [_address(name) if ":" in name or "[" in name else name for name in names]
    return [None if name in _NO_ADDRESS or is_placeholder(name) else name for name in names]


def _client(forwarded_for: str) -> str:
    """The first public address of a list such as X-Forwarded-For, in which proxies follow it.

    >>> _client("192.168.0.4, 203.0.113.7:80, 10.0.0.1"), _client("Paris, France")
    ('203.0.113.7:80', 'Paris, France')
    """
    hops = [hop for part in forwarded_for.split(",") if _HOP.fullmatch(hop := part.strip())]
    public = (hop for hop in hops if not _PRIVATE.match(_address(hop)))
    return next(public, hops[0] if hops else forwarded_for)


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
