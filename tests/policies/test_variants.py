import numpy as np
import pytest
from scipy.special import rel_entr, softmax

from fewbits import MDP, compress_policy, entropy, mutual_information, solve
from fewbits.mdp import solve_finite
from fewbits.policies import information_to_go
from tests.mdp.tasks import dense, dense_evaluation, look_ahead, random_task, slippery_grid
from tests.policies.reference import accounts, brute_force, objective

VARIANTS = ["visited", "fixed", "to_go", "information_to_go"]
MATCHING = MDP(np.full((2, 2, 2), 0.5), np.eye(2), [0.5, 0.5], 0.5)


def tiny(seed):
    """A task, and a grid of policies that it can afford."""
    states, actions, steps = (3, 2, 16) if seed % 2 else (2, 3, 10)
    return random_task(seed, states, actions, 2, blocked=0.3 * (seed % 3 == 0)), steps


def surprise(m):
    outcomes = np.concatenate([dense(m), m.ends[..., None]], axis=2)
    return rel_entr(outcomes, 1 / (m.n_states + m.ends.any())).sum(axis=2)


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("beta", [0.3, 1.0, 4.0])
def test_visited_matches_brute_force(seed, beta):
    m, steps = tiny(seed)
    found = compress_policy(m, beta)
    reached = objective(m, found.policy[None], beta)[0]
    assert -1e-9 <= reached - brute_force(m, beta, steps) <= 1e-5
    values, visits = dense_evaluation(m, found.policy)
    assert found.rate == pytest.approx(
        mutual_information(visits[:, None] * found.policy), abs=1e-12
    )
    assert found.expected_return == pytest.approx(m.start @ values)
    np.testing.assert_allclose(found.values, values, atol=1e-10)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("states", ["to_go", "information_to_go"])
def test_costs_per_step_match_brute_force(seed, states):
    m, steps = tiny(seed)
    prior = np.random.default_rng(seed).dirichlet(np.ones(m.n_actions))
    found = compress_policy(m, 1.5, states, prior=prior)
    prior = prior * m.available / (m.available @ prior)[:, None]
    charges = {"prior": prior, "surprise": 0.0 if states == "to_go" else surprise(m)}
    (earned,), (nats,), (length,) = accounts(m, found.policy[None], **charges)
    assert -1e-9 <= earned - nats / 1.5 - brute_force(m, 1.5, steps, **charges) <= 1e-5
    assert found.rate == pytest.approx(nats / length / np.log(2))
    assert m.start @ found.information_to_go == pytest.approx(nats / np.log(2))


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("beta", [1e-4, 0.3, 3.0, 100.0])
def test_fixed_is_self_consistent(seed, beta):
    m = random_task(seed, blocked=0.2 * (seed % 2)) if seed else slippery_grid(5)
    weights = np.random.default_rng(seed).dirichlet(np.ones(m.n_states))
    found = compress_policy(m, beta, "fixed", weights=weights)
    q, marginal = look_ahead(m, dense_evaluation(m, found.policy)[0]), weights @ found.policy
    np.testing.assert_allclose(found.policy, softmax(beta * q + np.log(marginal), 1), atol=1e-8)
    affinity = softmax(beta * q, axis=1)
    assert np.log((weights / (affinity @ marginal) @ affinity).max()) < 1e-8  # The certified gap.
    assert found.rate == pytest.approx(
        mutual_information(weights[:, None] * found.policy), abs=1e-12
    )


@pytest.mark.parametrize("states", ["visited", "fixed", "to_go"])
def test_matching_a_coin_is_the_bernoulli_curve(states):
    found = compress_policy(MATCHING, 2.0, states)
    error = 1 / (1 + np.exp(2.0))
    assert found.expected_return == pytest.approx(2 * (1 - error))
    assert found.rate == pytest.approx(1 - entropy([error, 1 - error]))


@pytest.mark.parametrize("states", VARIANTS)
@pytest.mark.parametrize("horizon", [None, 5])
def test_all_reach_the_optimal_return(states, horizon):
    m = random_task(0, blocked=0.2, discount=0.9 if horizon is None else 1)
    best = (solve(m) if horizon is None else solve_finite(m, horizon)).expected_return
    for request in ({"beta": 1e5}, {"beta": 1e300}, {"beta": np.inf}, {"rate": 20}):
        found = compress_policy(m, states=states, horizon=horizon, **request)
        assert found.expected_return == pytest.approx(best, abs=1e-8)


def test_a_horizon_matches_the_soft_backward_recursion():
    m, free, policies = random_task(0, discount=1), np.zeros(8), []
    for _ in range(4):
        weights = np.exp(2 * look_ahead(m, free)) / 3
        policies.insert(0, weights / weights.sum(axis=1, keepdims=True))
        free = np.log(weights.sum(axis=1)) / 2
    found = compress_policy(m, 2.0, "to_go", horizon=4)
    np.testing.assert_allclose(found.policy, policies, atol=1e-12)
    assert list(found.to_frame().columns[:2]) == ["step", "state"]


def test_beta_zero_is_the_best_blind_policy_which_may_be_random():
    found = compress_policy(slippery_grid(4, slip=0), 0)
    np.testing.assert_allclose(found.policy, np.tile([0, 0.5, 0.5, 0], (16, 1)), atol=1e-6)
    assert found.rate == pytest.approx(0, abs=1e-14)


def test_infinite_beta_uses_ties_to_save_bits():
    shared = MDP(np.full((2, 3, 2), 0.5), [[1, 0, 1], [0, 1, 1]], [0.5, 0.5], 0.5)
    for states in ("visited", "fixed"):
        assert compress_policy(shared, np.inf, states).rate == pytest.approx(0, abs=1e-8)


def test_a_prior_of_zero_forbids_an_action():
    assert compress_policy(MATCHING, np.inf, "to_go", prior=[1, 0]).expected_return == 1


def test_information_to_go_of_a_given_policy():
    stay = MDP(np.eye(2)[:, None].repeat(2, axis=1), np.zeros((2, 2)), [1, 0], 0.75)
    policy = np.array(
        [[1, 0], [0.5, 0.5]]
    )  # One bit or none for the action, and one for the state.
    np.testing.assert_allclose(information_to_go(stay, policy), [8, 4])
    np.testing.assert_allclose(information_to_go(stay, [policy] * 2), [[3.5, 1.75], [2, 1]])
