"""What every request handler is given."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from shillwatch.stream_app.live.desk import Desk
from shillwatch.stream_app.web.access import Access
from shillwatch.stream_app.web.live import Live
from shillwatch.stream_app.web.reader import Reader
from shillwatch.stream_app.web.refusal import Refusal
from shillwatch.stream_app.web.roles import Person


@dataclass(frozen=True)
class Site:
    name: str  # the namespace, or the snapshot's file name
    reader: Reader
    access: Access
    live: Live | None  # None for a snapshot
    desk: Desk
    namespace: str

    @property
    def cookie_name(self) -> str:
        return f"{self.namespace}.session"  # browsers share cookies between a host's ports

    def writable(self) -> Live:
        if not self.live:
            raise Refusal(409, "This server shows a snapshot, which is read-only")
        return self.live


async def _site(request: Request) -> Site:
    return request.app.state.site


TheSite = Annotated[Site, Depends(_site)]


async def bearer(request: Request, site: TheSite) -> Person:
    return site.access.by_bearer(request)


Bearer = Annotated[Person, Depends(bearer)]
