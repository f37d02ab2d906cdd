import numpy as np
import pytest

from shillwatch.models.published import LOCAL, PUBLISHED, RELATIONAL, Task
from shillwatch.models.published.mhcc import relabelled
from shillwatch.models.published.spies import reliable_negatives
from shillwatch.replay.metrics import flag_quality

SIZE = 600
FAKE = np.arange(SIZE) < 200
TRAINING = np.arange(SIZE) % 5 > 0


@pytest.fixture(scope="module")
def wordy(network_of):
    """Fakes favour some words, and nothing else tells."""
    rng = np.random.default_rng(0)
    words = rng.integers(0, 60, (SIZE, 12)) + 30 * FAKE[:, None]
    return network_of([" ".join(f"w{word}" for word in text) for text in words])


def f1(method, network, training=TRAINING):
    flagged = PUBLISHED[method](network, Task(training, FAKE & training, 0)).flagged
    return flag_quality(FAKE[~training], flagged[~training]).f1


@pytest.mark.parametrize("method", PUBLISHED)
def test_every_method_learns_from_text(wordy, method):
    assert f1(method, wordy) > 0.9


@pytest.mark.parametrize("kind", ["user", "ip"])
def test_only_relational_methods_learn_from_the_labels_of_neighbours(network_of, kind):
    network = network_of([""] * SIZE, **{kind: 1 + np.arange(SIZE) // 10})
    assert all(f1(method, network) == 1 for method in RELATIONAL)
    assert all(f1(method, network) < 0.6 for method in LOCAL)


@pytest.mark.parametrize("method", ["mhcc", "cpu"])
def test_accounts_of_one_review_do_not_echo_their_label(network_of, method):
    noise = np.random.default_rng(0).random(SIZE) < 0.1
    network = network_of([""] * SIZE, user=1 + np.arange(SIZE), rating=30 + 20 * (FAKE ^ noise))
    assert f1(method, network) == f1("lr", network) > 0.8


@pytest.mark.parametrize(
    ("method", "plain"), [("pu-lea", "lr"), ("spy-em", "lr"), ("spy-svm", "lr"), ("cpu", "mhcc")]
)
def test_learning_from_unlabelled_reviews_finds_more_when_fakes_hide_there(wordy, method, plain):
    task = Task(TRAINING, FAKE & TRAINING & (np.arange(SIZE) % 3 > 0), 0)
    found = {
        name: PUBLISHED[name](wordy, task).flagged[FAKE & ~TRAINING] for name in (method, plain)
    }
    assert found[method].sum() > found[plain].sum()


def test_spies_keep_hidden_fakes_out_of_the_reliable_negatives(wordy):
    task = Task(TRAINING, FAKE & TRAINING & (np.arange(SIZE) % 3 > 0), 0)
    negatives = reliable_negatives(wordy, task)
    assert not negatives[~task.unlabelled].any()
    assert negatives[task.unlabelled & FAKE].mean() < 0.2
    assert negatives[task.unlabelled & ~FAKE].mean() > 0.9


def test_relabelling_adds_positives_and_takes_none_back():
    positive, reliable = np.array([True, True, False, False, False]), np.array([-1, 0, -1, 0, 1])
    assert relabelled(positive, reliable).tolist() == [True, True, False, False, True]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("method", PUBLISHED)
@pytest.mark.parametrize("positives", [0, 1, SIZE])
def test_a_training_set_of_nearly_one_class_still_gives_scores(wordy, method, positives):
    task = Task(TRAINING, TRAINING & (np.arange(SIZE) <= positives), 0)
    scores, flagged = PUBLISHED[method](wordy, task)
    assert np.isfinite(scores).all()
    assert positives == 1 or (flagged == bool(positives)).all()
