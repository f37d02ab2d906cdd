"""What docs/events.md says that events mean, in plain Python that keeps every event."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

DAY = 86_400


@dataclass
class History:
    """Of one review. Each list holds pairs of an effective time and an event."""

    versions: list = field(default_factory=list)
    labels: list = field(default_factory=list)
    deletions: list = field(default_factory=list)
    void_approvals: set = field(default_factory=set)
    newcomer: bool = False


@dataclass
class Review:
    user: str | None
    content: dict  # the latest version
    time: float
    undated: bool
    label: str
    deleted: bool
    newcomer: bool


class Reference:
    def __init__(self):
        self._histories = defaultdict(History)
        self._trusts = defaultdict(list)
        self._seen = set()
        self.erasures = defaultdict(float)

    def deliver(self, event, arrived):
        if (identity := frozenset(event.items())) in self._seen:
            return
        # Any other repeat has the effective time of its first delivery.
        if "idempotency_key" in event or event.get("time", 0) > arrived:
            self._seen.add(identity)
        event = {"time": arrived} | event
        effective = min(event["time"], arrived)
        if event["type"] == "erase":
            self.erasures[event["user_id"]] = max(self.erasures[event["user_id"]], effective)
        elif event["type"] == "trust":
            self._trusts[event["kind"], event["id"]].append((effective, event["until"]))
        elif event["type"] == "review":
            self._add_version(event, effective)
        else:
            history = self._histories[event["review_id"]]
            kept = history.labels if event["type"] == "label" else history.deletions
            kept.append((effective, event))
        for history in self._histories.values():
            self._settle(history)

    def _add_version(self, event, effective):
        id_, user = event["review_id"], event.get("user_id")
        history, before = self._histories[id_], self.reviews()
        if self._is_erased(history) and not user:
            return
        history.versions.append((effective, event))
        history.versions.sort(key=lambda version: version[0])
        # The one thing that goes by arrival: a review that comes to an account that has no other.
        if (now := self.reviews().get(id_)) and not (id_ in before and before[id_].user):
            history.newcomer = bool(now.user) and all(r.user != now.user for r in before.values())

    def _settle(self, history):
        if self._is_erased(history):
            while not history.versions[-1][1].get("user_id"):
                history.versions.pop()
        if (since := self._content_time(history)) is not None:
            history.void_approvals |= {
                at for at, label in history.labels if label["label"] == "genuine" and at < since
            }

    def _content_time(self, history):
        """When an edit gave the review its present content, or None if there was none."""
        texts = [(at, version["text"]) for at, version in history.versions]
        changes = [at for (_, old), (at, new) in pairwise(texts) if old != new]
        return max(changes, default=None)

    def _author(self, history):
        """The user of the latest version that names one, and that version's time."""
        named = [(each["user_id"], at) for at, each in history.versions if each.get("user_id")]
        return named[-1] if named else (None, 0)

    def _is_erased(self, history):
        user, named_at = self._author(history)
        return bool(user) and named_at <= self.erasures[user]

    def reviews(self):
        """Those that are in the graph, by id."""
        return {
            id_: self._review(history)
            for id_, history in self._histories.items()
            if history.versions and not self._is_erased(history)
        }

    def _review(self, history):
        user, _ = self._author(history)
        undated, time = min((v.get("undated", False), v["time"]) for _, v in history.versions)
        void_until = 0
        if history.versions[0][0] <= self.erasures[user]:  # it has been written anew
            void_until, time = self.erasures[user], self._content_time(history)
        labels = {}
        for at, event in sorted(history.labels, key=lambda label: label[0]):
            is_void = at <= void_until or at in history.void_approvals
            labels[event["source"]] = "none" if is_void else event["label"]
        spoken = [labels.get(source, "none") for source in ("analyst", "filter")]
        return Review(
            user=user,
            content=history.versions[-1][1],
            time=time,
            undated=undated,
            label=next((label for label in spoken if label != "none"), "none"),
            deleted=any(at > void_until for at, _ in history.deletions),
            newcomer=history.newcomer,
        )

    def trusted_until(self, kind, id_):
        void_until = self.erasures[id_] if kind == "user" else 0
        at, until = max(self._trusts[kind, id_], default=(0, 0))
        return until if at > void_until else 0

    def alerted(self):
        """The reviews with an open alert, under a model that raises none itself."""
        return {id_ for id_, r in self.reviews().items() if r.label == "fake" and not r.deleted}

    def counters(self, calendar_offset):
        """By node. `calendar_offset` tells by how many days a product's windows are shifted."""
        totals = defaultdict(Counter)
        for review in self.reviews().values():
            for node in nodes_of(review, calendar_offset):
                totals[node].update(_contribution(review))
        return totals


def nodes_of(review, calendar_offset):
    ip, product, rating, text = map(review.content.get, ("ip", "product_id", "rating", "text"))
    if review.user:
        yield "user", review.user
    if ip:
        yield from [("source", ip), ("subnet", ip.rpartition(".")[0])]
    if ip and rating:
        yield "same_rating", ip, rating
    if product:
        yield "target", product
    if product and not review.undated:
        day = int(review.time // DAY) + calendar_offset(product)
        yield from [("burst", product, day // 3), ("season", product, day // 96)]
    if len(text) > 40:
        yield "copy", text


def _contribution(review):
    rating = review.content.get("rating") or 0
    return {
        "reviews": 1,
        "reported": int(review.label == "fake"),
        "cleared": int(review.label == "genuine"),
        "newcomers": int(review.newcomer),
        "tops": int(rating == 5),
        "lows": int(0 < rating <= 3),
        "rated": int(rating > 0),
        "stars": 10 * rating,
        "days": int(review.time // DAY),
    }
