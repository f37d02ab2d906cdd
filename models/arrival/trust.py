"""Marks on subjects: trust in a user or an IP, and the tombstones of erased users."""

import hashlib
import secrets
from typing import Any

import msgspec
import numpy as np

from shillwatch.models.alerts.subjects import retract_subjects
from shillwatch.models.schema.ids import entity_key
from shillwatch.models.state.rows import Array, Keys, Kind
from shillwatch.models.state.store import Changes, Store, until_committed
from shillwatch.models.state.trail import trail_entry

# A stored value that changes with every mark. While it is absent, no mark needs looking up.
MARKS = "marks"


class _Register(msgspec.Struct):
    trusts: int = 0
    erasures: int = 0
    secret: bytes = b""  # keys the hash of tombstones


class Marks:
    def __init__(self, store: Store, stored: bytes | None) -> None:
        self._store, self._stored = store, stored
        self._register = msgspec.json.decode(stored, type=_Register) if stored else _Register()

    @classmethod
    def read(cls, store: Store) -> "Marks":
        return cls(store, store.values([MARKS])[0])

    def trusted(self, keys: Keys, times: Array) -> Array:
        """Whether each review was written while its user or IP is trusted."""
        if not self._register.trusts:
            return np.zeros(len(keys), bool)
        return self._store.rows("subjects", keys)["until"] > times

    def erased(self, users: Keys, times: Array) -> Array:
        """Whether each review dates from before its author's erasure."""
        if not self._register.erasures:
            return np.zeros(len(users), bool)
        stones = self._store.rows("subjects", self._tombstones(users))
        return (stones["version"] > 0) & (stones["marked"] >= times)

    def bury(self, user: int, time: float) -> Changes:
        """Write a user's tombstone. Its `until` is the time up to which reviews are removed."""
        self._register.erasures += 1
        self._register.secret = self._register.secret or secrets.token_bytes(16)
        stone = self._store.rows("subjects", self._tombstones(np.array([user], np.uint64)))
        if time > stone["marked"][0] or not stone["version"][0]:
            # Every review there is, even one dated ahead; but a redelivery spares later ones.
            written = self._store.rows("reviews", self._store.reviews_of(user))["time"]
            stone["marked"], stone["until"] = time, written.max(initial=time)
        stone["kind"], stone["version"] = Kind.TOMBSTONE, stone["version"] + 1
        return self._registered(Changes(rows={"subjects": stone}))

    def trust(self, event: dict[str, Any]) -> Changes:
        key, time = entity_key(event["kind"], event["id"]), event["time"]
        keys, until = (
            np.array([key], np.uint64),
            np.inf if event["until"] is None else event["until"],
        )
        if not key or (event["kind"] == "user" and self.erased(keys, np.array([time]))[0]):
            return Changes()
        subject, changes = (
            self._store.rows("subjects", keys),
            Changes(trail=[(key, trail_entry(event))]),
        )
        if (time, -until) <= (subject["marked"][0], -subject["until"][0]) and subject["version"][0]:
            return changes
        subject["kind"] = Kind.USER if event["kind"] == "user" else Kind.IP
        subject["marked"], subject["until"] = time, until
        subject["version"] += 1
        if until > time:
            changes.alerts = retract_subjects(self._store, subject, "label", time)
        changes.rows["subjects"] = subject
        self._register.trusts += 1
        return self._registered(changes)

    def _registered(self, changes: Changes) -> Changes:
        changes.values[MARKS] = msgspec.json.encode(self._register)
        changes.expected[MARKS] = self._stored
        return changes

    def _tombstones(self, users: Keys) -> Keys:
        digests = (
            hashlib.blake2b(
                user.to_bytes(8, "little"), digest_size=8, key=self._register.secret
            ).digest()
            for user in users.tolist()
        )
        return np.frombuffer(b"".join(digests), "<u8")


def trust(store: Store, event: dict[str, Any]) -> None:
    until_committed(store, lambda: Marks.read(store).trust(event))
