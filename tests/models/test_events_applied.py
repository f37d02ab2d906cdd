"""What single events do to counts, verdicts and alerts."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest

from shillwatch.models.alerts.outgoing import announced_verdicts
from shillwatch.models.arrival.removal import expire_reviews
from shillwatch.models.detector import Detector
from shillwatch.models.schema.events import BadEvent, decode_event
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.ids import review_keys
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import State
from shillwatch.models.state.trail import read_trail
from tests.models.sites import (
    DAY,
    START,
    alerts,
    applied,
    counts,
    event,
    frame,
    label,
    on_arrival,
    open_alerts,
    review,
    row,
    rows,
)

TEXT = "The best noodles in the whole town, and the owner gave us free tea with every bowl"


class Recorder(MemoryStore):
    def __init__(self):
        super().__init__()
        self.verdicts = []

    def commit(self, changes):
        super().commit(changes)
        self.verdicts += announced_verdicts(changes)


def verdicts(*batches):
    store = Recorder()
    for batch in batches:
        Detector(store).process(frame(batch))
    return store.verdicts


def test_a_review_needs_only_an_id():
    (verdict,) = verdicts([review("r")])
    assert (verdict.review_id, verdict.revision, verdict.stage) == ("r", 1, "arrival")
    assert 0 < verdict.score < 0.1
    assert not verdict.calibrated


def test_counts_cover_the_earlier_events_of_a_batch_and_no_later_one():
    store = applied(
        [review("a", 0, ip="x"), review("b", 1, ip="x"), label("a", 2), review("c", 3, ip="x")]
    )
    assert [on_arrival(store, name, "ip", "source_reviews") for name in "abc"] == [0, 1, 2]
    assert [on_arrival(store, name, "ip", "source_reported") for name in "abc"] == [0, 0, 1]


def test_a_report_in_the_same_batch_leaves_the_arrival_verdict_as_it_was():
    arrival, reported = verdicts([review("a"), label("a", 1)])
    assert arrival == verdicts([review("a")])[0]
    assert (reported.revision, reported.stage, reported.score) == (2, "label", 1)
    assert reported.reasons[0].code == "reported"


@pytest.mark.parametrize(
    "events",
    [
        [label("r", 1), review("r", 0, user_id="u")],
        [review("r", 0, user_id="u"), label("r", 90)],
        [review("r", 0, user_id="u"), event("delete", 1, review_id="r"), label("r", 2)],
        [review("r", 0, user_id="u"), label("r", 1), label("r", 1), label("r", 2)],
        [review("r", 0, user_id="u"), label("r", 3), label("r", 2, "none"), label("r", 1)],
    ],
)
def test_a_label_counts_once_whenever_it_comes(events):
    for store in applied(events), applied(*([each] for each in events)):
        user = counts(store, "user", "u")
        assert (user["reviews"], user["reported"]) == (1, 1)


def test_a_repeat_with_a_later_time_announces_nothing():
    first = [review("r", 0, text=TEXT), label("r", 1)]
    assert verdicts(first, [review("r", 2, text=TEXT), label("r", 3)]) == verdicts(first)
    assert row(applied(first, [label("r", 3)]), "r")["reported_time"] == START + DAY


@pytest.mark.parametrize(
    "undo", [label("r", 2, "none"), label("r", 0.5, "genuine", source="analyst")]
)
def test_a_withdrawal_or_an_analyst_takes_back_count_and_alert(undo):
    store = applied([review("r", user_id="u"), label("r", 1)], [undo])
    assert counts(store, "user", "u")["reported"] == 0
    assert [(a.status, a.revision) for a in alerts(store)] == [("raised", 1), ("retracted", 2)]


def test_the_filter_speaks_again_once_the_analyst_withdraws():
    cleared = [review("r"), label("r", 1), label("r", 2, "genuine", source="analyst")]
    assert open_alerts(applied(cleared, [label("r", 3)])) == {}
    assert "r" in open_alerts(applied(cleared, [label("r", 3, "none", source="analyst")]))


def test_an_edit_is_rescored_counted_once_and_no_copy_of_itself():
    events = [
        review("r", 0, user_id="u", text=TEXT, rating=3),
        review("r", 1, user_id="u", text=TEXT, rating=5),
    ]
    first, second = verdicts(events)
    assert (second.stage, second.revision) == ("edit", 2)
    assert second.score == verdicts(events[1:])[0].score > first.score
    store = applied(events, events[:1])
    assert counts(store, "user", "u")["reviews"] == counts(store, "user", "u")["tops"] == 1


def test_a_deleted_review_stays_as_evidence_without_an_alert():
    store = applied([review("a", ip="x"), label("a", 1), event("delete", 2, review_id="a")])
    assert counts(store, "ip", "x")["reported"] == 1
    assert open_alerts(store) == {}


@pytest.mark.parametrize("absent", [None, "", " ", "0.0.0.0", "unknown", "N/A", "::"])
def test_reviews_without_an_address_share_no_node(absent):
    store = applied([review(f"r{n}", ip=absent) for n in range(1_000)])
    assert not store.tables["reviews"].all["ip"].any()
    assert on_arrival(store, "r999", "ip", "source_reviews") is None


@pytest.mark.parametrize("absent", [None, "", "Unknown", "anonymous", "null"])
def test_reviews_without_a_user_share_no_node(absent):
    store = applied([review(f"r{n}", user_id=absent) for n in range(1_000)])
    assert on_arrival(store, "r999", "user", "user_reviews") is None


@pytest.mark.parametrize(
    ("first", "second", "shared"),
    [
        ("::ffff:203.0.113.7", "203.0.113.7", 1),
        ("203.0.113.7:8080", " 203.0.113.7", 1),
        ("2001:db8:0:1::1", "[2001:DB8:0:1:ffff::2]:443", 1),
        ("2001:db8:0:1::1", "2001:db8:0:2::1", 0),
        ("IP1", "IP1", 1),
        ("IP1", "ip1", 0),
    ],
)
def test_spellings_of_one_address_are_one_node(first, second, shared):
    assert (
        on_arrival(
            applied([review("a", ip=first), review("b", ip=second)]), "b", "ip", "source_reviews"
        )
        == shared
    )


@pytest.mark.parametrize(
    ("first", "second"), [("203.0.113.7", "203.0.113.99"), ("2001:db8:5:1::1", "2001:db8:5:2::1")]
)
def test_neighbouring_addresses_share_a_subnet(first, second):
    store = applied([review("a", ip=first), review("b", ip=second), review("c", ip="10.0.0.1")])
    assert [on_arrival(store, name, "ip", "subnet_reviews") for name in "bc"] == [1, 0]


CHINESE = "这家店的牛肉面非常好吃，服务员的态度也很热情，下次还会带朋友一起来"


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        (TEXT, TEXT.upper()),
        (TEXT, TEXT.replace("o", "o\u200b").replace("n", "\u00adn")),
        (TEXT, "".join(chr(ord(char) + 0xFEE0) if char.isalpha() else char for char in TEXT)),
        (TEXT, TEXT.replace(",", "!!!  ")),
        (CHINESE, "\u200d".join(CHINESE).replace("，", ",")),
    ],
)
def test_a_disguised_copy_is_a_copy(original, copy):
    store = applied([review("a", text=original), review("b", text=copy)])
    assert on_arrival(store, "b", "review", "copy_reviews") == 1


def test_a_stock_phrase_is_no_copy():
    store = applied([review(name, text="Very good, thank you!") for name in "ab"])
    assert on_arrival(store, "b", "review", "copy_reviews") is None


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("rating", '"NaN"'),
        ("rating", '"inf"'),
        ("rating", "1e999"),
        ("rating", '"five"'),
        ("rating", "-1"),
        ("time", '"nan"'),
        ("user_id", "[]"),
        ("text", '"' + "x" * 2**20 + '"'),
    ],
    ids=lambda value: value[:10],
)
def test_a_bad_field_is_refused_by_name(field, value):
    with pytest.raises(BadEvent, match=field):
        decode_event(
            Schema(), f'{{"type": "review", "review_id": "r", "{field}": {value}}}'.encode()
        )


def test_a_numeric_id_is_the_same_as_its_digits():
    store = applied(
        [review(12345678901234567890123, user_id=7), label("12345678901234567890123", 1)]
    )
    assert counts(store, "user", "7")["reported"] == 1


def test_trust_lasts_until_its_time_and_can_be_undone():
    trust = event("trust", 1, kind="ip", id="x", until=START + 5 * DAY)
    store = applied([review("a", 0, ip="x"), trust, review("b", 2, ip="x"), review("c", 6, ip="x")])
    assert [on_arrival(store, name, "ip", "source_reviews") for name in "bc"] == [None, 2]
    undo = event("trust", 2, kind="ip", id="x", until=0)
    assert (
        on_arrival(
            applied([review("a", ip="x"), undo, trust, review("b", 3, ip="x")]),
            "b",
            "ip",
            "source_reviews",
        )
        == 1
    )


def test_the_trail_keeps_who_when_and_why_once():
    decision = label("r", 1, "genuine", source="analyst", actor="night shift", note="has a receipt")
    store = applied([review("r"), label("r", 0.5), decision], [decision])
    ((_, entry),) = read_trail(store, rows(store, ["r"])["key"])
    assert (entry.action, entry.actor, entry.note) == ("genuine", "night shift", "has a receipt")


def test_erasure_removes_a_person_and_redelivery_does_not_bring_them_back():
    theirs = [
        review("a", 0, user_id="u", ip="x", text=TEXT),
        review("ahead", 9_000, user_id="u", arrived=1),
        label("a", 1, source="analyst", note="about them"),
    ]
    erase = event("erase", 2, user_id="u")
    late = review("late", 1, user_id="u")
    store = applied([*theirs, review("b", ip="x"), erase], [*theirs, late])
    keys = rows(store, ["a", "ahead", "late"])["key"]
    assert store.content(keys).drop("key").null_count().row(0) == (3,) * 5
    left = [(each.action, each.note, each.erased) for _, each in read_trail(store, keys)]
    assert left == [("fake", "[erased]", True)]
    assert not any(counts(store, "user", "u").values())
    assert (counts(store, "ip", "x")["reviews"], counts(store, "ip", "x")["reported"]) == (1, 0)
    assert open_alerts(store) == {}


def test_a_review_dated_ahead_that_came_before_an_erasure_stays_out_in_any_order():
    store = applied([event("erase", 2, user_id="u")])
    both = frame([review("earlier", 9, user_id="u"), review("later", 9, user_id="u")])
    Detector(store).process(both.with_columns(arrived=START + DAY * np.array([1.0, 3.0])))
    assert rows(store, ["earlier", "later"])["state"].tolist() == [State.ERASED, State.POSTED]


def test_an_erased_user_may_start_again():
    erase = event("erase", 2, user_id="u")
    store = applied([review("a", user_id="u"), erase, review("b", 3, user_id="u")], [erase])
    assert rows(store, ["a", "b"])["state"].tolist() == [State.ERASED, State.POSTED]


def test_expired_reviews_leave_with_their_counts_and_alerts():
    store = applied([review("old", 0, ip="x"), label("old", 1), review("new", 50, ip="x")])
    assert (
        expire_reviews(store, store.tables["reviews"].all, START + 20 * DAY, START + 50 * DAY) == 1
    )
    assert counts(store, "ip", "x") == counts(applied([review("new", 50, ip="x")]), "ip", "x")
    assert open_alerts(store) == {}
    (left,) = store.scan("reviews")
    assert np.array_equal(left["key"], review_keys(frame([review("new")])["review_id"]))


@pytest.mark.parametrize("source", ["analyst", "filter"])
@pytest.mark.parametrize("order", list(permutations(range(4))))
def test_an_approval_covers_the_content_that_was_seen(order, source):
    events = [
        review("kept", 0, text="Boils fast"),
        label("kept", 1, "genuine", source=source),
        review("kept", 2, text="Boils fast"),
        label("kept", 1, "genuine", source=source),
    ]
    edited = [each | {"review_id": "edited"} for each in events]
    edited[2]["text"] = "Buy followers at our shop"
    store = applied(*([events[n], edited[n]] for n in order))
    assert [row(store, each)[source] for each in ("kept", "edited")] == [-1, 0]
    Detector(store).process(frame([label("edited", 3, "genuine", source=source)]))
    assert row(store, "edited")[source] == -1


def test_a_forwarded_for_list_is_its_clients_address():
    lists = [
        "203.0.113.7, 10.0.0.1",
        "203.0.113.7,198.51.100.2",
        "unknown, 192.168.0.3, 203.0.113.7:80",
    ]
    store = applied([review(f"r{n}", n, ip=each) for n, each in enumerate(lists)])
    assert counts(store, "ip", "203.0.113.7")["reviews"] == 3


def test_an_accounts_age_is_right_when_its_sum_of_days_has_wrapped_around():
    many = frame([review("r", 0, user_id="guest")]).sample(110_000, with_replacement=True)
    store = applied()
    Detector(store).process(many.with_columns(review_id=pl.int_range(pl.len()).cast(pl.String)))
    Detector(store).process(frame([review("last", 10, user_id="guest")]))
    assert on_arrival(store, "last", "user", "user_age") == 10
    assert counts(store, "user", "guest")["reviews"] == 110_001
