"""What a page showed, as it travels in the page's form. It is signed, since it becomes evidence."""

import secrets
import zlib
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

import msgspec
import numpy as np
from itsdangerous import BadData, Signer

from shillwatch.models.alerts.outgoing import alert_id
from shillwatch.models.arrays import Rows
from shillwatch.models.decisions.sight import SIGHT, sight_of
from shillwatch.models.schema.fields import Schema
from shillwatch.stream_app.web.console.sessions import Session

# One decision is one commit, during which the store serves nobody else.
MOST_REVIEWS = 2_000
MOST_CHARACTERS = 2_000_000


class Seen(NamedTuple):
    case: str  # its alert id
    audit: bool
    rows: bytes
    nonce: str  # so that two pages never give the same act

    @property
    def sight(self) -> Rows:
        return np.frombuffer(self.rows, SIGHT)


def signed(
    session: Session, schema: Schema, kind: str, key: int, reviews: Rows, *, audit: bool = False
) -> str:
    seen = Seen(
        alert_id(kind, key), audit, sight_of(schema, reviews).tobytes(), secrets.token_hex(8)
    )
    packed = urlsafe_b64encode(zlib.compress(msgspec.msgpack.encode(seen), 1))
    return Signer(session.secret).sign(packed).decode()


def signed_each(session: Session | None, schema: Schema, reviews: Rows) -> dict[int, str]:
    """For deciding on them one by one, by key."""
    if not session:
        return {}
    return {
        key: signed(session, schema, "review", key, reviews[place : place + 1])
        for place, key in enumerate(reviews["key"].tolist())
    }


def read_seen(session: Session, text: str) -> Seen | None:
    """None if no page of this session has shown it."""
    try:
        packed = Signer(session.secret).unsign(text)
    except BadData:
        return None
    return msgspec.msgpack.decode(zlib.decompress(urlsafe_b64decode(packed)), type=Seen)
