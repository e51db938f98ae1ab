import numpy as np
import pytest

from fewbits import MDP, InputError, compress_policy, envs, rate_distortion, solve
from fewbits.policies import policy_frontier
from tests.mdp.tasks import dense_evaluation, random_task, slippery_grid
from tests.policies.reference import accounts, policy_grid


def bandit(rewards):
    states, actions = np.shape(rewards)
    return MDP(np.full((states, actions, states), 1 / states), rewards, [1 / states] * states, 0)


@pytest.mark.parametrize("states", ["visited", "fixed", "to_go"])
def test_a_rate_and_its_return_lead_to_each_other(states):
    m = random_task(0)
    by_rate = compress_policy(m, states=states, rate=0.4)
    by_return = compress_policy(m, states=states, expected_return=by_rate.expected_return)
    assert by_rate.rate == pytest.approx(0.4, abs=1e-9)
    assert by_return.rate == pytest.approx(0.4, abs=1e-6)
    by_beta = compress_policy(m, by_rate.beta, states)
    np.testing.assert_allclose(by_beta.policy, by_rate.policy, atol=1e-6)


@pytest.mark.parametrize("states", ["visited", "fixed"])
def test_a_straight_piece_is_reached_by_blending(states):
    rewards = np.array([[0, -9, -1], [-9, 0, -1]])  # The third action declines to guess.
    found = compress_policy(bandit(rewards), states=states, rate=0.3)
    assert found.mixed
    assert found.rate == pytest.approx(0.3, abs=1e-9)
    expected = -rate_distortion([1, 1], -rewards, rate=0.3).distortion
    assert found.expected_return == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_no_policy_on_a_grid_earns_more_within_the_rate(seed):
    m = random_task(seed, 2, 2, ending=0)
    earned, nats, lengths = accounts(m, policy_grid(m, 60))
    for rate in (0.0, 0.1):
        allowed = nats / lengths / np.log(2) <= rate + 1e-12
        assert compress_policy(m, rate=rate).expected_return >= earned[allowed].max() - 1e-8


def test_the_relevant_information_of_the_optimal_return():
    m = bandit(np.eye(4))
    assert compress_policy(m, expected_return=solve(m).expected_return).rate == pytest.approx(2)
    assert compress_policy(m, expected_return=-5).rate == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("states", ["visited", "fixed", "to_go"])
def test_a_frontier_runs_from_blind_to_optimal_without_gaps(states):
    m = envs.from_gymnasium("FrozenLake-v1")
    found = policy_frontier(m, states=states, points=10)
    table = found.to_frame()
    assert len(table) == 10
    assert table["rate"][0] == pytest.approx(0, abs=1e-12)
    assert table["expected_return"][9] == pytest.approx(0.542, abs=1e-3)
    for column in table[["rate", "expected_return"]].to_numpy().T:
        assert np.diff(column).max() < 0.35 * np.ptp(column)
    earned = [m.start @ dense_evaluation(m, point.policy)[0] for point in found]
    np.testing.assert_allclose(table["expected_return"], earned, atol=1e-12)


def test_no_level_is_beaten_at_its_own_beta_by_another():
    betas = np.array([3.0, 0.03, 30.0, 0.3, 3.0])
    table = policy_frontier(envs.from_gymnasium("CliffWalking-v1"), betas).to_frame()
    assert table["beta"].tolist() == betas.tolist()
    nats = (table["length"] * table["rate"]).to_numpy() * np.log(2)
    scores = table["expected_return"].to_numpy() - nats / betas[:, None]
    assert (scores.diagonal() >= scores.max(axis=1) - 1e-7).all()


@pytest.mark.parametrize("states", ["visited", "fixed"])
def test_a_task_where_bits_buy_nothing_has_one_point(states):
    assert len(policy_frontier(bandit([[1, 0], [2, 0]]), states=states)) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exactly one of beta, rate, expected_return"),
        ({"beta": 1, "rate": 1}, "got beta and rate"),
        ({"beta": -1}, "beta must be"),
        ({"rate": np.nan}, "rate must be"),
        ({"expected_return": 0}, "no policy earns more than"),
        ({"beta": 1, "states": "all"}, "states must be one of"),
        ({"beta": 1, "prior": [1, 0, 0, 0]}, "prior has no use"),
        ({"beta": 1, "states": "to_go", "prior": [0.5, 0.5]}, "prior has shape"),
        ({"beta": 1, "states": "fixed", "weights": [1, 1]}, "weights has 2 entries"),
        ({"rate": 0.1, "states": "information_to_go"}, "the least found"),
        ({"beta": 1, "states": "information_to_go", "state_prior": [1] * 9}, "end of an episode"),
        ({"beta": 1, "states": "information_to_go", "state_prior": np.eye(10)[0]}, "is 0 for"),
    ],
)
def test_bad_requests_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        compress_policy(slippery_grid(3), **arguments)


def test_discount_one_needs_a_horizon():
    with pytest.raises(InputError, match="give a horizon"):
        compress_policy(slippery_grid(3, discount=1), 1.0)


def test_a_rate_inside_a_jump_follows_the_better_side():
    # Below a critical beta the best plan is to stand still, which earns -100 with no bits.
    cliff = envs.from_gymnasium("CliffWalking-v1")
    found = compress_policy(cliff, rate=0.007)
    assert found.rate == pytest.approx(0.007, abs=1e-9)
    assert found.expected_return > -90
