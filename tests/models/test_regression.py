import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from shillwatch.models.learning.regression import Regression
from shillwatch.models.learning.scorer import sigmoid


def fitted(features, reported, exposure, start):
    ones, width = np.ones(len(reported)), features.shape[1]
    settings = {"start": start, "prior": np.zeros(width), "ridge": np.ones(width), "steps": 25}
    return Regression(features, reported, exposure * ones, ones, **settings).weights


@pytest.fixture
def site():
    """A common weak feature, a rare and nearly sure one, and the intercept."""
    random = np.random.default_rng(0)
    features = np.c_[
        random.normal(size=20_000), 3.0 * (random.random(20_000) < 0.01), np.ones(20_000)
    ]
    return features, random.random(20_000) < sigmoid(features @ [1, 2, -2]), random


@pytest.mark.parametrize("start", [[0, 0, 0], [0, 6, -2], [-3, -4, 3]])
def test_with_every_fake_reported_it_is_plain_logistic_regression(site, start):
    features, fake, _ = site
    plain = LogisticRegression(fit_intercept=False, tol=1e-8).fit(features, fake).coef_[0]
    assert fitted(features, fake, 1, np.array(start, float)) == pytest.approx(plain, abs=0.15)


def test_it_learns_the_chance_of_being_fake_from_a_share_of_reports(site):
    features, fake, random = site
    weights = fitted(features, fake & (random.random(len(fake)) < 0.3), 0.3, np.zeros(3))
    assert weights[[0, 2]] == pytest.approx([1, -2], abs=0.15)
