"""What every request must pass: a known host, no other origin, and a body of limited size."""

import re
from collections.abc import Iterable

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shillwatch.stream_app.web.refusal import Refusal, problem_response

MAX_BODY_BYTES = 10_000_000
MAX_FORM_BYTES = 500_000
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?", re.ASCII)
_RESPONSE_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]


class Guard:
    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self._app = app
        self._hosts = {*_LOOPBACK, *map(_host_name, hosts)} - {None}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        headers, send = Headers(scope=scope), _with_headers(send)
        limit = MAX_BODY_BYTES if scope["path"].startswith("/v1/") else MAX_FORM_BYTES
        try:
            self._check_host(headers, scope["server"][0])
            if scope["method"] not in ("GET", "HEAD"):
                _check_origin(headers)
            _check_size(int(headers.get("content-length", 0)), limit)
        except Refusal as refusal:
            await problem_response(refusal)(scope, receive, send)
        else:
            await self._app(scope, _limited(receive, limit), send)

    def _check_host(self, headers: Headers, own_address: str) -> None:
        """A foreign name that resolves to this machine would put its pages on our origin."""
        name = _host_name(headers.get("host", ""))
        if name != own_address and name not in self._hosts:
            raise Refusal(
                400, "Unknown Host header. Add this server's name to SHILLWATCH_ALLOWED_HOSTS"
            )


def _host_name(host: str) -> str | None:
    """
    >>> _host_name("Example.org.:80"), _host_name("[::1]:8000"), _host_name("a@localhost")
    ('example.org', '::1', None)
    """
    match = _HOST.fullmatch(host.strip().lower())
    return (match[1] or match[2]) if match else None


def _check_origin(headers: Headers) -> None:
    """Browsers say where a request comes from. Programs send neither header."""
    if "sec-fetch-site" in headers:
        foreign = headers["sec-fetch-site"] not in ("same-origin", "none")
    else:
        foreign = "origin" in headers and headers["origin"].partition("://")[2] != headers["host"]
    if foreign:
        raise Refusal(403, "A page on another origin may not post here")


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Refusal(413, f"The request is larger than {limit:,} bytes")


def _limited(receive: Receive, limit: int) -> Receive:
    """A chunked body states no length, so it is counted as it comes."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        _check_size(size, limit)
        return message

    return counting


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], *_RESPONSE_HEADERS]
            if all(name != b"cache-control" for name, _ in message["headers"]):
                message["headers"].append((b"cache-control", b"no-store"))
        await send(message)

    return sending
