"""Delivering alerts over HTTP, signed as Standard Webhooks specifies."""

import base64
import hashlib
import time
from collections.abc import Callable
from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook

from shillwatch.models.errors import UserError
from shillwatch.models.schema.messages import Alert
from shillwatch.stream_app.settings import Settings

REQUEST_SECONDS = 15
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 300
_MIN_SECRET_BYTES = 24
_MAX_REPLY_BYTES = 65_536


class Gone(UserError):
    """The receiver wants no more."""


class WebhookSender:
    """Posts one alert at a time. Messages name only the host, as a URL may hold a secret."""

    def __init__(
        self, url: str, settings: Settings, patience: float, warn: Callable[[str], None]
    ) -> None:
        self._url = _parse_url(url)
        self._signer = Webhook(_signing_key(settings))
        self._patience = patience
        self._warn = warn
        self._client = httpx.Client(timeout=REQUEST_SECONDS)
        self.group = f"{settings.namespace}.webhook-{_digest(url)}"

    def deliver(self, alert: Alert, body: bytes) -> None:
        """Return once the receiver has answered 2xx."""
        message_id = f"msg_{_digest(alert.alert_id)}_{alert.revision}"
        deadline = time.monotonic() + self._patience
        wait = FIRST_WAIT_SECONDS
        while failure := self._post(message_id, body):
            cause, asked_to_wait = failure
            problem = f"The webhook at {self._url.netloc.decode()} {cause}"
            left = deadline - time.monotonic()
            if left <= 0:
                raise UserError(f"{problem}. Gave up; the next run starts with this alert")
            pause = min(max(wait, asked_to_wait), LONGEST_WAIT_SECONDS, left)
            self._warn(f"{problem}. Trying again in {pause:.1f} s")
            time.sleep(pause)
            wait = min(wait * 2, LONGEST_WAIT_SECONDS)

    def _post(self, message_id: str, body: bytes) -> tuple[str, float] | None:
        """None on success, or else the cause and the seconds that the receiver asked to wait."""
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": message_id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": self._signer.sign(message_id, now, body.decode()),
        }
        try:
            with self._client.stream("POST", self._url, content=body, headers=headers) as reply:
                for _ in reply.iter_raw():  # a reply read to its end keeps the connection open
                    if reply.num_bytes_downloaded > _MAX_REPLY_BYTES:
                        break
        except httpx.HTTPError as error:
            return f"did not answer ({type(error).__name__}: {error})", 0
        if reply.is_success:
            return None
        if reply.status_code == httpx.codes.GONE:
            raise Gone(f"The webhook at {self._url.netloc.decode()} answered 410 Gone")
        retry_after = reply.headers.get("retry-after", "")
        return f"answered {reply.status_code}", float(retry_after) if retry_after.isdecimal() else 0


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        url = httpx.URL()
    if url.scheme not in ("http", "https") or not url.host:
        raise UserError("--webhook must be an http:// or https:// URL")
    return url


def _signing_key(settings: Settings) -> bytes:
    secret = settings.webhook_secret.get_secret_value() if settings.webhook_secret else ""
    encoded = secret.removeprefix("whsec_")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if len(key) < _MIN_SECRET_BYTES:
        raise UserError(
            f"--webhook needs SHILLWATCH_WEBHOOK_SECRET, {_MIN_SECRET_BYTES} or more random bytes "
            "in base64. Make one with: echo whsec_$(openssl rand -base64 32)"
        )
    return key
