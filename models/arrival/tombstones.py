"""The tombstones of erased users, which keep a redelivered review from bringing them back."""

import hashlib
import secrets

import numpy as np

from shillwatch.models.arrays import Array, Keys
from shillwatch.models.state.register import Register, read_register, registered
from shillwatch.models.state.rows import Kind
from shillwatch.models.state.store import Changes, Store


def erased(store: Store, register: Register, users: Keys, times: Array) -> Array:
    """Whether each review dates from before its author's erasure."""
    if not register.erasures:
        return np.zeros(len(users), bool)
    stones = store.rows("subjects", _tombstone_keys(register, users))
    return (stones["version"] > 0) & (stones["decided"] >= times)


def write_tombstone(store: Store, user: int, time: float) -> Changes:
    """Its `until` is the time up to which the user's reviews are removed."""
    register, stored = read_register(store)
    register.erasures += 1
    register.secret = register.secret or secrets.token_bytes(16)
    stone = store.rows("subjects", _tombstone_keys(register, np.array([user], np.uint64)))
    if time > stone["decided"][0] or not stone["version"][0]:
        # A new erasure covers every stored review, even one dated ahead. A redelivered one does
        # not come here, and so spares the reviews that were written since.
        written = store.rows("reviews", store.reviews_of(user))["time"]
        stone["decided"], stone["until"] = time, written.max(initial=time)
    stone["kind"], stone["version"] = Kind.TOMBSTONE, stone["version"] + 1
    return registered(Changes(rows={"subjects": stone}), register, stored)


def _tombstone_keys(register: Register, users: Keys) -> Keys:
    digests = (
        hashlib.blake2b(user.to_bytes(8, "little"), digest_size=8, key=register.secret).digest()
        for user in users.tolist()
    )
    return np.frombuffer(b"".join(digests), "<u8")
