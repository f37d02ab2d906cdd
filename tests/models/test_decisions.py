"""Acts of moderators, on every store: whole or not at all, undone by name, with their evidence."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shillwatch.models.decisions.acts import (
    Deciding,
    Stale,
    Trusting,
    UndoingDecision,
    UndoingTrust,
    perform,
)
from shillwatch.models.decisions.sight import sight_of
from shillwatch.models.detector import Detector
from shillwatch.models.schema.fields import IP
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.schema.ids import field_key
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.state.rows import FAKE, GENUINE
from shillwatch.models.state.trail import read_trail
from tests.models.sites import DAY, START, event, frame, label, review, rows

NOW = START + 10 * DAY
IDS = ["a", "b", "c"]
TEXT = "What the author wrote at first"
_numbers = itertools.count()


def apply(store, *events):
    Detector(store).process(frame(events))
    return store


def with_reviews(store):
    return apply(store, *(review(id_, user_id=id_, ip="192.0.2.1", text=TEXT) for id_ in IDS))


@pytest.fixture
def store(new_store):
    return with_reviews(new_store())


def signed(actor, keys):
    return {"id": f"act{next(_numbers)}", "actor": actor, "note": "Why", "time": NOW, "keys": keys}


def deciding(store, ids, choice, actor="One"):
    """As from a page that is opened now."""
    shown = rows(store, ids)
    sight = sight_of(store.schema, shown)
    return Deciding(**signed(actor, shown["key"].copy()), label=choice, case="ip-1", sight=sight)


def undoing(act):
    return UndoingDecision(**signed(act.actor, act.keys), undone=act.id)


def do(store, act):
    assert perform(store, Detector(store), act)
    return act


def decisions(store):
    return rows(store, IDS)["analyst"].tolist()


@pytest.mark.parametrize(
    ("meanwhile", "cause"),
    [
        (review("b", 1, user_id="b", text="Something else"), "edited"),
        (label("b", 1, "none", source="analyst", actor="Two"), "decided"),
        (event("erase", 1, user_id="b"), "removed"),
    ],
)
def test_one_changed_review_refuses_the_whole_decision(store, meanwhile, cause):
    act = deciding(store, IDS, "fake")
    apply(store, meanwhile)
    with pytest.raises(Stale) as stale:
        do(store, act)
    assert (stale.value.cause, stale.value.count, stale.value.by) == (
        cause,
        1,
        meanwhile.get("actor"),
    )
    assert decisions(store) == [0, 0, 0]


def test_a_colleague_who_comes_between_the_check_and_the_commit_wins(store):
    class Overtaken(Detector):
        def propose(self, events):
            do(store, other)
            return super().propose(events)

    act, other = deciding(store, IDS, "fake"), deciding(store, ["c"], "genuine", "Two")
    with pytest.raises(Stale):
        perform(store, Overtaken(store), act)
    assert decisions(store) == [0, 0, GENUINE]


def test_the_evidence_is_what_was_shown_and_a_repeat_is_recognised(store):
    act, shown = deciding(store, ["a"], "genuine"), rows(store, ["a"])["verdict"][0]
    apply(store, label("a", 1))  # the score is 1 now
    do(store, act)
    assert not perform(store, Detector(store), act)
    ((_, entry),) = read_trail(store, act.keys)
    assert (entry.actor, entry.note, entry.evidence.text) == ("One", "Why", TEXT)
    assert entry.evidence.score == pytest.approx(shown["score"], abs=1e-5)
    assert entry.evidence.revision == shown["revision"] == 1
    assert "reported" not in [reason.code for reason in entry.evidence.reasons]


def test_erasure_keeps_that_a_decision_was_made_and_nothing_of_the_person(store):
    act = do(store, deciding(store, IDS, "fake"))
    apply(store, event("erase", 11, user_id="a"))
    entries = dict(read_trail(store, act.keys))
    gone, other = (entries[key] for key in act.keys[:2].tolist())
    assert (gone.act, gone.actor, gone.action, gone.time) == (act.id, "One", "fake", other.time)
    assert (gone.note, gone.case, gone.stamp) == ("[erased]", None, 0)
    assert (gone.evidence.text, gone.evidence.reasons, other.evidence.text) == (None, [], TEXT)
    do(store, undoing(act))
    assert decisions(store)[1:] == [0, 0]


def test_a_review_that_passes_to_another_author_keeps_no_text_of_the_first(store):
    act = do(store, deciding(store, ["a"], "fake"))
    apply(store, review("a", 11, user_id="heir", text="Other words"))
    ((_, entry),) = read_trail(store, act.keys)
    assert (entry.note, entry.evidence.text, entry.evidence.revision) == ("Why", None, 1)
    do(store, undoing(act))


def test_an_approval_does_not_cover_an_edit_that_was_still_on_its_way(store):
    do(store, deciding(store, IDS, "genuine"))
    apply(
        store,
        review("a", 1, user_id="a", text="Spam"),
        review("b", 1, user_id="b", ip="192.0.2.1", text=TEXT),
    )
    assert decisions(store) == [0, GENUINE, GENUINE]


def test_an_undo_brings_no_approval_back_after_an_edit(store):
    do(store, deciding(store, IDS, "genuine"))
    override = do(store, deciding(store, IDS, "fake", "Two"))
    apply(store, review("a", 11, user_id="a", text="Spam"))
    do(store, undoing(override))
    assert decisions(store) == [0, GENUINE, GENUINE]


def test_undoing_a_trust_restores_the_one_before_and_spares_a_later_one(store):
    keys = np.array([field_key(IP, "192.0.2.1")], np.uint64)
    on = {"kind": "ip", "value": "192.0.2.1"}

    def trusting(actor, until):
        last = store.rows("subjects", keys)["decided"][0]
        return Trusting(**signed(actor, keys), **on, until=until, last_trusted=last)

    def undo(act):
        do(store, UndoingTrust(**signed(act.actor, keys), **on, undone=act.id))
        return store.rows("subjects", keys)["until"][0]

    first, stale = trusting("One", NOW + DAY), trusting("Two", NOW + 5)
    do(store, first)
    with pytest.raises(Stale):
        do(store, stale)
    second = do(store, trusting("Two", NOW + 2 * DAY))
    with pytest.raises(Stale, match="replaced"):
        undo(first)
    assert [undo(second), undo(first)] == [NOW + DAY, 0]


STEPS = st.integers(0, 5) | st.tuples(
    st.sampled_from(["fake", "genuine", "none"]), st.sets(st.sampled_from(IDS), min_size=1)
)


@given(st.lists(STEPS, max_size=10))
def test_any_history_of_decisions_and_undos_matches_a_list_and_so_does_its_log(steps):
    class Logging(MemoryStore):
        def commit(self, changes):
            super().commit(changes)
            log.extend(changes.events)

    acts, live, log = [], [], []
    store = with_reviews(Logging())

    def on_top(id_):
        return next((act for act, ids in reversed(live) if id_ in ids), None)

    for step in steps:
        if not isinstance(step, int):
            acts.append(do(store, deciding(store, sorted(step[1]), step[0])))
            live.append((acts[-1], step[1]))
        elif acts and any(on_top(id_) is acts[step % len(acts)] for id_ in IDS):
            do(store, undoing(undone := acts[step % len(acts)]))
            live = [each for each in live if each[0] is not undone]
        elif acts:
            with pytest.raises(Stale):
                do(store, undoing(acts[step % len(acts)]))
        labels = [act and act.label for act in map(on_top, IDS)]
        assert decisions(store) == [{"fake": FAKE, "genuine": GENUINE}.get(x, 0) for x in labels]
    rebuilt, keys = with_reviews(MemoryStore()), rows(store, IDS)["key"].copy()
    Detector(rebuilt).process(event_frame(store.schema, log[::-1] + log, None))
    assert decisions(rebuilt) == decisions(store)
    assert sorted(rebuilt.trail(keys)) == sorted(store.trail(keys))
