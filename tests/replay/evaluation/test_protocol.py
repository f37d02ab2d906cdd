import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_curve

from shillwatch.models.errors import UserError
from shillwatch.models.published import Prediction
from shillwatch.models.schema.events import Erase, Label
from shillwatch.models.schema.fields import Schema
from shillwatch.models.schema.frames import event_frame
from shillwatch.models.schema.ids import review_keys
from shillwatch.replay.evaluation import corpus as corpus_module
from shillwatch.replay.evaluation.corpus import load_corpus
from shillwatch.replay.evaluation.grades import grade
from shillwatch.replay.evaluation.methods import METHODS, prepare
from shillwatch.replay.evaluation.protocol import cross_validation, hidden_positives, predict
from shillwatch.replay.simulator import SimulationOptions, simulate

SITE = simulate(SimulationOptions(reviews=600, fake_share=0.3))
REVIEWS = SITE.events.filter(type="review")
TRUTH = SITE.truth[review_keys(SITE.truth["review_id"]).argsort()]  # as a corpus is
IDS, FAKE = TRUTH["review_id"], TRUTH["fake"].to_numpy()
LATER = REVIEWS["time"].max() + 1


def loaded(fake, *more):
    labels = [Label(review_id=id_, label="fake") for id_ in IDS.filter(fake)]
    return load_corpus(
        Schema(), pl.concat([REVIEWS, event_frame(Schema(), [*labels, *more], LATER)])
    )


def last_fold(labels):
    """Every method's answer, all the way from the events."""
    corpus, fake = loaded(labels)
    assert (fake == labels).all()
    *_, trial = cross_validation(fake, seed=0)
    methods = prepare(corpus, METHODS)
    return {name: predict(name, method, trial.task) for name, method in methods.items()}


@pytest.fixture(scope="module")
def answers():
    *_, trial = cross_validation(FAKE, seed=0)
    tested = trial.graded
    return tested, last_fold(FAKE), last_fold(FAKE ^ tested), last_fold(FAKE ^ ~tested)


@pytest.mark.parametrize("method", METHODS)
def test_flipping_the_test_folds_labels_changes_no_prediction(answers, method):
    _, usual, test_flipped, _ = answers
    assert np.array_equal(usual[method].scores, test_flipped[method].scores)
    assert np.array_equal(usual[method].flagged, test_flipped[method].flagged)


@pytest.mark.parametrize("method", METHODS)
def test_flipping_the_training_labels_does(answers, method):
    tested, usual, _, training_flipped = answers
    assert (usual[method].flagged != training_flipped[method].flagged)[tested].mean() > 0.3


def test_the_sweep_remembers_no_label_from_an_earlier_trial():
    corpus, fake = loaded(FAKE)
    first, *_, last = cross_validation(fake, seed=0)
    used, fresh = (prepare(corpus, ["shillwatch"])["shillwatch"] for _ in range(2))
    used(last.task)
    assert np.array_equal(used(first.task).scores, fresh(first.task).scores)


@given(st.integers(100, 400), st.integers(0, 2**63 - 1))
def test_ten_folds_test_each_review_once_and_smaller_sets_have_their_share(size, seed):
    trials = list(cross_validation(FAKE[:size], seed))
    assert (sum(trial.graded.astype(int) for trial in trials if trial.share == 0.9) == 1).all()
    assert len({trial.task.training.tobytes() for trial in trials}) == len(trials)
    for trial in trials:
        assert (trial.graded != trial.task.training).all()
        assert (trial.task.positive == FAKE[:size] & trial.task.training).all()
        assert abs(trial.task.training.sum() - trial.share * size) < 3


def test_hidden_fakes_are_graded_and_reported_ones_are_not():
    for trial in hidden_positives(FAKE, seed=0):
        reported = trial.task.positive
        assert reported[FAKE].sum() == reported.sum() == round(trial.share * FAKE.sum())
        assert (trial.graded == ~reported).all()


def test_a_published_method_is_never_asked_about_a_review_it_was_taught_is_negative():
    trial = next(hidden_positives(FAKE, seed=0))

    def tells_if_untrained(task):
        assert (task.training & task.positive == trial.task.positive).all()
        return Prediction(np.ones(len(FAKE)), ~task.training)

    assert predict("lr", tells_if_untrained, trial.task).flagged[trial.graded].all()


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 9)), max_size=40))
def test_best_f1_is_the_best_of_all_thresholds(reviews):
    fake, scores = map(np.array, zip((True, 5), (False, 5), *reviews, strict=True))
    precision, recall, _ = precision_recall_curve(fake, scores)
    best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-12))
    assert grade(fake, scores, fake)["best_f1"] == pytest.approx(best)


def test_an_analyst_overrules_a_report_and_an_erased_user_takes_no_part():
    cleared = IDS.filter(FAKE)[0]
    user = REVIEWS.filter(pl.Series(~FAKE))["user_id"][0]
    corpus, fake = loaded(
        FAKE, Label(review_id=cleared, label="genuine", source="analyst"), Erase(user_id=user)
    )
    assert len(fake) == REVIEWS.filter(pl.col("user_id") != user).height
    (row,) = np.flatnonzero(corpus.reviews["key"] == review_keys(pl.Series([cleared])))
    assert not fake[row]


def test_too_many_reviews_are_refused(monkeypatch):
    monkeypatch.setattr(corpus_module, "MOST_REVIEWS", 599)
    with pytest.raises(UserError, match="at most 599 reviews"):
        loaded(FAKE)


def test_the_published_methods_read_words_and_word_pairs_only():
    events = SITE.events.with_columns(
        text=pl.when(pl.col("type") == "review").then(pl.lit("服务环境"))
    )
    corpus, _ = load_corpus(Schema(), events)
    assert corpus.network.text.shape[1] == len(["服务", "环境", "服务 环境"])
