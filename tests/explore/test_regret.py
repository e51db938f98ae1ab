"""The simulator against published figures, bounds, and plain NumPy agents."""

import numpy as np
import pytest

from benchmarks.baselines import explore as plain
from fewbits import InputError, explore
from tests.explore.helpers import assert_same_mean


def final(agent, runs, steps, seed=0):
    means = agent.posterior.sample(runs, rng=seed)
    return explore.simulate(agent, means, steps, rng=seed).regret[:, -1]


def test_thompson_has_its_known_regret_and_keeps_its_bound():
    regret = final(explore.Thompson(explore.BetaBernoulli(10)), 1500, 1000)
    error = np.hypot(regret.std() / len(regret) ** 0.5, 0.3)
    assert abs(regret.mean() - 28.2) < 3 * error
    assert regret.mean() < explore.thompson_bound(10, 1000)
    assert explore.thompson_bound(10, 1000) == pytest.approx((5000 * np.log(10)) ** 0.5)


def test_with_no_distortion_blasts_has_thompsons_regret():
    prior = explore.BetaBernoulli(10)
    blasts = final(explore.Blasts(prior, distortion=0), 300, 60)
    assert_same_mean(blasts, final(explore.Thompson(prior), 5000, 60, seed=1))


def test_blasts_with_reused_samples_has_the_regret_of_a_plain_one():
    rng, means = np.random.default_rng(0), np.linspace(0.05, 0.95, 12)

    def choose(wins, losses, rng):
        return plain.blasts(wins, losses, rng, beta=60.0, samples=32, iterations=30)

    theirs = [plain.bandit_regret(choose, means, 30, rng) for _ in range(100)]
    agent = explore.Blasts(explore.BetaBernoulli(12), 60.0, samples=32)
    ours = explore.simulate(agent, np.tile(means, (500, 1)), 30, rng=0).regret[:, -1]
    assert_same_mean(ours, theirs)


@pytest.mark.parametrize("distortion", [1e-4, 1e-2])
def test_blasts_keeps_its_bound(distortion):
    agent = explore.Blasts(explore.BetaBernoulli(5), distortion=distortion)
    run = explore.simulate(agent, agent.posterior.sample(20, rng=0), 300, rng=0)
    assert run.distortion.max() <= distortion * (1 + 1e-9)
    bound = explore.blasts_bound(5, 300, run.rate[:, 0].mean(), distortion)
    assert run.regret[:, -1].mean() < bound < 300
    assert explore.blasts_bound(2, 100, 1 / np.log(2), 0.01) == pytest.approx(40)


def test_default_blasts_halves_thompsons_regret_on_many_arms():
    prior = explore.BetaBernoulli(250)
    blasts, thompson = (final(kind(prior), 6, 2000) for kind in (explore.Blasts, explore.Thompson))
    assert blasts.mean() < thompson.mean() / 2


def test_agents_meet_the_same_rewards_and_are_left_unchanged():
    prior, means = explore.Gaussian(3, noise=2.0), np.array([[0.0, 0.1, 0.2]])
    runs = [explore.simulate(k(prior), means, 3000, rng=0) for k in (explore.Thompson, explore.Ucb)]
    first, second = (run.rewards[run.arms == 2] for run in runs)
    assert (first[:50] == second[:50]).all()
    assert second.std() == pytest.approx(2, rel=0.1)
    np.testing.assert_allclose(runs[0].regret[0], np.cumsum(0.2 - means[0, runs[0].arms[0]]))
    assert not prior.mean().any()
    assert list(runs[0].to_frame()) == ["step", "regret", "low", "high"]


def test_a_run_does_not_depend_on_how_many_follow():
    agent, means = explore.Thompson(explore.BetaBernoulli(3)), np.full((5, 3), 0.5)
    few, many = (explore.simulate(agent, means[:runs], 30, rng=0).arms for runs in (2, 5))
    assert (few == many[:2]).all()
    assert (many[0] != many[1]).any()


@pytest.mark.parametrize(
    ("means", "options", "message"),
    [
        ([[0.5, 0.5]], {}, r"give \(runs, 3\)"),
        ([[0.5, 1.5, 0]], {}, r"means\[0, 1\]"),
        ([[0.5, np.nan, 0]], {}, r"means\[0, 1\]"),
        ([[0.5] * 3], {"noise": 1.0}, "noise"),
        ([[0.5] * 3], {"steps": 10**10}, "limit"),
    ],
)
def test_bad_input(means, options, message):
    with pytest.raises(InputError, match=message):
        explore.simulate(
            explore.Thompson(explore.BetaBernoulli(3)), means, **{"steps": 5} | options
        )
