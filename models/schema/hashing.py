"""The 64-bit hashes that stand for ids, words and nodes. They are part of the stored format."""

from itertools import repeat

import numpy as np
from xxhash import xxh3_64_intdigest

from shillwatch.models.arrays import Array, Keys


def hash_texts(texts: list[str], seed: int) -> Keys:
    hashes = map(xxh3_64_intdigest, map(str.encode, texts), repeat(seed))
    return np.fromiter(hashes, np.uint64, len(texts))


def hash_ids(ids: list[str | None], seed: int) -> Keys:
    """0 where an id is absent."""
    return np.array([xxh3_64_intdigest(id_.encode(), seed) if id_ else 0 for id_ in ids], np.uint64)


def mix(keys: Keys, other: Array | int) -> Keys:
    """Derive well-spread keys from keys and other integers (the SplitMix64 finaliser)."""
    mixed = keys * np.uint64(0x9E3779B97F4A7C15) + np.asarray(other).astype(np.uint64)
    mixed ^= mixed >> np.uint64(30)
    mixed *= np.uint64(0xBF58476D1CE4E5B9)
    mixed ^= mixed >> np.uint64(27)
    mixed *= np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def uniform(keys: Keys, salt: int) -> Array:
    """A fixed random number from 0 to 1 for each key."""
    return (mix(keys, salt) >> np.uint64(40)).astype(np.float32) / (1 << 24)
