"""Who is asking, and what each role may do."""

from dataclasses import dataclass
from typing import Literal

from shillwatch.models.schema.events import Erase, Event, Label, Trust
from shillwatch.stream_app.live.tokens import Role
from shillwatch.stream_app.web.refusal import Refusal

Right = Literal["post", "read", "decide", "administer"]
_HOLDERS: dict[Right, tuple[Role, ...]] = {
    "post": ("ingest", "admin"),
    "read": ("viewer", "moderator", "admin"),
    "decide": ("moderator", "admin"),
    "administer": ("admin",),
}
_WORDS: dict[Right, str] = {
    "post": "post reviews, reports or deletions",
    "read": "read reviews and alerts",
    "decide": "decide or trust",
    "administer": "erase, or take back what others decided",
}


@dataclass(frozen=True)
class Person:
    """Or a program. `SHILLWATCH_TOKEN` has no name, and nor has a visitor to an open server."""

    role: Role
    name: str | None = None

    def may(self, right: Right) -> bool:
        return self.role in _HOLDERS[right]

    def need(self, right: Right, index: int | None = None) -> None:
        if not self.may(right):
            roles = " or ".join(_HOLDERS[right])
            problem = f"The role {self.role} may not {_WORDS[right]}. That takes {roles}"
            raise Refusal(403, problem, index=index)


def right_for(event: Event) -> Right:
    if isinstance(event, Erase):
        return "administer"
    is_decision = isinstance(event, Label) and event.source == "analyst"
    return "decide" if is_decision or isinstance(event, Trust) else "post"
