"""A case's evidence as one JSON document."""

from collections.abc import Iterator

import msgspec
import numpy as np

from shillwatch.models.alerts.current_reasons import with_current_reasons
from shillwatch.models.alerts.outgoing import iso_times
from shillwatch.models.arrays import Array, Keys
from shillwatch.models.state.store import Store
from shillwatch.models.state.trail import TrailEntry, read_trail
from shillwatch.stream_app.web.queries.campaigns import campaign_details
from shillwatch.stream_app.web.queries.cases import Case
from shillwatch.stream_app.web.queries.history import acts_on
from shillwatch.stream_app.web.queries.reviews import stored_reviews

EVIDENCE_SCHEMA = 1
_REVIEWS_AT_ONCE = 500


def evidence(case: Case, now: float, exported_by: str | None) -> Iterator[bytes]:
    """The iterator reads only the store, so a long download keeps no page waiting."""
    view, former = case.view, case.former_members()
    if case.kind == "review":
        trail = [_entry(entry) for _, entry in read_trail(view.store, case.column("key"))]
    else:
        trail = [_entry(entry) | {"reviews": count} for entry, count in acts_on(case, former)]
    head = {
        "schema": EVIDENCE_SCHEMA,
        "exported": iso_times(np.array([now]))[0],
        "exported_by": exported_by,
        "model_version": view.models.catalogue().current,
        "case": case.summary(now),
        "campaign": campaign_details(case),
        "trail": trail,
    }

    def oldest_first(positions: Array) -> Keys:
        return view.columns["key"][positions[np.argsort(view.columns["time"][positions])]]

    lists = {b"reviews": case.members, b"former_reviews": former}
    keys = {name: oldest_first(positions) for name, positions in lists.items()}
    return _document(view.store, msgspec.json.encode(head), keys)


def _document(store: Store, head: bytes, lists: dict[bytes, Keys]) -> Iterator[bytes]:
    yield head.removesuffix(b"}")
    for name, keys in lists.items():
        yield b',"%s":[' % name
        separator = b"\n"
        for start in range(0, len(keys), _REVIEWS_AT_ONCE):
            if lines := _review_lines(store, keys[start : start + _REVIEWS_AT_ONCE]):
                yield separator + b",\n".join(lines)
                separator = b",\n"
        yield b"\n]"
    yield b"}\n"


def _review_lines(store: Store, keys: Keys) -> list[bytes]:
    trails: dict[int, list[dict[str, object]]] = {}
    for key, entry in read_trail(store, keys):
        trails.setdefault(key, []).append(_entry(entry))
    rows = with_current_reasons(store, store.rows("reviews", keys))
    return [
        msgspec.json.encode(msgspec.structs.asdict(review) | {"trail": trails.get(key, [])})
        for key, review in stored_reviews(store.schema, store, rows).items()
    ]


def _entry(entry: TrailEntry) -> dict[str, object]:
    time, until = iso_times(np.array([entry.time, entry.until or 0]))
    fields = msgspec.structs.asdict(entry)
    del fields["stamp"]
    return fields | {"time": time, "until": entry.until and until, "act": entry.act_id}
