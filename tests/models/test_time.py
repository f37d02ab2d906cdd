"""An event's own date does not move the clock, outrank corrections or widen an erasure."""

import numpy as np
import polars as pl
import pytest

from shillwatch.models.arrival.removal import expire_reviews
from shillwatch.models.arrival.timing import hold_back
from shillwatch.models.detector import Detector
from shillwatch.models.graph.clock import present_time
from shillwatch.models.state.rows import State
from shillwatch.models.state.trail import read_trail
from tests.models.sites import (
    DAY,
    START,
    applied,
    counts,
    event,
    frame,
    label,
    open_alerts,
    replayed,
    review,
    row,
    rows,
    traffic,
)

FUTURE = 27_000  # days


def untimed(each):
    return {name: value for name, value in each.items() if name != "time"}


def text_of(store, review_id):
    return store.content(rows(store, [review_id])["key"])["text"].item()


def test_corrections_count_after_events_that_are_dated_in_the_future_and_after_their_repeats():
    ahead = [
        review("r", FUTURE, text="wild edit"),
        label("r", FUTURE),
        event("trust", FUTURE, kind="ip", id="x"),
        event("erase", FUTURE, user_id="u"),
    ]
    corrections = [
        review("r", 2, text="corrected", ip="x"),
        label("r", 2, "none"),
        event("trust", 2, kind="ip", id="x", until=0),
        review("new", 2, user_id="u"),
    ]
    first, again = ([each | {"arrived": day} for each in ahead] for day in (1, 3))
    store = applied([review("r")], first, corrections, again)
    assert (text_of(store, "r"), row(store, "r")["filter"]) == ("corrected", 0)
    assert store.rows("subjects", rows(store, ["r"])["ip"].copy())["until"] == 0
    assert row(store, "new")["state"] == State.POSTED


@pytest.mark.parametrize("key", ["a key", None])
def test_an_idempotency_key_makes_a_retry_without_a_time_safe(key):
    tries = [untimed(label("r", 0, source="analyst")), untimed(event("erase", 0, user_id="u"))]
    first, retry = (
        [each | {"arrived": d, "idempotency_key": key} for each in tries] for d in (1, 3)
    )
    between = [label("r", 2, "genuine", source="analyst"), review("newer", 2, user_id="u")]
    store = applied([review("r")], first, between, retry)
    found = row(store, "r")["analyst"], row(store, "newer")["state"]
    assert found == ((-1, State.POSTED) if key else (1, State.ERASED))
    assert len(read_trail(store, rows(store, ["r"])["key"])) == (2 if key else 3)


def test_a_review_keeps_the_time_of_its_original_whichever_comes_first():
    versions = [
        review("r", 0, user_id="u", product_id="p"),
        review("r", 200, product_id="p", text="edit"),
    ]
    in_order, reversed_ = applied(versions), applied(versions[::-1])
    assert row(reversed_, "r")["time"] == START
    assert set(reversed_.nodes()) == set(in_order.nodes())
    assert (reversed_.counts(in_order.nodes()) == in_order.counts(in_order.nodes())).all()
    assert reversed_.content(rows(reversed_, ["r"])["key"]).row(0)[1:] == (
        "r",
        "u",
        None,
        "p",
        "edit",
    )


def test_an_erasure_that_waited_in_a_backlog_spares_a_later_review():
    store = applied(
        [review("december", -10, user_id="u"), review("march", 70, user_id="u")],
        [event("erase", 10, user_id="u", arrived=80)],
    )
    assert rows(store, ["december", "march"])["state"].tolist() == [State.ERASED, State.POSTED]


def test_times_in_the_future_are_held_back_when_a_state_goes_live():
    store = applied(
        [review("r", FUTURE, user_id="u"), label("r", FUTURE), event("erase", FUTURE, user_id="v")]
    )
    for table in store.tables.values():
        hold_back(table.all, START + DAY)
    Detector(store).process(frame([label("r", 2, "none"), review("new", 2, user_id="v")]))
    assert (counts(store, "user", "u")["reported"], counts(store, "user", "v")["reviews"]) == (0, 1)
    Detector(store).process(frame([event("erase", 3, user_id="u")]))
    assert row(store, "r")["state"] == State.ERASED


def old_reviews(**changes):
    reviews = traffic().events.filter(type="review").head(450)
    return reviews.with_columns(review_id="old-" + pl.col("review_id"), **changes)


LATER = START + 800.0 * DAY
BACKFILLS = {
    "repeats": lambda: traffic().events.head(300),
    "repeats stamped on arrival": lambda: traffic().events.head(300).with_columns(time=LATER),
    "older reviews": lambda: old_reviews(time=pl.col("time") - 400 * DAY),
    "undated reviews": lambda: old_reviews(time=LATER, undated=True),
    "reviews of 2099": lambda: old_reviews(time=4e9, arrived=LATER),
}


@pytest.mark.parametrize("backfill", BACKFILLS)
def test_a_backfill_moves_neither_the_clock_nor_the_flags_of_other_reviews(backfill):
    replay, ids = replayed(traffic().events), traffic().truth["review_id"]
    now, flagged = present_time(replay.reviews), rows(replay.store, ids)["verdict"]["flagged"]
    Detector(replay.store).process(BACKFILLS[backfill]())
    assert present_time(replay.reviews) == now
    replay.sweep()
    changed = rows(replay.store, ids)["verdict"]["flagged"] != flagged
    assert changed.mean() <= (0.002 if backfill.startswith("repeats") else 0.02)


def test_the_clock_follows_a_site_whose_own_is_hours_ahead():
    store = applied([review(f"r{n}", n / 10) for n in range(200)])
    ahead = [review(f"s{n}", 30.3 + n / 100, arrived=30 + n / 100) for n in range(50)]
    Detector(store).process(frame(ahead))
    assert 30 < (present_time(store.tables["reviews"].all) - START) / DAY <= 30.5


def test_a_review_that_has_expired_and_comes_again_outranks_its_old_messages():
    events = [review("r"), label("r", 1), label("r", 2, "none"), label("r", 3)]
    store = applied(*([each] for each in events))
    before = row(store, "r")["verdict"]["revision"]
    expire_reviews(store, store.tables["reviews"].all, np.inf, START)
    Detector(store).process(frame(events[:2]))
    assert row(store, "r")["verdict"]["revision"] > before
    assert "r" in open_alerts(store)
