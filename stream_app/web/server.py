"""`shillwatch serve`: binds the port, opens the state and runs the application."""

import ipaddress
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

import uvicorn

from shillwatch.models.errors import UserError
from shillwatch.models.schema.fields import Field
from shillwatch.models.state.declarations import settle_declarations
from shillwatch.replay.snapshot import load_snapshot
from shillwatch.stream_app import logs
from shillwatch.stream_app.settings import Settings
from shillwatch.stream_app.web.access import Access
from shillwatch.stream_app.web.app import create_app
from shillwatch.stream_app.web.interpreter import shorten_pauses
from shillwatch.stream_app.web.live import open_live
from shillwatch.stream_app.web.reader import MemoryRows, Reader
from shillwatch.stream_app.web.site import Site
from shillwatch.stream_app.web.standalone import open_standalone


def serve(
    settings: Settings,
    declared: Sequence[Field] | None,
    host: str,
    port: int,
    snapshot: Path | None,
    webhook: str | None,
    say: Callable[[str], None],
) -> None:
    if webhook and (snapshot or not settings.data):
        raise UserError(
            "--webhook goes with --data. Beside Kafka, run `shillwatch alerts --webhook`"
        )
    logs.start_logging()
    token = settings.token.get_secret_value() if settings.token else None
    access = Access(token, settings.namespace)
    with ExitStack() as stack, ExitStack() as starting:
        starting.enter_context(logs.held_back())  # programs read the address from the first line
        listener = stack.enter_context(_bind(host, port, protected=access.needs_token))
        if snapshot:
            store = load_snapshot(snapshot).store
            for change in settle_declarations(store, declared):
                logs.info(change)
            site = Site(snapshot.name, Reader(store, MemoryRows(store)), access, None)
        elif settings.data:
            live = stack.enter_context(open_standalone(settings.data, settings, declared, webhook))
            site = Site(settings.data.resolve().name, live.reader, access, live)
        else:
            live = stack.enter_context(open_live(settings, declared))
            site = Site(settings.namespace, live.reader, access, live)
        config = uvicorn.Config(
            create_app(site, [host, *settings.allowed_hosts.split(",")]),
            log_config=None,
            access_log=False,  # paths hold user ids and addresses
            server_header=False,
            ws="none",
            timeout_keep_alive=75,  # longer than a proxy's, which would reuse a closing connection
            timeout_graceful_shutdown=20,
        )
        shorten_pauses()
        listener.listen(config.backlog)
        server = _Server(config, site)
        # Uvicorn ends by raising its signal again, which by default would skip our clean-up.
        for stop in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop, server.handle_exit)
        say(f"Serving {site.name}{' read-only' if snapshot else ''} at {_url(listener)}")
        starting.close()
        server.run([listener])
        if site.live and site.live.health.failure:
            raise UserError(site.live.health.failure)


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, site: Site) -> None:
        super().__init__(config)
        self._live = site.live

    async def on_tick(self, counter: int) -> bool:
        """Whether to stop."""
        return await super().on_tick(counter) or bool(self._live and self._live.health.failure)


def _bind(host: str, port: int, *, protected: bool) -> socket.socket:
    """The address is checked after it is resolved, since any name may stand for any address."""
    try:
        found = socket.getaddrinfo(host or None, port, 0, socket.SOCK_STREAM, 0, socket.AI_PASSIVE)
        family, kind, protocol, _, address = min(found)  # IPv4 first
        if not protected and not ipaddress.ip_address(address[0]).is_loopback:
            raise UserError(
                f"Other machines could reach {address[0]}, so a token is needed. "
                "Set SHILLWATCH_TOKEN to a long random string, or leave out --host"
            )
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise UserError(
            f"Cannot listen on {host}:{port} ({cause}). Check --host and --port"
        ) from None
    return listener


def _url(listener: socket.socket) -> str:
    address, port = listener.getsockname()[:2]
    if ipaddress.ip_address(address).is_unspecified:
        address = "localhost"
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"
