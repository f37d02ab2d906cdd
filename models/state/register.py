"""One stored value that changes with every trust and every erasure.

While it is absent, neither needs looking up. A commit that expects it unchanged cannot slip past an
erasure.
"""

from collections.abc import Iterable

import msgspec

from shillwatch.models.state.store import Changes, Store

REGISTER = "marks"  # its name in the store


class Register(msgspec.Struct):
    trusts: int = 0
    erasures: int = 0
    secret: bytes = b""  # keys the hash of tombstones
    other_secrets: list[bytes] = []  # of tombstones that were taken over from other states

    @property
    def secrets(self) -> list[bytes]:
        return [self.secret, *self.other_secrets] if self.secret else []

    def add_secrets(self, more: Iterable[bytes]) -> None:
        self.secret, *self.other_secrets = dict.fromkeys([*self.secrets, *more]) or [b""]

    @classmethod
    def decode(cls, stored: bytes | None) -> "Register":
        return msgspec.json.decode(stored, type=cls) if stored else cls()


def read_register(store: Store) -> tuple[Register, bytes | None]:
    (stored,) = store.values([REGISTER])
    return Register.decode(stored), stored


def registered(changes: Changes, register: Register, stored: bytes | None) -> Changes:
    """The changes, with `register` in the place of the `stored` one."""
    changes.values[REGISTER] = msgspec.json.encode(register)
    changes.expected[REGISTER] = stored
    return changes
