"""Verdicts and alerts, as other programs receive them."""

from typing import Annotated, Literal

import msgspec

MESSAGE_SCHEMA = 1

Stage = Literal["arrival", "sweep", "label", "edit", "removal"]
AlertStatus = Literal["raised", "updated", "retracted"]
AlertKind = Annotated[
    str,
    msgspec.Meta(
        description="`review`, `user`, `ip`, `product`, `campaign`, or a declared link's name"
    ),
]


class Reason(msgspec.Struct, gc=False):
    """One piece of evidence. `weight` is what it added to the log-odds of being fake."""

    code: str
    weight: float
    text: str


class Verdict(msgspec.Struct, kw_only=True, gc=False):
    """What the detector believes of one review. The highest revision is the current one."""

    schema: int = MESSAGE_SCHEMA
    review_id: str
    revision: int
    stage: Stage
    score: float
    calibrated: bool
    flagged: bool
    model_version: int
    time: str
    reasons: list[Reason]


class Target(msgspec.Struct):
    """A product that a campaign reviewed, with its mean rating as shown and without them."""

    product_id: str
    reviews: int
    rating: float | None
    rating_without: float | None


class SharedValue(msgspec.Struct):
    """A value of a declared link, such as one device, and a campaign's reviews that have it."""

    id: str
    reviews: int


class Campaign(msgspec.Struct):
    """Reviews that act together. The lists cover its first 1,000 reviews, its 20 main targets
    and the 20 main values of each declared link."""

    size: int
    accounts: int
    products: int
    reviews: list[str]
    users: list[str]
    targets: list[Target]
    start: str
    end: str
    evidence: list[str]
    links: dict[str, list[SharedValue]] = {}


class Alert(msgspec.Struct, kw_only=True, gc=False):
    """A subject that a moderator should look at. The highest revision is the current one."""

    schema: int = MESSAGE_SCHEMA
    alert_id: str
    revision: int
    status: AlertStatus
    kind: AlertKind
    subject: str
    stage: Stage
    score: float
    calibrated: bool
    reasons: list[Reason]
    time: str
    campaign: Campaign | None = None


class TrailEntry(msgspec.Struct, frozen=True):
    """Who decided what about a review or a link, when and why."""

    time: float
    action: Literal["fake", "genuine", "none", "trust", "delete"]
    source: str | None = None
    actor: str | None = None
    note: str | None = None
    until: float | None = None
