"""Sessions lie on the desk, so that signing out or revoking a token ends every copy of a cookie."""

import secrets
from dataclasses import dataclass

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from shillwatch.stream_app.live.tokens import digest_of
from shillwatch.stream_app.web.roles import Person
from shillwatch.stream_app.web.site import Site

SESSION_SECONDS = 12 * 3600
_OUTCOME_SECONDS = 600


class _Stored(msgspec.Struct):
    name: str
    proof: str  # of the token, salted with the cookie, which is stored nowhere
    secret: str


class Outcome(msgspec.Struct):
    """What the next page says of the last action."""

    message: str
    saved: bool
    note: str = ""  # that was not saved
    undo: str | None = None  # the act's id
    back: str = "/"  # the page that it was made on


@dataclass(frozen=True)
class Session:
    site: Site
    person: Person
    name: str
    secret: str  # signs what its pages showed, and never leaves the server
    by_proxy: bool = False

    def tell(self, outcome: Outcome) -> None:
        self.site.desk.put(self._outcome_name, msgspec.json.encode(outcome), _OUTCOME_SECONDS)

    def take_outcome(self) -> Outcome | None:
        if not (stored := self.site.desk.get(self._outcome_name)):
            return None
        self.site.desk.drop(self._outcome_name)
        return msgspec.json.decode(stored, type=Outcome)

    @property
    def _outcome_name(self) -> str:
        return f"outcome {digest_of(self.secret)}"


def open_session(
    site: Site, request: Request, response: Response, person: Person, name: str, token: str
) -> Session:
    close_session(site, request)
    cookie = secrets.token_urlsafe(32)
    stored = _Stored(name, digest_of(cookie + digest_of(token)), secrets.token_hex(32))
    site.desk.put(_desk_name(cookie), msgspec.json.encode(stored), SESSION_SECONDS)
    secure = request.url.scheme == "https" or request.headers.get("origin", "")[:6] == "https:"
    response.set_cookie(site.cookie_name, cookie, SESSION_SECONDS, secure=secure, httponly=True)
    return Session(site, person, name, stored.secret)


def find_session(site: Site, request: Request) -> Session | None:
    if (person := site.access.by_proxy(request)) and person.name:
        name, fresh = f"proxy {person.name}", secrets.token_hex(32).encode()
        secret = site.desk.get(name, SESSION_SECONDS) or site.desk.update(
            name, lambda held: held or fresh, SESSION_SECONDS
        )
        return Session(site, person, person.name, secret.decode(), by_proxy=True)
    cookie = request.cookies.get(site.cookie_name)
    if cookie and (found := site.desk.get(_desk_name(cookie))):
        stored = msgspec.json.decode(found, type=_Stored)
        for digest, holder in site.access.holders().items():
            if digest_of(cookie + digest) == stored.proof:
                return Session(site, holder, stored.name, stored.secret)
    return None


def close_session(site: Site, request: Request) -> None:
    if cookie := request.cookies.get(site.cookie_name):
        site.desk.drop(_desk_name(cookie))


def session_of(request: Request) -> Session | None:
    """The one that `admit` has found."""
    return getattr(request.state, "session", None)


def deciding_session(request: Request) -> Session | None:
    session = session_of(request)
    return session if session and session.site.live and session.person.may("decide") else None


def _desk_name(cookie: str) -> str:
    return f"session {digest_of(cookie)}"
