"""`shillwatch serve`: binds the port, opens the state and runs the application."""

import ipaddress
import os
import signal
import socket
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import uvicorn

from shillwatch.models.errors import UserError
from shillwatch.models.schema.fields import Field
from shillwatch.models.state.declarations import settle_declarations
from shillwatch.replay.snapshot import load_snapshot
from shillwatch.stream_app import logs
from shillwatch.stream_app.live.desk import MemoryDesk
from shillwatch.stream_app.live.tokens import POLL_SECONDS
from shillwatch.stream_app.named_tokens import has_had_tokens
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
    access = Access(settings)
    with ExitStack() as stack, ExitStack() as starting:
        starting.enter_context(logs.held_back())  # programs read the address from the first line
        check = partial(_refuse_exposure, settings, access, is_live=not snapshot)
        listener = stack.enter_context(_bind(host, port, check))
        if snapshot:
            store = load_snapshot(snapshot).store
            for change in settle_declarations(store, declared):
                logs.info(change)
            reader = Reader(store, MemoryRows(store))
            site = Site(snapshot.name, reader, access, None, MemoryDesk(), settings.namespace)
        else:
            live = stack.enter_context(
                open_standalone(settings.data, settings, declared, webhook)
                if settings.data
                else open_live(settings, declared)
            )
            name = settings.data.resolve().name if settings.data else settings.namespace
            site = Site(name, live.reader, access, live, live.desk, settings.namespace)
            access.follow(live.reader.store)
            live.health.keep_doing(
                "tokens", partial(access.follow, live.reader.store), POLL_SECONDS
            )
        forwarders = os.environ.get("FORWARDED_ALLOW_IPS", "127.0.0.1").split(",")
        forwarders += map(str, settings.proxy_networks)
        config = uvicorn.Config(
            create_app(site, [host, *settings.allowed_hosts.split(",")], forwarders),
            log_config=None,
            access_log=False,  # paths hold user ids and addresses
            proxy_headers=False,  # the application reads them, once it has noted the peer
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


def _refuse_exposure(settings: Settings, access: Access, address: str, *, is_live: bool) -> None:
    if access.needs_token or ipaddress.ip_address(address).is_loopback:
        return
    problem = (
        f"Other machines could reach {address}, so a token is needed. Run `shillwatch token "
        "create`, set SHILLWATCH_TOKEN to a long random string, or leave out --host"
    )
    try:
        access.needs_token = is_live and has_had_tokens(settings)
    except UserError as error:
        problem += f". Named tokens could not be looked up: {error}"
    if not access.needs_token:
        raise UserError(problem)


def _bind(host: str, port: int, check: Callable[[str], None]) -> socket.socket:
    """The address is checked after it is resolved, since any name may stand for any address."""
    try:
        found = socket.getaddrinfo(host or None, port, 0, socket.SOCK_STREAM, 0, socket.AI_PASSIVE)
        family, kind, protocol, _, address = min(found)  # IPv4 first
        check(str(address[0]))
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
