"""Who may come in: the holders of tokens, and those whom a sign-in proxy names."""

import hmac
import time
from ipaddress import ip_address

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from shillwatch.models.errors import UserError
from shillwatch.models.state.store import Store
from shillwatch.models.state.transfer import NEEDS_TOKEN
from shillwatch.stream_app.live.tokens import TOKENS, Token, clean_name, decode_tokens, digest_of
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.refusal import Refusal
from shillwatch.stream_app.web.roles import Person

GUESSES_A_MINUTE = 20
_CLIENTS_TRACKED = 10_000
_PEER = "shillwatch.peer"


class Access:
    """While there is no token and no proxy, everybody is an admin."""

    def __init__(self, settings: Settings) -> None:
        self.needs_token = bool(settings.token or settings.proxy_header)
        self._settings, self._proxies = settings, settings.proxy_networks
        self._shared = digest_of(settings.token.get_secret_value()) if settings.token else None
        self._named: dict[str, Token] = {}  # by digest
        self._minute = 0
        self._guesses: dict[str, set[str]] = {}

    def follow(self, store: Store) -> None:
        """Take over the store's named tokens."""
        tokens, is_locked = store.values([TOKENS, NEEDS_TOKEN])
        self._named = {token.digest: token for token in decode_tokens(tokens)}
        self.needs_token |= bool(is_locked)

    def holders(self) -> dict[str, Person]:
        """Whom each token that holds stands for, by its digest."""
        named = {d: Person(t.role, t.name) for d, t in self._named.items() if not t.revoked}
        unnamed = self._shared if self.needs_token else digest_of("")
        return named | ({unnamed: Person("admin")} if unnamed else {})

    def token_named(self, name: str) -> Token | None:
        """The latest of this name."""
        theirs = (each for each in self._named.values() if each.name.casefold() == name.casefold())
        return max(theirs, key=lambda token: token.created, default=None)

    def by_token(self, request: Request, given: str) -> Person:
        """Only distinct wrong tokens count, so one stale client cannot lock out its neighbours."""
        if not self.needs_token:
            return Person("admin")
        if (minute := int(time.time() // 60)) != self._minute:
            self._minute, self._guesses = minute, {}
        client, digest = request.client.host if request.client else "", digest_of(given)
        if len(self._guesses.get(client, ())) >= GUESSES_A_MINUTE:
            raise Refusal(429, "Too many wrong tokens from this address. Wait a minute")
        if self._shared and hmac.compare_digest(digest, self._shared):
            return Person("admin")
        if (token := self._named.get(digest)) and not token.revoked:
            return Person(token.role, token.name)
        if client in self._guesses or len(self._guesses) < _CLIENTS_TRACKED:
            self._guesses.setdefault(client, set()).add(digest)
        raise Refusal(401, "The token is missing, wrong or revoked")

    def by_bearer(self, request: Request) -> Person:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return self.by_token(request, _as_utf8(given.strip()) if scheme.lower() == "bearer" else "")

    def by_proxy(self, request: Request) -> Person | None:
        """The header counts only on a connection from one of the proxy's own addresses."""
        names = request.headers.getlist(self._settings.proxy_header or "")
        if not any(names) or not any(
            ip_address(request.scope[_PEER]) in net for net in self._proxies
        ):
            return None
        if len(names) > 1:
            raise Refusal(400, f"The proxy must replace {self._settings.proxy_header}, not add one")
        try:
            name = clean_name(_as_utf8(names[0]))
        except UserError as error:
            raise Refusal(400, f"{self._settings.proxy_header}: {error}") from None
        if not (token := self.token_named(name)):
            return Person(self._settings.proxy_role, name)
        if token.revoked:
            raise Refusal(403, f"The access of {name} has been revoked")
        return Person(token.role, token.name)


class NotePeer:
    """Keeps the connection's own address, before `X-Forwarded-For` takes its place."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if client := scope.get("client"):
            scope[_PEER] = client[0].removeprefix("::ffff:")
        await self._app(scope, receive, send)


def _as_utf8(header: str) -> str:
    return header.encode("latin-1").decode(errors="replace")  # Starlette reads it as Latin-1
