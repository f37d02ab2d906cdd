"""A worker's /healthz and /metrics."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

from shillwatch.models.errors import UserError

USUAL_PORT = 9464


def serve_endpoint(
    host: str, port: int | None, registry: CollectorRegistry, problem: Callable[[], str | None]
) -> int:
    """Serve in the background, and tell on which port. With none given, any will do."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path = self.path.partition("?")[0]
            if path == "/metrics":
                self._answer(200, CONTENT_TYPE_LATEST, generate_latest(registry))
            elif path == "/healthz":
                cause = problem()
                state = {"status": "waiting", "cause": cause} if cause else {"status": "ok"}
                self._answer(503 if cause else 200, "application/json", msgspec.json.encode(state))
            else:
                self.send_error(404)

        def log_message(self, format: str, *args: object) -> None:
            """Probes would drown the log."""

        def _answer(self, status: int, content_type: str, body: bytes) -> None:
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    server = _listen(host, port, Handler)
    threading.Thread(target=server.serve_forever, name="endpoint", daemon=True).start()
    return server.server_port


def _listen(
    host: str, port: int | None, handler: type[BaseHTTPRequestHandler]
) -> ThreadingHTTPServer:
    class Server(ThreadingHTTPServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            """A probe that hangs up is no event."""

    if port is None:
        with suppress(OSError):
            return Server((host, USUAL_PORT), handler)
    try:
        return Server((host, port or 0), handler)
    except OSError as error:
        raise UserError(
            f"Cannot serve metrics on {host}:{port or 0} ({error.strerror}). "
            "Check --metrics-host and --metrics-port"
        ) from None
