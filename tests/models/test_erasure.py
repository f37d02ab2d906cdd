"""An erased person is gone from all that is stored, and stays gone."""

from itertools import permutations

import pytest

from benchmarks.service_rig import all_rows
from shillwatch.models.arrival.erasure import adopt_tombstones
from shillwatch.models.arrival.tombstones import Tombstones
from shillwatch.models.detector import Detector
from shillwatch.models.schema import placeholders
from shillwatch.models.schema.events import BadEvent
from shillwatch.models.state.rows import State
from tests.models.sites import (
    alerts,
    applied,
    counts,
    event,
    frame,
    label,
    open_alerts,
    review,
    row,
)

SECRETS = {"user_id": "ann@example.com", "ip": "192.0.2.7", "text": "Her own words"}
ERASE = event("erase", 5, user_id=SECRETS["user_id"])


def leaks(store, secrets=None):
    stored = f"{store.content(all_rows(store)['key']).rows()} {store.trail_containing(b'')}"
    return [secret for secret in secrets or SECRETS.values() if secret in stored]


def apply(store, *events, **options):
    for each in events:
        Detector(store, **options).process(frame([each]))
    return store


@pytest.mark.parametrize("name", ["Nan", "Na", "Nil"])
@pytest.mark.parametrize("stored_as_anonymous", [False, True])
def test_a_name_that_looks_like_a_missing_value_is_erased(name, stored_as_anonymous, monkeypatch):
    with monkeypatch.context() as patch:
        if stored_as_anonymous:  # as earlier formats did
            patch.setattr(placeholders, "PERSONAL_NAMES", ())
        store = applied(
            [review("r", **SECRETS | {"user_id": name}), review("other", user_id="NaN")]
        )
    assert (row(store, "r")["user"] == 0) == stored_as_anonymous
    apply(store, event("erase", 1, user_id=name))
    assert leaks(store, [f"'{name}'", *SECRETS.values(), "NaN"]) == ["NaN"]


@pytest.mark.parametrize("placeholder", ["anonymous", "NULL", " nan ", "-"])
def test_an_erasure_of_no_user_is_refused(placeholder):
    with pytest.raises(BadEvent, match="`user_id` is a placeholder"):
        frame([event("erase", 1, user_id=placeholder)])


def test_nothing_remains_in_any_order(new_store):
    events = [
        review("r", 0, **SECRETS),
        review("r", 7, ip=SECRETS["ip"], text=SECRETS["text"] + ", edited"),
        label("r", 8, source="analyst", note=SECRETS["text"]),
        label("other", 2, source="analyst", note="The ring of (ann@example.com), and others"),
        ERASE,
    ]
    for order in permutations(events):
        store = apply(new_store(), review("other"), *order)
        assert leaks(store) == [], order
        assert row(store, "other")["analyst"] == 1
        assert len(store.trail_containing(b"[erased]")) == 2  # both decisions stay, without notes


@pytest.mark.parametrize(
    ("user_id", "note", "is_kept"),
    [
        ("u1", "Same hand as u1.", False),
        ("u1", "Same hand as u12", True),
        ("张三", "和张三是一伙的", False),
        ("Mary Ann Lee", "See Mary Ann Lee's others", False),
        ('a"b\\c', 'Like a"b\\c', False),
        (48213, "Account #48213 too", False),
        (5, "All gave 5 stars", True),
    ],
)
@pytest.mark.parametrize("is_late", [False, True])
def test_a_note_goes_if_it_names_the_user(user_id, note, is_kept, is_late):
    events = [
        event("trust", 9 * is_late, kind="ip", id="x", note=note),
        event("erase", 1, user_id=user_id),
    ]
    store = applied(events[::-1] if is_late else events)
    assert len(store.trail_containing(b"[erased]")) == (not is_kept)


def test_a_user_who_writes_anew_under_an_old_id_is_scored_without_the_past():
    old = [review("r", 0, **SECRETS), label("r", 1, source="analyst", note="Of the old one")]
    anew = review("r", 9, user_id=SECRETS["user_id"], text="New words")
    for order in permutations([*old, ERASE, anew]):
        store = apply(applied(), *order, *old)
        assert leaks(store, [SECRETS["text"], SECRETS["ip"], "Of the old one", "New"]) == ["New"]
        user = counts(store, "user", SECRETS["user_id"])
        assert (user["reviews"], user["reported"], open_alerts(store)) == (1, 0, {})
        assert 0 < row(store, "r")["verdict"]["score"] < 1


def test_the_same_review_sent_again_with_a_later_time_stays_erased():
    store = applied([review("r", 0, **SECRETS), ERASE], [review("r", 9, **SECRETS)])
    assert (row(store, "r")["state"], leaks(store)) == (State.ERASED, [])


@pytest.mark.parametrize("place", range(4))
def test_a_review_that_has_moved_to_another_account_stays(place):
    events = [review("r", 0, **SECRETS), label("r", 1), review("r", 2, user_id="bob", text="His")]
    store = apply(applied(), *events[:place], ERASE, *events[place:], *events)
    assert (leaks(store), counts(store, "user", "bob")["reported"]) == ([], 1)


def test_tombstones_that_were_kept_elsewhere_erase_from_another_state(new_store):
    kept = []
    apply(applied(), ERASE, on_erasure=kept.append)
    events = [review("r", 0, **SECRETS), label("r", 1), label("x", 1, note=SECRETS["user_id"])]
    older = apply(new_store(), event("erase", 1, user_id="bob"), *events)
    lacking = adopt_tombstones(older, kept[0])
    assert (len(lacking.secrets), len(lacking.stones)) == (1, 1), "those of bob"
    apply(older, *events, review("again", 0, **SECRETS), review("b", 0, user_id="bob"))
    assert leaks(older, [*SECRETS.values(), "bob"]) == []
    assert not counts(older, "ip", SECRETS["ip"])["reviews"]


def test_an_erasure_that_was_cut_off_is_completed_without_naming_anybody():
    def cut_off(_):
        raise ConnectionError

    store = applied([review("r", 0, **SECRETS), label("r", 1)])
    with pytest.raises(ConnectionError):
        apply(store, ERASE, on_erasure=cut_off)
    assert adopt_tombstones(store, Tombstones()).stones
    assert leaks(store) == []
    assert [(each.status, each.subject) for each in alerts(store)] == [
        ("raised", "r"),
        ("retracted", ""),
    ]
