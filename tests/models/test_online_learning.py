"""River's regressions give the scores, and go on learning between sweeps."""

import numpy as np
import polars as pl
import pytest
from river.linear_model import LogisticRegression

from shillwatch.models.learning.model import Registry
from shillwatch.models.schema.fields import Schema, site_field
from shillwatch.models.state.memory_store import MemoryStore
from shillwatch.models.text.tokens import Tokens
from shillwatch.replay.runner import Replay
from shillwatch.replay.snapshot import load_snapshot, save_snapshot
from tests.models.sites import DAY, START, frame, label, review, row, rows, traffic

VERIFIED = site_field("verified", "boolean")
SCHEMA = Schema((VERIFIED,))
SITE = traffic(8_000, reported=0.8)


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    """A swept site on which `verified` has meant nothing so far."""
    noise = pl.Series(
        VERIFIED.frame_column, np.random.default_rng(0).random(len(SITE.events)) < 0.5
    )
    replay = Replay(MemoryStore(SCHEMA))
    replay.feed(SITE.events.with_columns(noise))
    replay.sweep()
    save_snapshot(replay.store, path := tmp_path_factory.mktemp("online") / "state")
    return path


@pytest.fixture
def replay(snapshot):
    return Replay(load_snapshot(snapshot).store)


def new_fashion(day, count=300, reported=True):
    """Reviews of which the unverified ones, which praise something new, get reported."""
    events = []
    for n in range(count):
        fake, name = n % 3 == 0, f"{day}-{n}"
        text = "The soup was cold" if fake else "We would return for dinner"
        events.append(review(name, day + n / count, user_id=name, verified=not fake, text=text))
        events += [label(name, day + 1)] * (fake and reported)
    return frame(events, SCHEMA)


def learned(replay, events, day):
    replay.detector.process(events)  # past the replay's own points of learning
    return replay.learner.learn(START + day * DAY)


def test_the_scores_are_those_of_rivers_own_regressions(replay, monkeypatch):
    model = replay.learner.registry.current()
    assert (
        type(model.arrival.regression(SCHEMA)) is type(model.text.regression) is LogisticRegression
    )
    assert model.arrival.weights.items() <= model.arrival.regression(SCHEMA).weights.items()
    monkeypatch.setattr(
        LogisticRegression,
        "predict_proba_many",
        lambda _, x: pl.DataFrame({"True": [0.25] * len(x)}),
    )
    monkeypatch.setattr(LogisticRegression, "predict_proba_one", lambda *_: {True: 1 / (1 + np.e)})
    replay.feed(frame([review("r", 181, text="Fine")], SCHEMA))
    assert row(replay.store, "r")["verdict"]["score"] == pytest.approx(1 / (1 + np.e))
    replay.feed(frame([review(f"many{n}", 181) for n in range(100)], SCHEMA))
    assert row(replay.store, "many0")["verdict"]["score"] == 0.25
    assert row(replay.store, "r")["text_score"] == pytest.approx(-1)


def test_both_models_learn_from_matured_labels_and_not_before(replay):
    before, terms = (
        replay.learner.registry.current(),
        Tokens(["The soup was cold", "We would return"]).terms(),
    )
    name = "61 boolean:verified 0"
    early = learned(replay, new_fashion(181), 183)
    assert early.arrival.weights[name] == pytest.approx(before.arrival.weights[name], abs=0.1)
    after = replay.learner.learn(START + 200 * DAY)
    assert after.version > before.version
    assert after.arrival.weights[name] < before.arrival.weights[name] - 0.3
    assert -np.diff(after.text.score(terms)) > -np.diff(before.text.score(terms)) + 0.5
    assert Registry(replay.store).current() == after
    assert replay.learner.learn(START + 300 * DAY) == after, "each review teaches once"


def test_a_report_that_comes_after_its_review_has_matured_still_teaches(replay):
    before = learned(replay, new_fashion(181), 200)
    late = [label(f"181-{n}", 250) for n in range(1, 300, 3)]
    after = learned(replay, frame(late, SCHEMA), 251)
    assert after.arrival.intercept > before.arrival.intercept


def test_a_filter_that_has_gone_silent_teaches_nothing(replay):
    before = learned(replay, new_fashion(181), 200)
    assert learned(replay, new_fashion(210, reported=False), 300) == before


def test_a_frozen_model_does_not_learn(replay):
    version = replay.learner.registry.pin().current
    assert learned(replay, new_fashion(181), 200).version == version


def test_learning_reads_only_the_reviews_that_have_matured(replay, monkeypatch):
    learned(replay, new_fashion(181), 200)
    replay.detector.process(new_fashion(210, 30))
    read, stored_rows = [], replay.store.rows
    monkeypatch.setattr(
        replay.store, "rows", lambda table, keys: read.append(len(keys)) or stored_rows(table, keys)
    )
    monkeypatch.setattr(replay.store, "scan", None)
    version = replay.learner.registry.current().version
    assert replay.learner.learn(START + 230 * DAY).version > version
    assert 30 <= sum(read) < 40


def test_a_run_that_is_resumed_between_mini_batches_matches_an_unbroken_one(tmp_path):
    whole, first, cut = Replay(), Replay(), 6_000
    whole.feed(SITE.events)
    first.feed(SITE.events[:cut])
    model = first.learner.registry.current()
    assert model.arrival.precision
    assert model.reviews < 4_000, "its last refit was several mini-batches ago"
    save_snapshot(first.store, tmp_path / "state")
    resumed = Replay(load_snapshot(tmp_path / "state").store)
    resumed.feed(SITE.events[cut:])
    scores = [
        rows(each.store, SITE.truth["review_id"])["verdict"]["score"] for each in (whole, resumed)
    ]
    assert np.array_equal(*scores)
