import itertools

import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp, softmax

from fewbits import InputError
from fewbits.mdp import MDP, evaluate, soft_solve, solve, solve_finite, unroll, worst_return
from fewbits.mdp.horizon import backward_induction
from tests.mdp.tasks import dense_evaluation, look_ahead, random_task, slippery_grid


def shuffled(m):
    order = np.random.default_rng(0).permutation(m.n_states)
    rows = np.arange(m.rewards.size).reshape(m.rewards.shape)[order].ravel()
    matrix = m.transitions[rows][:, order]
    return MDP(matrix, m.rewards[order], m.start[order], m.discount, ends=m.ends[order])


def rewarded_at_random(m):
    return m.replace(rewards=np.random.default_rng(0).normal(size=m.rewards.shape))


@pytest.mark.parametrize("seed", range(10))
def test_best_and_worst_match_enumeration(seed):
    m = random_task(seed, states=4, blocked=0.3)
    choices = itertools.product(*map(np.flatnonzero, m.available))
    values = np.array([dense_evaluation(m, np.eye(3)[list(choice)])[0] for choice in choices])
    found = solve(m)
    np.testing.assert_allclose(found.values, values.max(axis=0), atol=1e-12)
    assert worst_return(m) == pytest.approx((values @ m.start).min(), abs=1e-12)
    assert evaluate(m, found.policy).expected_return == pytest.approx(found.expected_return)


@pytest.mark.parametrize(
    "make",
    [
        lambda: slippery_grid(40),
        lambda: shuffled(slippery_grid(40, slip=0)),
        lambda: rewarded_at_random(slippery_grid(30, discount=0.99999)),
        lambda: random_task(0, 2000, discount=0.999, ending=0),
        lambda: random_task(1, 2000, discount=0.99, blocked=0.3),
        lambda: random_task(2, 2000, successors=1, discount=0.999, ending=0),
        lambda: random_task(3, 2000, discount=0),
        lambda: random_task(4, 100, successors=100),
    ],
)
def test_large_tasks_meet_the_bellman_equation(make):
    m = make()
    found = solve(m)
    q, scale = look_ahead(m, found.values), np.abs(found.values).max()
    residual = np.abs(q.max(axis=1) - found.values).max()
    assert residual <= max((1 - m.discount) * 1e-8, 1e-14 * scale)
    np.testing.assert_allclose(found.q, q, rtol=0, atol=1e-10 * scale)


@pytest.mark.parametrize("side", [6, 30])
@pytest.mark.parametrize("tol", [1e-2, 1e-12])
def test_ties_split_evenly_whatever_the_tolerance(side, tol):
    policy = solve(slippery_grid(side), tol).policy
    diagonal = np.arange(side - 1) * (side + 1)
    np.testing.assert_array_equal(policy[diagonal], np.tile([0, 0.5, 0.5, 0], (side - 1, 1)))


def test_discount_one_gives_shortest_paths_or_a_refusal():
    grid = slippery_grid(5, slip=0, discount=1)
    assert solve(grid).expected_return == pytest.approx(-8)
    with pytest.raises(InputError, match="for ever"):
        solve(grid.replace(rewards=-grid.rewards))


@pytest.mark.parametrize("beta", [1e-6, 0.5, 20.0])
def test_soft_solve_matches_soft_value_iteration(beta):
    m = random_task(0, blocked=0.3, discount=0.8)
    prior, free = m.available / m.available.sum(axis=1, keepdims=True), np.zeros(8)
    for _ in range(200):
        free = logsumexp(beta * look_ahead(m, free), axis=1, b=prior) / beta
    policy, found = softmax(beta * look_ahead(m, free), axis=1), soft_solve(m, beta)
    np.testing.assert_allclose(found.policy, policy, atol=1e-12)
    np.testing.assert_allclose(found.values, dense_evaluation(m, policy)[0], atol=1e-10)


def test_soft_solve_runs_from_uniform_to_optimal():
    m = slippery_grid(5)
    np.testing.assert_array_equal(soft_solve(m, 0).policy, 0.25)
    for beta in (1e9, 1e308, np.inf):
        assert soft_solve(m, beta).expected_return == pytest.approx(solve(m).expected_return)


def test_river_swim_has_its_known_value():
    right = sparse.diags_array([0.05, 0.6, 0.35], offsets=[-1, 0, 1], shape=(6, 6)).toarray()
    right[0, :2], right[5, 4:] = (0.4, 0.6), (0.4, 0.6)
    transitions = np.stack([np.eye(6)[[0, 0, 1, 2, 3, 4]], right], axis=1)
    rewards = np.zeros((6, 2))
    rewards[0, 0], rewards[5, 1] = 0.005, 1
    m, q, values = (
        MDP(transitions, rewards, np.eye(6)[0], 1),
        np.empty((20, 6, 2)),
        np.empty((21, 6)),
    )
    backward_induction(transitions, rewards, q, values)
    found = solve_finite(m, 20)
    assert found.expected_return == pytest.approx(3.397264, abs=1e-6)
    np.testing.assert_allclose(found.q, q, atol=1e-14)
    np.testing.assert_allclose(solve(unroll(m, 20)).values, values[:-1].ravel(), atol=1e-13)


@pytest.mark.parametrize("horizon", [0, 2.5, 10**12])
def test_a_bad_horizon_is_refused(horizon):
    for plan in (solve_finite, unroll):
        with pytest.raises(InputError, match="horizon must be"):
            plan(random_task(0), horizon)
