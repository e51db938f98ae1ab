import itertools

import numpy as np
import pytest
from scipy import stats

from benchmarks.baselines import explore as plain
from fewbits import MDP, InputError, explore
from fewbits.explore import DirichletNormalGamma, Psrl, Vsrl, simulate_episodes
from fewbits.explore.distortions import q_distortion, value_distortion
from fewbits.mdp import solve_finite
from tests.explore.helpers import SURPRISE, assert_same_mean, play_mdp


def test_the_tasks_have_their_known_optimal_returns():
    assert solve_finite(explore.river_swim(), 20).expected_return == pytest.approx(3.397264)
    assert solve_finite(explore.deep_sea(7), 7).expected_return == pytest.approx(0.99)
    product = solve_finite(explore.chain_product(3, 3), 10).q.argmax(axis=2).reshape(10, 3, 9)
    river = solve_finite(explore.river_swim(3), 10).q.argmax(axis=2)
    assert (product == river[:, :, None]).all()


def test_mean_rewards_follow_the_normal_gamma_posterior():
    rewards = np.array([0.2, 1.4, -0.5])
    posterior = DirichletNormalGamma(1, 2000, reward_prior=(1, 2, 0.5, 3))
    before = posterior.sample([1], rng=0).rewards[0]
    assert stats.kstest(before, stats.t(1, 1, 3**0.5).cdf).pvalue > SURPRISE
    for action, reward in itertools.product(range(2000), rewards):
        posterior.update(0, action, reward, 0)
    rate = 3 + 3 * rewards.var() / 2 + 2 * 3 * (rewards.mean() - 1) ** 2 / (2 * 5)
    np.testing.assert_allclose(posterior.rewards[0, 0], [(2 + rewards.sum()) / 5, 5, 2, rate])
    expected = stats.t(4, (2 + rewards.sum()) / 5, (rate / 10) ** 0.5)
    assert stats.kstest(posterior.sample([1], rng=1).rewards[0], expected.cdf).pvalue > SURPRISE


def test_distortions_equal_their_definitions():
    rng = np.random.default_rng(0)
    q, rewards, values = rng.normal(size=(4, 5, 3, 2)), rng.random((4, 3, 2)), rng.random((6, 3))
    moves = rng.dirichlet(np.ones(4), size=(4, 3, 2))
    np.testing.assert_allclose(q_distortion(q), ((q[:, None] - q) ** 2).max(axis=(2, 3, 4)))
    worst = np.zeros((4, 4))
    for policy, value in itertools.product(itertools.product(range(2), repeat=3), values):
        backups = (rewards + moves[..., :3] @ value)[:, range(3), policy]
        worst = np.maximum(worst, np.abs(backups[:, None] - backups).max(axis=2) ** 2)
    np.testing.assert_allclose(value_distortion(moves, rewards, values.reshape(2, 3, 3)), worst)


def test_psrl_on_river_swim_is_near_osbands_figure_and_a_plain_psrl():
    task = explore.river_swim()
    regret = simulate_episodes(Psrl(DirichletNormalGamma(6, 2), 20), [task] * 60, 500, rng=0).regret
    assert regret[:, -1].mean() == pytest.approx(68.8, rel=0.25)
    rng = np.random.default_rng(0)
    assert_same_mean(regret[:, 39], [plain.episodic_regret(task, 20, 40, rng) for _ in range(30)])


@pytest.mark.parametrize("measure", ["q", "value"])
def test_with_no_distortion_vsrl_plans_as_psrl_does(measure):
    psrl = Psrl(DirichletNormalGamma(4, 2), 3, rng=0)
    play_mdp(psrl, 12)
    vsrl = Vsrl(psrl.posterior, 3, distortion=0, measure=measure, samples=8, rng=1)
    plans = [[agent.begin()[0] @ [1, 2, 4, 8] for _ in range(2000)] for agent in (psrl, vsrl)]
    counts = np.array([np.bincount(plan, minlength=16) for plan in plans])
    assert stats.chi2_contingency(counts[:, counts.sum(axis=0) > 10]).pvalue > SURPRISE
    assert (vsrl.target.rate, vsrl.target.distortion) == pytest.approx((3, 0))


@pytest.mark.parametrize("budget", [{"distortion": 0.01}, {"rate": 2.0}])
def test_vsrl_keeps_its_budget_and_its_bound(budget):
    prior = DirichletNormalGamma(3, 2, reward_prior=(0.5, 0.5, 100, 1))
    tasks = [prior.sample([1, 0, 0], rng=seed) for seed in range(10)]
    run = simulate_episodes(Vsrl(prior, 3, **budget, samples=16), tasks, 100, noise=0.1, rng=0)
    ((name, level),) = budget.items()
    assert getattr(run, name).max() <= level * (1 + 1e-6)
    point = run.rate[:, 0].mean(), run.distortion[:, 0].mean()
    assert run.regret[:, -1].mean() < explore.vsrl_bound(100, 3, *point, information_ratio=1)
    assert explore.vsrl_bound(100, 3, 1 / np.log(2), 0.01, 4) == pytest.approx(100)


def test_regret_is_the_return_that_was_lost():
    task = explore.deep_sea(3)
    run = simulate_episodes(Psrl(DirichletNormalGamma.for_task(task), 3), task, 300, rng=0)
    np.testing.assert_allclose(run.regret, np.cumsum(0.99 - run.rewards, axis=1), atol=1e-9)
    assert run.rewards[0, -50:].mean() > 0.8


@pytest.mark.parametrize("options", [{}, {"beta": 1.0}, {"rate": 1.0, "measure": "value"}])
def test_unavailable_actions_are_never_taken(options):
    allowed = np.array([[True, False], [True, True]])
    task = MDP(np.full((2, 2, 2), 0.5), [[0, 100], [0, 1]], [1, 0], 0.9, available=allowed)
    agent = (Vsrl if options else Psrl)(DirichletNormalGamma.for_task(task), 4, **options, rng=0)
    assert simulate_episodes(agent, task, 30, rng=0).rewards.max() <= 3
    assert {agent.act(0) for _ in range(20)} == {0}
    assert {agent.act(1, [False, True]) for _ in range(20)} == {1}


@pytest.mark.parametrize(
    "step",
    [(0, 0, np.nan, 1), (0, 2, 0, 1), (0, 0, 0, None), ([0, 0], [0, 0], [1, 1], [1, 2])],
)
def test_a_refused_update_changes_nothing(step):
    agent = Psrl(DirichletNormalGamma(2, 2), 3)
    with pytest.raises(InputError):
        agent.update(*step)
    assert (agent.posterior.rewards == 1).all()
    assert agent.posterior.counts.sum() == 4


@pytest.mark.parametrize(
    ("task", "message"), [(explore.river_swim(3), "states"), (explore.deep_sea(3), "can end")]
)
def test_a_task_that_the_prior_rules_out_is_refused(task, message):
    with pytest.raises(InputError, match=message):
        simulate_episodes(Psrl(DirichletNormalGamma(6, 2), 3), task, 5)
