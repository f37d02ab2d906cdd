"""Who may come in: the token, and the signed cookies of the console."""

import hashlib
import hmac
import time
from typing import Any

from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.requests import Request
from starlette.responses import Response

from shillwatch.stream_app.web.refusal import Refusal

SESSION_SECONDS = 12 * 3600
GUESSES_A_MINUTE = 20
_CLIENTS_TRACKED = 10_000


class Access:
    """Without a token all may read, and a cookie only carries a name for the audit trail."""

    def __init__(self, token: str | None, namespace: str) -> None:
        self.needs_token = token is not None
        self._digest = _digest(token or "")
        # Slow to derive, so that a leaked cookie is of little help in guessing the token.
        self._key = hashlib.pbkdf2_hmac("sha256", self._digest, namespace.encode(), 50_000)
        self._namespace = namespace
        self._minute = 0
        self._guesses: dict[str, set[bytes]] = {}

    def check_token(self, request: Request, given: str) -> None:
        """Only distinct wrong tokens count, so one stale client cannot lock out its neighbours."""
        if not self.needs_token:
            return
        if (minute := int(time.time() // 60)) != self._minute:
            self._minute, self._guesses = minute, {}
        client, digest = request.client.host if request.client else "", _digest(given)
        if len(self._guesses.get(client, ())) >= GUESSES_A_MINUTE:
            raise Refusal(429, "Too many wrong tokens from this address. Wait a minute")
        if not hmac.compare_digest(digest, self._digest):
            if client in self._guesses or len(self._guesses) < _CLIENTS_TRACKED:
                self._guesses.setdefault(client, set()).add(digest)
            raise Refusal(401, "The token is missing or wrong")

    def check_bearer(self, request: Request) -> None:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        # Starlette reads a header's bytes as Latin-1.
        token = given.strip().encode("latin-1").decode(errors="replace")
        self.check_token(request, token if scheme.lower() == "bearer" else "")

    def cookie(self, request: Request, purpose: str) -> Any:
        """What `set_cookie` stored, or None if it is absent, forged or too old."""
        try:
            signed = request.cookies.get(self._cookie_name(purpose), "")
            return self._signer(purpose).loads(signed, max_age=SESSION_SECONDS)
        except BadData:
            return None

    def set_cookie(self, request: Request, response: Response, purpose: str, value: Any) -> None:
        secure = request.url.scheme == "https" or request.headers.get("origin", "")[:6] == "https:"
        signed = self._signer(purpose).dumps(value)
        response.set_cookie(
            self._cookie_name(purpose), signed, SESSION_SECONDS, secure=secure, httponly=True
        )

    def drop_cookie(self, response: Response, purpose: str) -> None:
        response.delete_cookie(self._cookie_name(purpose), httponly=True)

    def _signer(self, purpose: str) -> URLSafeTimedSerializer:
        return URLSafeTimedSerializer(
            self._key, purpose, signer_kwargs={"digest_method": hashlib.sha256}
        )

    def _cookie_name(self, purpose: str) -> str:
        return f"{self._namespace}.{purpose}"  # browsers share cookies between a host's ports


def _digest(token: str) -> bytes:
    return hashlib.sha256(token.encode(errors="replace")).digest()
