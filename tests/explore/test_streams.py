import numpy as np
import pytest
from scipy import stats

from fewbits import explore
from fewbits.explore import streams
from fewbits.explore.models import draw_models
from tests.explore.helpers import SURPRISE


def test_a_stream_is_numpys_sfc64():
    reference = np.random.SFC64(3)
    stream = reference.state["state"]["state"].copy()
    assert streams.split(stream, 5).ravel().tolist() == reference.random_raw(20).tolist()


def test_normal_draws_are_right_in_the_centre_and_the_tails():
    draws = explore.Gaussian(1000).sample(3000, rng=0).ravel()
    edges = np.r_[-np.inf, np.linspace(-4.2, 4.2, 85), np.inf]
    expected = np.diff(stats.norm.cdf(edges)) * len(draws)
    assert stats.chisquare(np.histogram(draws, edges)[0], expected).pvalue > SURPRISE


@pytest.mark.parametrize("prior", [(1, 1), (1, 2), (0.3, 0.6), (0.05, 4), (7, 1), (2e4, 3e6)])
def test_beta_draws(prior):
    draws = explore.BetaBernoulli(1, prior).sample(40_000, rng=1)[:, 0]
    assert stats.kstest(draws, stats.beta(*prior).cdf).pvalue > SURPRISE


def test_tiny_parameters_give_the_corners_in_proportion():
    draws = explore.BetaBernoulli(1, (1e-9, 3e-9)).sample(20_000, rng=0)
    assert draws.mean() == pytest.approx(0.25, abs=0.01)


@pytest.mark.parametrize("scale", [1e-8, 1.0])
def test_dirichlet_draws(scale):
    counts = scale * np.array([0.2, 0.0, 3.0, 0.8])
    posterior = explore.DirichletNormalGamma(3, 1, np.tile(counts[:3], (3, 1, 1)), ends=counts[3])
    moves = np.empty((7000, 3, 1, 4))
    draw_models(posterior.belief, streams.spawn(0), moves, np.empty((7000, 3, 1)))
    draws = moves.reshape(-1, 4)
    assert not draws[:, 1].any()
    np.testing.assert_allclose(draws.sum(axis=1), 1)
    reference = stats.dirichlet(counts[[0, 2, 3]])
    np.testing.assert_allclose(draws[:, [0, 2, 3]].mean(axis=0), reference.mean(), atol=0.01)
    np.testing.assert_allclose(draws[:, [0, 2, 3]].var(axis=0), reference.var(), rtol=0.12)
