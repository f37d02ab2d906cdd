"""Cases: a review, or all the reviews of a campaign or of one value of a link."""

import re
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np
import polars as pl

from shillwatch.models.alerts.outgoing import alert_id, iso_times, review_alerts_of
from shillwatch.models.alerts.ratings import rating_with_and_without
from shillwatch.models.alerts.subjects import subject_alerts
from shillwatch.models.arrays import Array, Rows
from shillwatch.models.schema.fields import PRODUCT, Field
from shillwatch.models.schema.ids import field_key, review_key
from shillwatch.models.schema.messages import Alert
from shillwatch.models.state.campaign_history import campaign_history
from shillwatch.models.state.rows import FAKE, GENUINE, is_open
from shillwatch.models.state.store import Notices
from shillwatch.stream_app.web.queries.columns import distinct_keys, highest
from shillwatch.stream_app.web.queries.reviews import StoredReview, stored_reviews
from shillwatch.stream_app.web.queries.view import View

Order = Literal["newest", "score"]
_ALERT_ID = re.compile(r"(?:.+-)?([0-9a-f]{16})")


class Summary(msgspec.Struct, kw_only=True):
    """The reviews of a user, an IP, a product, a declared link's value or a campaign, in figures.

    `reported` are labelled fake and `cleared` genuine, by the filter or an analyst. `flagged`
    counts those that are flagged and have no label. `score` is the mean of all scores, and
    `rating_without` leaves out the reported and the flagged. `links` counts the different values
    of each declared link. With `undated`, `first` and `last` are made up. A `closed` campaign
    has the reviews that it ever had.
    """

    kind: str
    id: str
    reviews: int
    reported: int
    cleared: int
    flagged: int
    score: float
    users: int
    ips: int
    products: int
    links: dict[str, int]
    rating: float | None
    rating_without: float | None
    first: str
    last: str
    undated: bool
    trusted: bool
    trusted_until: str | None
    alert: Alert | None
    closed: bool
    merged_into: str | None


@dataclass(frozen=True)
class Case:
    view: View
    kind: str
    key: int
    members: Array  # never empty
    closed: bool = False  # a campaign that sweeps have dissolved or merged

    @property
    def id(self) -> str:
        if self.kind == "campaign":
            return alert_id("campaign", self.key)
        if self.link:
            return self.view.link_ids(self.link, self.members[:1])[0]
        return self.view.review_ids(self.members[:1])[0]

    @property
    def link(self) -> Field | None:
        return self.view.schema.link(self.kind)

    def column(self, name: str) -> Array:
        return self.view.columns[name][self.members]

    def decidable(self) -> Array:
        """The reviews that one decision covers. In a group, no earlier decision is replaced, and
        an account or a source may have honest reviews too."""
        if self.kind == "review":
            return self.members
        if self.closed or self.link == PRODUCT:
            return self.members[:0]
        accused = (
            self.column("label") != GENUINE if self.kind == "campaign" else self.column("suspect")
        )
        return self.members[accused & (self.column("analyst") == 0)]

    def reviews(self, order: Order, offset: int, limit: int) -> dict[int, StoredReview]:
        return stored_reviews(self.view.schema, self.view.store, self.rows(order, offset, limit))

    def rows(self, order: Order, offset: int, limit: int) -> Rows:
        values = self.column("time" if order == "newest" else "score")
        shown = highest(values, self.column("key"), offset + limit)[offset:]
        return self.view.rows(self.members[shown])

    def former_members(self) -> Array:
        """The reviews that have left an open campaign."""
        if self.kind != "campaign" or self.closed:
            return self.members[:0]
        left = self.view.posted(campaign_history(self.view.store, self.key)[0])
        return np.setdiff1d(left, self.members)

    def merged_into(self) -> str | None:
        """One that has come back may have merged more than once."""
        others = campaign_history(self.view.store, self.key)[1] if self.closed else []
        now = self.column("campaign")
        key = max(others, key=lambda other: int((now == np.uint64(other)).sum()), default=0)
        return alert_id("campaign", key) if key else None

    def alert(self) -> Alert | None:
        is_review = self.kind == "review"
        rows = self.view.rows(self.members) if is_review else self.view.subject(self.key)
        if not is_open(rows["verdict"])[0]:
            return None
        if is_review:
            return review_alerts_of(Notices(self.view.schema, rows, pl.Series([self.id])))[0]
        return subject_alerts(self.view.store, rows)[0]

    def counts(self) -> dict[str, int]:
        labels = self.column("label")
        return {
            "reviews": len(labels),
            "reported": int(np.count_nonzero(labels == FAKE)),
            "cleared": int(np.count_nonzero(labels == GENUINE)),
            "flagged": int(np.count_nonzero(self.column("flagged") & (labels == 0))),
        }

    def summary(self, now: float) -> Summary:
        flagged, times = self.column("flagged"), self.column("time")
        if not (undated := self.column("undated")).all():
            times = times[~undated]
        first, last = iso_times(np.array([times.min(), times.max()]))
        subject = self.view.subject(self.key)
        until = subject["until"][0]
        declared = [link for link in self.view.schema.links if not link.is_built_in]
        tenths = self.column("rating")
        rating, rating_without = rating_with_and_without(
            all_tenths=tenths.sum(),
            all_rated=int(np.count_nonzero(tenths)),
            suspect_tenths=tenths[flagged].sum(),
            suspect_rated=int(np.count_nonzero(tenths[flagged])),
        )
        return Summary(
            kind=self.kind,
            id=self.id,
            **self.counts(),
            score=round(float(self.column("score").mean()), 5),
            users=distinct_keys(self.column("user")),
            ips=distinct_keys(self.column("ip")),
            products=distinct_keys(self.column("product")),
            links={link.name: distinct_keys(self.column(link.column)) for link in declared},
            rating=rating,
            rating_without=rating_without,
            first=first,
            last=last,
            undated=bool(undated.all()),
            trusted=bool(until > now),
            trusted_until=iso_times(subject["until"])[0] if now < until < np.inf else None,
            alert=self.alert(),
            closed=self.closed,
            merged_into=self.merged_into(),
        )


def case_by_key(view: View, kind: str, key: int) -> Case | None:
    members = view.members(kind, key)
    if closed := kind == "campaign" and not len(members):
        members = np.sort(view.posted(campaign_history(view.store, key)[0]))
    return Case(view, kind, key, members, closed) if len(members) else None


def find_case(view: View, kind: str, id_: str) -> Case | None:
    if kind != "campaign":
        link = view.schema.link(kind)
        return case_by_key(view, kind, field_key(link, id_) if link else review_key(id_))
    match = _ALERT_ID.fullmatch(id_)
    return case_by_key(view, kind, int(match[1], 16)) if match else None


def case_of_alert(view: View, id_: str) -> Case | None:
    match = _ALERT_ID.fullmatch(id_)
    return case_by_key(view, id_.rpartition("-")[0], int(match[1], 16)) if match else None


def groups_of(review: Case) -> list[Case]:
    """The links and the campaign of a review, as far as it has them."""
    view, position = review.view, review.members[0]
    kinds = (kind for kind in view.case_kinds if kind != "review")
    found = (case_by_key(view, kind, int(view.keys_of(kind)[position])) for kind in kinds)
    return list(filter(None, found))


def search(view: View, text: str) -> list[Case]:
    """Whatever has this id, or an alert with this id."""
    found = [find_case(view, kind, text) for kind in view.case_kinds]
    if match := _ALERT_ID.fullmatch(text):
        key = int(match[1], 16)
        found += [case_by_key(view, kind, key) for kind in view.case_kinds if kind != "campaign"]
    cases = list(filter(None, found))
    return cases if cases or text == text.strip() else search(view, text.strip())
