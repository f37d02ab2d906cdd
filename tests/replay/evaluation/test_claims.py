import numpy as np
import polars as pl
import pytest
from scipy.stats import ttest_rel

from shillwatch.replay.evaluation.claims import check_claims
from shillwatch.replay.evaluation.results import Results

# Invented results of which all five claims are true. `small` is F1 with 10% for training.
AS_CLAIMED = {
    "lr": {"f1": 0.60, "precision": 0.6, "recall": 0.6, "accuracy": 0.7, "small": 0.55},
    "pu-lea": {"f1": 0.61, "precision": 0.5, "recall": 0.7, "accuracy": 0.7, "small": 0.54},
    "spy-em": {"f1": 0.55, "precision": 0.4, "recall": 0.9, "accuracy": 0.6, "small": 0.53},
    "spy-svm": {"f1": 0.58, "precision": 0.5, "recall": 0.8, "accuracy": 0.6, "small": 0.52},
    "hcc": {"f1": 0.65, "precision": 0.7, "recall": 0.6, "accuracy": 0.8, "small": 0.30},
    "mhcc": {"f1": 0.70, "precision": 0.7, "recall": 0.7, "accuracy": 0.8, "small": 0.40},
    "cpu": {"f1": 0.75, "precision": 0.7, "recall": 0.8, "accuracy": 0.8, "small": 0.545},
}
NO_GAIN_FROM_SIZE = {
    name: {"small": small}
    for name, small in zip(AS_CLAIMED, (0.72, 0.72, 0.72, 0.72, 0.65, 0.70, 0.75), strict=True)
}


def results_of(figures, noise=0.003):
    rng, rows = np.random.default_rng(0), []
    for method, grades in figures.items():
        for share, folds in ((0.1, 1), (0.5, 1), (0.9, 10)):
            f1 = grades["small" if share == 0.1 else "f1"]
            rows += [
                grades | {"method": method, "share": share, "f1": f1 + wobble * (folds > 1)}
                for wobble in rng.normal(0, noise, folds)
            ]
    return Results(pl.DataFrame(rows), pl.DataFrame())


def verdicts(figures, has_graph=True):
    return [outcome.verdict for outcome in check_claims(results_of(figures), has_graph)]


def test_results_like_the_papers_reproduce_every_claim():
    assert verdicts(AS_CLAIMED) == ["reproduced"] * 5


@pytest.mark.parametrize(
    ("claim", "changes"),
    [
        (1, {"hcc": {"f1": 0.59}}),
        (1, {"cpu": {"precision": 0.55}}),
        (1, {"lr": {"accuracy": 0.8}}),
        (2, {"pu-lea": {"recall": 0.5}}),
        (2, {"cpu": {"recall": 0.95}}),
        (2, {"spy-svm": {"precision": 0.3}}),
        (3, {"hcc": {"f1": 0.74}}),
        (4, {"cpu": {"f1": 0.65}}),
        (4, {"cpu": {"f1": 0.704}}),  # better, but not as surely as the paper says
        (5, {"mhcc": {"small": 0.535}}),
        (5, {"cpu": {"small": 0.35}}),
        (5, NO_GAIN_FROM_SIZE),
    ],
)
def test_one_contrary_figure_fails_its_claim_and_no_other(claim, changes):
    figures = {name: grades | changes.get(name, {}) for name, grades in AS_CLAIMED.items()}
    expected = ["not reproduced" if number == claim else "reproduced" for number in range(1, 6)]
    assert verdicts(figures) == expected


def test_a_claim_is_not_checked_without_its_methods_or_its_graph():
    two = {name: AS_CLAIMED[name] for name in ("hcc", "mhcc")}
    assert [verdict != "not checked" for verdict in verdicts(two)] == [0, 0, 1, 0, 0]
    assert [verdict != "not checked" for verdict in verdicts(AS_CLAIMED, False)] == [0, 1, 0, 0, 0]


def test_the_paired_test_agrees_with_scipy():
    results = results_of(AS_CLAIMED, noise=0.03)
    for first, second, _, p in results.paired_tests():
        expected = ttest_rel(results.by_fold(first, "f1"), results.by_fold(second, "f1"))
        assert p == pytest.approx(expected.pvalue)


def test_identical_methods_do_not_differ():
    assert results_of(AS_CLAIMED).paired_test("lr", "lr")[2:] == (0, 1)
