import numpy as np
import pandas as pd
import pytest
from scipy import stats

from fewbits import InputError
from fewbits.explore import BetaBernoulli, Gaussian, LinearGaussian


def test_gaussian_update_is_the_textbook_one():
    posterior, rewards = Gaussian(2, (1.0, 2.0), noise=0.5), [0.3, -1.0, 4.0]
    for reward in rewards:
        posterior.update(1, reward)
    precision = 1 / 4 + 3 / 0.25
    expected = [(1 / 4 + sum(rewards) / 0.25) / precision, precision**-0.5]
    np.testing.assert_allclose(posterior.table, [[1, 2], expected])


def test_linear_update_is_bayesian_regression():
    rng = np.random.default_rng(0)
    features, root = rng.normal(size=(7, 3)), rng.normal(size=(3, 3))
    mean, covariance = np.array([1.0, 0.0, -1.0]), root @ root.T
    posterior = LinearGaussian(features, (mean, covariance), noise=2.0)
    arms, rewards = rng.integers(7, size=30), rng.normal(size=30)
    for arm, reward in zip(arms, rewards, strict=True):
        posterior.update(arm, reward)
    after = np.linalg.inv(np.linalg.inv(covariance) + features[arms].T @ features[arms] / 4)
    weights = after @ (np.linalg.solve(covariance, mean) + features[arms].T @ rewards / 4)
    np.testing.assert_allclose(posterior.mean(), features @ weights)
    samples = posterior.sample(50_000, rng=0)
    np.testing.assert_allclose(np.cov(samples.T), features @ after @ features.T, atol=0.02)
    np.testing.assert_allclose(samples.mean(axis=0), features @ weights, atol=0.02)


def test_fits_recover_the_prior_behind_past_arms():
    rng = np.random.default_rng(0)
    trials = rng.integers(5, 80, size=5000)
    fitted = BetaBernoulli.fit(rng.binomial(trials, rng.beta(2, 30, 5000)), trials, arms=3)
    np.testing.assert_allclose(fitted.table, [[2, 30]] * 3, rtol=0.1)
    means = rng.normal(3, 0.5, 5000) + rng.normal(size=5000) * 4 / np.sqrt(trials)
    np.testing.assert_allclose(Gaussian.fit(means, trials, noise=4).prior, [3, 0.5], rtol=0.06)
    past, new = rng.normal(size=(5000, 2)), rng.normal(size=(4, 2))
    means = past @ [2, -1] + rng.normal(size=5000) / np.sqrt(trials)
    linear = LinearGaussian.fit(past, means, trials, features=new, noise=1)
    np.testing.assert_allclose(linear.mean(), new @ [2, -1], atol=0.02)


def test_identical_past_arms_still_leave_room_to_learn():
    assert BetaBernoulli.fit([5] * 4, 10).prior.sum() == pytest.approx(40, rel=1e-3)
    assert Gaussian.fit([1.0] * 4, 25, noise=1).prior[1] == pytest.approx(0.1, rel=1e-3)


def test_the_fit_to_real_captions_is_a_maximum(shared_data):
    table = pd.read_csv(shared_data / "captions" / "contest_559.csv")
    trials = table.funny + table.somewhat_funny + table.unfunny
    prior = BetaBernoulli.fit(table.funny, trials).prior
    scales = np.array([[1, 1], [1.01, 1], [1, 1.01], [1.02, 1.02], [0.98, 0.98]])
    fits = [stats.betabinom.logpmf(table.funny, trials, *pair).sum() for pair in prior * scales]
    assert np.argmax(fits) == 0


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: BetaBernoulli(0), "arms"),
        (lambda: BetaBernoulli(10**9), "arms"),
        (lambda: BetaBernoulli(3, (0, 1)), r"prior\[0\]"),
        (lambda: BetaBernoulli(3, 1.0), "pair"),
        (lambda: Gaussian(3, (0, [1, 2])), r"prior\[1\] has shape"),
        (lambda: Gaussian(3, noise=0), "noise"),
        (lambda: LinearGaussian(np.eye(2), (0, [[1, 2], [2, 1]])), "semi-definite"),
        (lambda: LinearGaussian(np.eye(2)).add_arms([1, 2, 3]), "2 columns"),
        (lambda: BetaBernoulli.fit([3, 11], 10), r"successes\[1\]"),
        (lambda: BetaBernoulli.fit([0, 0], 10), "both"),
        (lambda: BetaBernoulli.fit([1], 10), "at least 2"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(InputError, match=message):
        build()
