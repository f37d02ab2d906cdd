import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from shillwatch.models.learning.regression import (
    MiniBatch,
    Prior,
    as_frame,
    learn_reports,
    regression_with,
    sigmoid,
)

NAMES = ["weak", "rare", "intercept"]
FLAT = Prior(np.zeros(3), np.eye(3))


def mini_batch(features, reported, exposure):
    ones = np.ones(len(reported))
    return MiniBatch(NAMES, features.T, reported, exposure * ones, ones)


def weights_of(regression):
    return np.array([regression.weights[name] for name in NAMES])


def fitted(features, reported, exposure, start):
    regression = regression_with(dict(zip(NAMES, start.tolist(), strict=True)))
    learn_reports(regression, mini_batch(features, reported, exposure), FLAT, steps=25)
    return weights_of(regression)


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


def test_mini_batches_one_after_another_give_the_weights_of_one_fit(site):
    features, fake, _ = site
    regression, prior = regression_with(dict.fromkeys(NAMES, 0.0)), FLAT
    for part in np.split(np.arange(len(fake)), 10):
        newton = learn_reports(regression, mini_batch(features[part], fake[part], 1), prior)
        prior = Prior(weights_of(regression), newton.precision)
    assert prior.mean == pytest.approx(fitted(features, fake, 1, np.zeros(3)), rel=0.1)
    chances = regression.predict_proba_many(as_frame(features.T, NAMES))["True"]
    assert chances.mean() == pytest.approx(fake.mean(), abs=0.01)
