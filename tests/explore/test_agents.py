"""Each rule against its definition."""

import itertools

import numpy as np
import pytest
from scipy import integrate, stats

import fewbits as fb
from fewbits import explore
from fewbits.explore.directed import least_ratio, variance_gains
from fewbits.explore.target import TOLERANCE
from tests.explore.helpers import Coins, assert_frequencies

WINS, LOSSES = np.array([3.0, 6, 2, 9]), np.array([3.0, 4, 5, 9])


def posterior():
    return explore.BetaBernoulli(4, (WINS, LOSSES))


def chance_of_being_best():
    grid = np.linspace(0, 1, 2001)[:, None]
    below, density = stats.beta.cdf(grid, WINS, LOSSES), stats.beta.pdf(grid, WINS, LOSSES)
    return np.array(
        [
            integrate.simpson(density[:, arm] * np.delete(below, arm, 1).prod(1), x=grid[:, 0])
            for arm in range(4)
        ]
    )


@pytest.mark.parametrize(
    "build",
    [
        explore.Thompson,
        lambda p, rng: explore.Blasts(p, distortion=0, rng=rng),
        lambda p, rng: explore.Blasts(p, beta=np.inf, reuse=False, rng=rng),
        lambda p, rng: explore.SatisficingThompson(p, 0.0, rng=rng),
    ],
)
def test_with_no_distortion_agents_play_the_chance_of_being_best(build):
    agent = build(posterior(), rng=0)
    arms = np.array([agent.act() for _ in range(10_000)])
    chances = chance_of_being_best()
    assert_frequencies(arms, chances)
    # Pairs show that reusing samples does not tie one decision to the next.
    assert_frequencies(4 * arms[::2] + arms[1::2], np.outer(chances, chances).ravel())


def test_probabilities_are_those_of_being_best():
    found = explore.Thompson(posterior(), rng=0).probabilities(draws=200_000)
    np.testing.assert_allclose(found, chance_of_being_best(), atol=0.004)


def test_uniform_satisficing_spreads_over_the_good_enough_arms():
    samples = np.random.default_rng(0).beta(WINS, LOSSES, size=(200_000, 4))
    good = samples >= samples.max(axis=1, keepdims=True) - 0.2
    agent = explore.SatisficingThompson(posterior(), 0.2, choice="uniform", rng=0)
    expected = (good / good.sum(axis=1, keepdims=True)).mean(axis=0)
    np.testing.assert_allclose(agent.probabilities(draws=200_000), expected, atol=0.004)


def test_earliest_satisficing_keeps_the_first_arm_that_is_good_enough():
    agent = explore.SatisficingThompson(explore.Gaussian(4, ([1, 0.95, 0.96, 0], 1e-6)), 0.1)
    assert agent.act() == 0
    agent.update([3, 2, 1, 0], [0, 1, 1, 1])
    assert agent.act() == 2
    assert agent.act([True, True, False, True]) == 1


def test_greedy_and_ucb():
    greedy = explore.Greedy(explore.BetaBernoulli(3, ([2, 1, 4], [1, 1, 2])))
    assert greedy.probabilities().tolist() == [0.5, 0, 0.5]
    ucb = explore.Ucb(explore.BetaBernoulli(2))
    ucb.update([0] * 50, [1] * 50)
    assert ucb.act() == 1
    # 1 + sqrt(2 ln t / 50) overtakes sqrt(2 ln t / n) between n = 4 and 5.
    ucb.update([1] * 4, [0] * 4)
    assert ucb.act() == 1
    ucb.update(1, 0)
    assert ucb.act() == 0


def test_subsampling_keeps_one_subset_for_each_run():
    agent = explore.SubsampledThompson(explore.BetaBernoulli(100))
    played = explore.simulate(agent, np.full((2, 100), 0.5), 400, rng=0).arms
    assert [len(set(run)) for run in played] == [20, 20]
    assert set(played[0]) != set(played[1])


@pytest.mark.parametrize("budget", [{"beta": 80.0}, {"distortion": 0.004}, {"rate": 0.6}])
def test_the_blasts_target_solves_rate_distortion(budget):
    agent = explore.Blasts(posterior(), **budget, rng=0)
    for _ in range(5):
        agent.update(agent.act(), 1)
    agent.act()
    regrets = (agent.ensemble.max(axis=0) - agent.ensemble).T ** 2
    exact, target = fb.rate_distortion(np.ones(64), regrets, **budget), agent.target
    assert (target.rate, target.distortion) == pytest.approx((exact.rate, exact.distortion), 0.02)
    information = fb.information.mutual_information(target.channel)
    assert target.rate == pytest.approx(information, abs=TOLERANCE / np.log(2))
    assert target.distortion == pytest.approx((target.channel * regrets).sum() / 64)


def test_with_no_bits_blasts_plays_the_least_squared_regret():
    agent = explore.Blasts(posterior(), rate=0, samples=2000, rng=0)
    assert (agent.act(), agent.target.rate) == (1, 0)


def test_the_default_beta_follows_the_horizon_and_the_scale_of_rewards():
    def beta(belief, **options):
        agent = explore.Blasts(belief, **options, rng=0)
        agent.act()
        return agent.target.beta

    assert beta(explore.BetaBernoulli(50), horizon=2000) == pytest.approx(500, rel=0.02)
    assert beta(explore.Gaussian(50), horizon=1600) == pytest.approx(50, rel=0.05)
    wide = explore.Gaussian(50, (1e6, 1e3), noise=1e3)
    assert beta(wide) == pytest.approx(beta(explore.Gaussian(50)) / 1e6)
    assert beta(Coins(50), horizon=2000) == pytest.approx(1500, rel=0.06)


def test_gains_are_the_variance_of_the_conditional_mean():
    rng = np.random.default_rng(0)
    samples, best = rng.normal(size=(40, 5)), rng.integers(4, size=40)
    conditional = np.array([samples[best == arm].mean(axis=0) for arm in best])
    gains = variance_gains(samples - samples.mean(axis=0), np.eye(5)[best])
    np.testing.assert_allclose(gains, conditional.var(axis=0))


def test_no_mixture_has_a_lower_information_ratio():
    rng, shares = np.random.default_rng(0), np.linspace(0, 1, 501)[:, None]
    for _ in range(50):
        regrets, gains = rng.random(6), rng.random(6) ** 4
        policy = least_ratio(regrets, gains, regrets.argsort())
        pairs = [shares * a + (1 - shares) * b for a, b in itertools.combinations(np.eye(6), 2)]
        rivals = np.vstack([*pairs, rng.dirichlet(np.ones(6) / 3, 500)])
        least = ((rivals @ regrets) ** 2 / (rivals @ gains)).min()
        assert (policy @ regrets) ** 2 / (policy @ gains) <= least * (1 + 1e-9)


def test_with_no_distortion_blaids_is_ids():
    agents = explore.Ids(posterior(), samples=64, rng=1), explore.Blaids(posterior(), np.inf, rng=1)
    np.testing.assert_allclose(*(agent.probabilities() for agent in agents), atol=1e-9)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: explore.Thompson(explore.BetaBernoulli), "posterior must be"),
        (lambda: explore.Thompson(posterior(), rng=-1), "rng"),
        (lambda: explore.Blasts(posterior(), beta=1, rate=1), "beta and rate"),
        (lambda: explore.Blasts(posterior(), beta=-1), "beta"),
        (lambda: explore.Blasts(posterior(), distortion=np.nan), "distortion"),
        (lambda: explore.Blasts(posterior(), samples=10**7), "samples"),
        (lambda: explore.SatisficingThompson(posterior(), choice="first"), "choice"),
    ],
)
def test_bad_input(build, message):
    with pytest.raises(fb.InputError, match=message):
        build()
