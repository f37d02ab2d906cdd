"""Named tokens, as a live store keeps them: hashed, and never forgotten once they are revoked."""

import hashlib
from collections.abc import Iterable
from typing import Literal

import msgspec

from shillwatch.models.errors import UserError
from shillwatch.models.state.store import Changes, Store, until_committed
from shillwatch.models.state.transfer import NEEDS_TOKEN

TOKENS = "tokens"  # a stored value, which no snapshot has
POLL_SECONDS = 0.2  # how often a server reads it
MAX_NAME_LENGTH = 80
_TOKENS_SCHEMA = 1

Role = Literal["ingest", "viewer", "moderator", "admin"]


class Token(msgspec.Struct, frozen=True):
    name: str
    role: Role
    digest: str
    created: float
    revoked: float = 0


class _Tokens(msgspec.Struct):
    schema: int
    tokens: list[Token]


def digest_of(secret: str) -> str:
    """A quick hash will do, since a named token is long and random."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def clean_name(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise UserError(f"Give a name of up to {MAX_NAME_LENGTH} printable characters")
    return name


def decode_tokens(stored: bytes | None) -> list[Token]:
    if not stored:
        return []
    found = msgspec.json.decode(stored, type=_Tokens)
    if found.schema != _TOKENS_SCHEMA:
        raise UserError("The tokens were stored by a later Shillwatch. Upgrade this one")
    return found.tokens


def read_tokens(store: Store) -> list[Token]:
    return decode_tokens(store.values([TOKENS])[0])


def adopt_tokens(store: Store, others: Iterable[Token]) -> list[Token]:
    """Add these to the store's, and tell all. A revocation outranks whatever else is said."""
    others = list(others)

    def merged(own: list[Token]) -> list[Token]:
        latest = {each.digest: each for each in sorted(own + others, key=lambda t: t.revoked)}
        return sorted(latest.values(), key=lambda each: (each.created, each.digest))

    def changes() -> Changes:
        (stored,) = store.values([TOKENS])
        value = msgspec.json.encode(_Tokens(_TOKENS_SCHEMA, merged(decode_tokens(stored))))
        values: dict[str, bytes | None] = {TOKENS: value, NEEDS_TOKEN: b"1"}
        return Changes(values=values, expected={TOKENS: stored}, erasing=True)

    if merged(own := read_tokens(store)) == own:
        return own
    return decode_tokens(until_committed(store, changes).values[TOKENS])
