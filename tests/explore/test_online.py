import numpy as np
import pytest

from fewbits import InputError, explore
from tests.explore.helpers import BANDIT_AGENTS, POSTERIORS, Coins, play_bandit

every_agent = pytest.mark.parametrize("build", BANDIT_AGENTS.values(), ids=BANDIT_AGENTS)
every_posterior = pytest.mark.parametrize("prior", POSTERIORS.values(), ids=POSTERIORS)


@every_agent
@pytest.mark.parametrize("prior", [*POSTERIORS.values(), lambda: Coins(6)])
def test_online_use_repeats_the_simulator_step_for_step(build, prior):
    run = explore.simulate(build(prior()), np.linspace(0.1, 0.7, 6), 60, rng=5)
    agent = build(prior(), rng=5)
    for arm, reward in zip(run.arms[0], run.rewards[0], strict=True):
        assert agent.act() == arm
        agent.update(arm, reward)


@every_agent
@every_posterior
def test_masked_arms_are_never_chosen(build, prior):
    agent, rng = build(prior(), rng=0), np.random.default_rng(0)
    for _ in range(20):
        mask = rng.permutation(6) < rng.integers(1, 7)
        arm = agent.act(mask)
        assert mask[arm]
        agent.update(arm, 1)
    policy = agent.probabilities(mask, draws=3)
    assert policy.sum() == pytest.approx(1)
    assert not policy[~mask].any()


@every_agent
def test_arms_added_later_are_played(build):
    agent = build(explore.BetaBernoulli(2), rng=0)
    agent.update([0, 1] * 30, [0] * 60)
    agent.act()
    assert agent.add_arms(1) == range(2, 3)
    agent.posterior.add_arms(1, prior=(900, 1))
    assert agent.act() in (2, 3)
    assert agent.pulls.tolist() == [30, 30, 0, 0]


@every_posterior
def test_a_batch_in_any_order_equals_single_updates(prior):
    arms, rewards = np.array([0, 3, 3, 5]), np.array([1, 0, 1, 1])
    singly, batched = explore.Thompson(prior()), explore.Thompson(prior())
    for arm, reward in zip(arms, rewards, strict=True):
        singly.update(arm, reward)
    batched.update(arms[::-1], rewards[::-1])
    np.testing.assert_allclose(batched.posterior.mean(), singly.posterior.mean())


def test_kept_samples_follow_a_posterior_that_changed_elsewhere():
    agent = explore.Blasts(explore.BetaBernoulli(3), distortion=0, rng=0)
    agent.act()
    explore.Greedy(agent.posterior).update([0, 1, 2] * 200, [0, 0, 1] * 200)
    assert {agent.act() for _ in range(20)} == {2}


@pytest.mark.parametrize(
    ("arm", "reward"),
    [
        *[(0, bad) for bad in (0.5, 2, -1, np.nan, np.inf, "1", None, [1])],
        *[(bad, 1) for bad in (6, -1, 1.0, "0", None)],
        ([0, 1], [1, 7]),
        ([0, 9], [1, 1]),
        ([0, 1], [1]),
        ([0, 1], 1),
    ],
)
def test_a_refused_update_changes_nothing(arm, reward, tmp_path):
    agent = explore.Blasts(explore.BetaBernoulli(6), rng=0)
    play_bandit(agent, 5)
    agent.save(tmp_path / "before.json")
    with pytest.raises(InputError):
        agent.update(arm, reward)
    agent.save(tmp_path / "after.json")
    assert (tmp_path / "before.json").read_text() == (tmp_path / "after.json").read_text()


def test_a_batch_that_a_users_posterior_refuses_changes_nothing():
    agent = explore.Thompson(Coins(2))
    with pytest.raises(ValueError, match="not a coin"):
        agent.update([0, 1], [1, 0.5])
    assert (agent.posterior.counts == 1).all()
    assert agent.observed == 0


def test_a_subclass_of_a_posterior_is_used_through_its_own_methods():
    class Contrary(explore.BetaBernoulli):
        def sample(self, count=1, rng=None):
            return -super().sample(count, rng)

    assert explore.Thompson(Contrary(2, ([900, 1], [1, 900]))).act() == 1


@pytest.mark.parametrize(
    "build", [explore.Thompson, lambda p, rng: explore.Blasts(p, 300, rng=rng)]
)
def test_logged_probabilities_evaluate_another_policy(build):
    agent = build(explore.BetaBernoulli(3, ([4, 5, 6], 5)), rng=0)
    draws = 8 if agent.compresses else 200
    expected = agent.probabilities(draws=draws)
    log = [agent.decide(draws=draws) for _ in range(1000)]
    assert log[0].probability == expected[log[0].arm]
    weights = np.array([(entry.arm == 0) / entry.probability for entry in log])
    assert abs(weights.mean() - 1) < 3.3 * weights.std() / len(log) ** 0.5


@pytest.mark.parametrize("mask", [[0, 2], [1, 2, 3], [False] * 3, "yes", [[True] * 3]])
def test_bad_masks(mask):
    with pytest.raises(InputError, match="available"):
        explore.Thompson(explore.BetaBernoulli(3)).act(mask)
