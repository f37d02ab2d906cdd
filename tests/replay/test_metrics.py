import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from shillwatch.replay.metrics import FlagQuality, Ranking, calibration, flag_quality

SCORES = st.sampled_from([0.0, 0.25, 0.5, 1.0]) | st.floats(0, 1)  # with many ties
GRADED = (
    st.lists(st.tuples(st.booleans(), SCORES), min_size=2, max_size=60)
    .filter(lambda rows: len({fake for fake, _ in rows}) == 2)
    .map(lambda rows: tuple(map(np.array, zip(*rows, strict=True))))
)


@given(GRADED)
def test_ranking_agrees_with_scikit_learn(graded):
    ranking = Ranking(*graded)
    assert ranking.auc() == pytest.approx(metrics.roc_auc_score(*graded))
    assert ranking.average_precision() == pytest.approx(metrics.average_precision_score(*graded))
    precision, recall, _ = metrics.precision_recall_curve(*graded)
    curve = ranking.precision_recall(points=7)
    assert curve[-1][0] == 1
    for point in curve:
        assert np.isclose(np.column_stack([recall, precision]), point).all(axis=1).any()


@given(GRADED)
def test_flag_quality_agrees_with_scikit_learn(graded):
    fake, flagged = graded[0], graded[1] >= 0.5
    quality = flag_quality(fake, flagged)
    expected = metrics.precision_recall_fscore_support(
        fake, flagged, average="binary", zero_division=0
    )
    assert (quality.precision or 0, quality.recall, quality.f1) == pytest.approx(expected[:3])
    assert quality.accuracy == pytest.approx(metrics.accuracy_score(fake, flagged))


@pytest.mark.parametrize("fake", [[], [True, True], [False, False]])
def test_one_class_cannot_be_ranked(fake):
    ranking = Ranking(np.array(fake), np.linspace(0, 1, len(fake)))
    assert (ranking.auc(), ranking.average_precision()) == (None, None)
    assert ranking.precision_recall() == []


def test_no_flags_and_no_fakes_leave_the_figures_undefined():
    nothing = np.zeros(3, bool)
    assert flag_quality(nothing, nothing) == FlagQuality(None, None, None, 1.0)


def test_a_tie_across_the_cut_shares_its_fakes():
    fake = np.array([True, True, False, False, False, True])
    ranking = Ranking(fake, np.array([0.9, 0.5, 0.5, 0.5, 0.5, 0.1]))
    assert ranking.top([1, 3, 5, 6]) == [(0.9, 1), (0.5, 1.5), (0.5, 2), (0.1, 3)]


def test_calibration_skips_empty_bins_and_keeps_a_score_of_one():
    bins = calibration(np.array([False, True, True]), np.array([0.0, 0.0625, 1.0]))
    found = [(bin_.reviews, bin_.mean_score, bin_.fake_share) for bin_ in bins]
    assert found == [(2, 0.03125, 0.5), (1, 1.0, 1.0)]
