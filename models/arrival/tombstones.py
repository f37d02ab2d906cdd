"""The tombstones of erased users, which keep a redelivered event from bringing them back.

A tombstone is a subject row under a keyed hash of the user. Its `decided` is the time of the
erasure, and its `until` reaches that time once all that it covers has been removed.
"""

import hashlib
import secrets
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from shillwatch.models.arrays import Array, Keys, Rows
from shillwatch.models.arrival.timing import Timing
from shillwatch.models.state.register import Register, read_register, registered
from shillwatch.models.state.rows import SUBJECT, Kind, join_rows
from shillwatch.models.state.store import Changes, Store


class Tombstone(NamedTuple):
    key: int
    time: float
    receipts: tuple[int, ...]


class Tombstones(NamedTuple):
    """As they are kept outside a store, so that they outlive it."""

    secrets: frozenset[bytes] = frozenset()
    stones: frozenset[Tombstone] = frozenset()

    @classmethod
    def of(cls, register: Register, rows: Rows) -> "Tombstones":
        receipts = map(tuple, rows["receipts"].tolist())
        stones = map(Tombstone, rows["key"].tolist(), rows["decided"].tolist(), receipts)
        return cls(frozenset(register.secrets), frozenset(stones))

    def beyond(self, others: "Tombstones") -> "Tombstones":
        """Those that `others` lack, or have with an earlier time."""
        times = {stone.key: stone.time for stone in sorted(others.stones)}
        later = (stone for stone in self.stones if stone.time > times.get(stone.key, 0))
        return Tombstones(self.secrets - others.secrets, frozenset(later))


def tombstone_keys(secret: bytes, users: Keys) -> Keys:
    digests = (
        hashlib.blake2b(user.to_bytes(8, "little"), digest_size=8, key=secret).digest()
        for user in users.tolist()
    )
    return np.frombuffer(b"".join(digests), "<u8")


def erasure_times(store: Store, register: Register, users: Keys) -> Array:
    """When each user was last erased, or 0."""
    times = np.zeros(len(users))
    if register.secrets and len(named := np.flatnonzero(users)):
        keys = np.concatenate([tombstone_keys(secret, users[named]) for secret in register.secrets])
        times[named] = store.rows("subjects", keys)["decided"].reshape(-1, len(named)).max(axis=0)
    return times


def tombstone_of(store: Store, register: Register, user: int) -> Rows:
    """One row: the user's latest tombstone, or else a blank one."""
    users = np.array([user], np.uint64)
    keys = np.concatenate([tombstone_keys(secret, users) for secret in register.secrets])
    stones = store.rows("subjects", keys)
    return stones.take([stones["decided"].argmax()])


def all_tombstones(store: Store) -> Rows:
    parts = (rows.compress(rows["kind"] == Kind.TOMBSTONE) for rows in store.scan("subjects"))
    return join_rows([np.zeros(0, SUBJECT), *parts])


def write_tombstone(store: Store, user: int, timing: Timing) -> Changes:
    """For the one event of `timing`."""
    register, stored = read_register(store)
    register.add_secrets([] if register.secrets else [secrets.token_bytes(16)])
    stone = tombstone_of(store, register, user)
    (fresh,) = timing.admit(stone, np.arange(1), np.zeros(1, np.uint64))
    if not fresh or timing.effective[0] <= stone["decided"][0]:
        return Changes()
    stone["decided"] = timing.effective[0]
    return _written(stone, register, stored)


def copy_tombstones(store: Store, kept: Iterable[bytes], stones: list[Tombstone]) -> Changes:
    """What adds secrets, and tombstones with distinct keys, from another state."""
    register, stored = read_register(store)
    register.add_secrets(sorted(kept))
    rows = store.rows("subjects", np.array([stone.key for stone in stones], np.uint64))
    for row, stone in zip(rows, stones, strict=True):
        if stone.time > row["decided"]:
            row["decided"], row["receipts"] = stone.time, stone.receipts
    return _written(rows, register, stored)


def mark_done(store: Store, done: Rows) -> Changes:
    """It changes the register again, which stops any commit that has read the erased content."""
    register, stored = read_register(store)
    stones = store.rows("subjects", done["key"])
    stones["until"] = np.maximum(stones["until"], done["decided"])
    return _written(stones, register, stored)


def are_pending(stones: Rows) -> Array:
    return stones["until"] < stones["decided"]


def _written(stones: Rows, register: Register, stored: bytes | None) -> Changes:
    stones["kind"], stones["version"] = Kind.TOMBSTONE, stones["version"] + 1
    register.erasures += 1
    return registered(Changes(rows={"subjects": stones}, erasing=True), register, stored)
