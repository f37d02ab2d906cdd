"""A live state at a glance."""

from typing import Any

import msgspec
import numpy as np

from shillwatch.models.graph.nodes import COUNTERS
from shillwatch.models.learning.diagnosis import blind_spot_lines, data_cautions
from shillwatch.models.learning.model import Registry
from shillwatch.models.state.rows import FAKE, State, labels_of
from shillwatch.models.state.store import Store
from shillwatch.stream_app.live.board import SweepBoard, WorkerNote


class Status(msgspec.Struct, kw_only=True):
    schema: int = 1
    namespace: str  # or the data folder
    reviews: int
    reported: int
    declared: dict[str, str]  # the site's own fields, with the role or type of each
    lag: int  # events in Kafka that no worker has applied yet
    workers: list[WorkerNote]
    model_version: int
    model_frozen: bool
    blind_spots: list[str]  # of the site's filter, as the last sweep estimated them
    cautions: list[str]  # what is left out of the evidence or the learning
    sweep_age_seconds: float | None
    sweep_seconds: float | None
    dead_letters: int  # that Kafka still keeps
    unpublished_commits: int
    memory_bytes: int | None  # of the whole Redis server, if it may be asked; or of the folder
    memory_limit_bytes: int | None


def status_of(store: Store, board: SweepBoard, **of_its_servers: Any) -> Status:
    """This reads every stored row, so it is no call for each request."""
    reviews, reported = count_reviews(store)
    registry, sweep = Registry(store), board.last_sweep()
    model = registry.current(catalogue := registry.catalogue())
    return Status(
        reviews=reviews,
        reported=reported,
        declared={field.name: field.kind for field in store.schema.declared},
        workers=board.workers(),
        model_version=catalogue.current,
        model_frozen=catalogue.frozen,
        blind_spots=blind_spot_lines(store.schema, model),
        cautions=data_cautions(store.schema, model),
        sweep_age_seconds=round(board.now() - sweep.time, 1) if sweep else None,
        sweep_seconds=round(sweep.seconds, 2) if sweep else None,
        **of_its_servers,
    )


def count_reviews(store: Store) -> tuple[int, int]:
    """All reviews and the reported ones: the users' counters, and reviews that are in none."""
    users, reviews, reported = [np.zeros(0, np.uint64)], 0, 0
    for rows in store.scan("reviews"):
        posted = rows["state"] == State.POSTED
        uncounted = posted & ((rows["user"] == 0) | rows["ignored"])
        users.append(rows["user"][posted & ~uncounted])
        reviews += int(uncounted.sum())
        reported += int((uncounted & (labels_of(rows) == FAKE)).sum())
    sums = store.counts(np.unique(np.concatenate(users))).sum(axis=0, dtype=np.int64)
    totals = dict(zip(COUNTERS, sums.tolist(), strict=True))
    return reviews + totals["reviews"], reported + totals["reported"]
