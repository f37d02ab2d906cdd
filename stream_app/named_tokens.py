"""What `shillwatch token` does. Beside Redis the journal keeps the tokens too, so that no loss or
restore of Redis takes one away or brings one back."""

import secrets
import time
from contextlib import closing

from msgspec.structs import replace

from shillwatch.models.errors import UserError
from shillwatch.models.state.store import Store
from shillwatch.models.state.transfer import NEEDS_TOKEN
from shillwatch.stream_app.folder.store import FolderStore
from shillwatch.stream_app.kafka.clients import open_admin
from shillwatch.stream_app.kafka.topics import create_topics
from shillwatch.stream_app.live.tokens import (
    POLL_SECONDS,
    Role,
    Token,
    adopt_tokens,
    clean_name,
    digest_of,
    read_tokens,
)
from shillwatch.stream_app.recovery.journal import read_journal, share_tokens
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.stores import open_state

_UNTIL_SERVERS_KNOW = 4 * POLL_SECONDS


def list_tokens(settings: Settings) -> list[Token]:
    with closing(open_state(settings)) as store:
        return _shared(settings, store)


def has_had_tokens(settings: Settings) -> bool:
    with closing(open_state(settings)) as store:
        return any(store.values([NEEDS_TOKEN])) or bool(_shared(settings, store))


def create_token(settings: Settings, name: str, role: Role) -> str:
    """Tells the secret, which is kept nowhere."""
    name, secret = clean_name(name), f"sw_{secrets.token_urlsafe(32)}"
    opened = FolderStore(settings.data, create=True) if settings.data else open_state(settings)
    with closing(opened) as store:
        if _in_use(_shared(settings, store), name):
            raise UserError(f"{name} has a token already. Revoke it first, or choose another name")
        adopt_tokens(store, [Token(name, role, digest_of(secret), time.time())])
        _shared(settings, store)
    time.sleep(_UNTIL_SERVERS_KNOW)
    return secret


def revoke_token(settings: Settings, name: str) -> None:
    """The store comes first, so that it takes effect while Kafka is away."""
    name = clean_name(name)
    with closing(open_state(settings)) as store:
        tokens = _in_use(read_tokens(store), name) or _in_use(_shared(settings, store), name)
        if not tokens:
            raise UserError(f"{name} has no token to revoke. See `shillwatch token list`")
        adopt_tokens(store, [replace(token, revoked=time.time()) for token in tokens])
        _shared(settings, store)
    time.sleep(_UNTIL_SERVERS_KNOW)


def _in_use(tokens: list[Token], name: str) -> list[Token]:
    return [each for each in tokens if each.name.casefold() == name.casefold() and not each.revoked]


def _shared(settings: Settings, store: Store) -> list[Token]:
    if settings.data:
        return read_tokens(store)
    create_topics(settings, [settings.journal_topic], others_too=False)
    with open_admin(settings) as admin:
        return share_tokens(settings, read_journal(settings, admin), store)
