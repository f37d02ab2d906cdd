"""Verdicts, alerts and the records of decisions, as other programs receive them."""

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
_ShortName = Annotated[str, msgspec.Meta(max_length=200)] | None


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


class ShownReview(msgspec.Struct, kw_only=True):
    """A review and its verdict as a moderator saw them. Erasure leaves only the figures."""

    text: str | None = None
    rating: float | None = None
    score: Annotated[float, msgspec.Meta(ge=0, le=1)]
    calibrated: bool = True
    reasons: list[Reason] = []
    model_version: int = 0
    revision: int = 0


class DecisionRecord(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What the trail keeps with a decision. The events of one act share its `act`. `case` is the
    alert id of what it was made on, and `stamp` a hash of the content that it covers."""

    act: _ShortName = None
    case: _ShortName = None
    undoes: _ShortName = None
    stamp: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] = 0
    evidence: ShownReview | None = None
