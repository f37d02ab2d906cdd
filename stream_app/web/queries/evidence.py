"""A case's evidence as one JSON document."""

from collections.abc import Iterator

import msgspec
import numpy as np

from shillwatch.models.alerts.campaign_details import describe_campaigns
from shillwatch.models.alerts.outgoing import iso_times
from shillwatch.models.arrays import Keys
from shillwatch.models.schema.messages import Campaign, TrailEntry
from shillwatch.models.state.store import Store
from shillwatch.models.state.trail import read_trail
from shillwatch.stream_app.web.queries.cases import Case
from shillwatch.stream_app.web.queries.reviews import stored_reviews

EVIDENCE_SCHEMA = 1
_REVIEWS_AT_ONCE = 500


def campaign_details(case: Case) -> Campaign | None:
    if case.kind != "campaign":
        return None
    return describe_campaigns(case.view.store, case.view.rows(case.members))[case.id]


def evidence(case: Case, now: float, exported_by: str | None) -> Iterator[bytes]:
    """The iterator reads only the store, so a long download keeps no page waiting."""
    store = case.view.store
    head = {
        "schema": EVIDENCE_SCHEMA,
        "exported": iso_times(np.array([now]))[0],
        "exported_by": exported_by,
        "model_version": case.view.models.catalogue().current,
        "case": case.summary(now),
        "campaign": campaign_details(case),
        "trail": [_entry(entry) for _, entry in read_trail(store, np.array([case.key], np.uint64))],
    }
    oldest_first = case.column("key")[np.argsort(case.column("time"))]
    return _document(store, msgspec.json.encode(head), oldest_first)


def _document(store: Store, head: bytes, keys: Keys) -> Iterator[bytes]:
    yield head.removesuffix(b"}") + b',"reviews":['
    separator = b"\n"
    for start in range(0, len(keys), _REVIEWS_AT_ONCE):
        if lines := _review_lines(store, keys[start : start + _REVIEWS_AT_ONCE]):
            yield separator + b",\n".join(lines)
            separator = b",\n"
    yield b"\n]}\n"


def _review_lines(store: Store, keys: Keys) -> list[bytes]:
    trails: dict[int, list[dict[str, object]]] = {}
    for key, entry in read_trail(store, keys):
        trails.setdefault(key, []).append(_entry(entry))
    return [
        msgspec.json.encode(msgspec.structs.asdict(review) | {"trail": trails.get(key, [])})
        for key, review in stored_reviews(store.schema, store, store.rows("reviews", keys)).items()
    ]


def _entry(entry: TrailEntry) -> dict[str, object]:
    time, until = iso_times(np.array([entry.time, entry.until or 0]))
    return msgspec.structs.asdict(entry) | {"time": time, "until": entry.until and until}
