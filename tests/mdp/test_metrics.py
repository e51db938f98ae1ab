import itertools

import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.optimize import linprog

from fewbits import InputError
from fewbits.mdp import MDP, bisimulation, bisimulation_between, evaluate, solve, wasserstein_rows
from tests.mdp.tasks import dense, random_policy, random_task, slippery_grid


def transport_cost(p, q, ground):
    sums = np.vstack([np.kron(np.eye(len(p)), np.ones(len(q))), np.tile(np.eye(len(q)), len(p))])
    return linprog(ground.ravel(), A_eq=sums, b_eq=np.append(p, q)).fun


@pytest.mark.parametrize("size", [1, 2, 3, 6, 15])
@pytest.mark.parametrize("tied", [False, True])
def test_wasserstein_matches_a_linear_program(size, tied):
    rng = np.random.default_rng(size)
    draw = (lambda *shape: rng.integers(0, 3, shape) * 1.0) if tied else lambda *s: rng.random(s)
    first, second, ground = draw(12, size), draw(12, size + 1), draw(size, size + 1)
    for rows in (first, second):
        rows[:, 0] += 1
        rows /= rows.sum(axis=1, keepdims=True)
    expected = [transport_cost(p, q, ground) for p, q in zip(first, second, strict=True)]
    np.testing.assert_allclose(wasserstein_rows(first, second, ground), expected, atol=1e-12)


def test_wasserstein_on_a_line_is_the_area_between_cumulative_sums():
    rng = np.random.default_rng(0)
    (first, second), places = rng.dirichlet(np.ones(80), (2, 5)), rng.permutation(80)
    area = np.abs((first - second)[:, np.argsort(places)].cumsum(axis=1)).sum(axis=1)
    ground = np.abs(places[:, None] - places)
    np.testing.assert_allclose(wasserstein_rows(first, second, ground), area, rtol=1e-12)


def test_two_absorbing_states_have_a_closed_form():
    m = MDP(np.eye(2)[:, None], [[1.0], [-2.0]], [1, 0], 0.9)
    expected = np.array([[0, 3, 1], [3, 0, 2], [1, 2, 0]]) / 0.1
    np.testing.assert_allclose(bisimulation(m, ended=True), expected, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_the_metric_is_the_fixed_point_of_its_definition(seed):
    m = random_task(seed, states=5, actions=2, discount=0.95)
    distances = bisimulation(m, tol=1e-9, ended=True)
    rows = np.concatenate([dense(m), m.ends[..., None]], axis=2)
    rows, rewards = np.vstack([rows, [np.eye(6)[[5, 5]]]]), np.vstack([m.rewards, [0, 0]])
    for s, t in itertools.combinations(range(6), 2):
        moved = np.array([transport_cost(rows[s, a], rows[t, a], distances) for a in range(2)])
        expected = (np.abs(rewards[s] - rewards[t]) + 0.95 * moved).max()
        assert distances[s, t] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("seed", range(20))
def test_it_is_a_pseudometric_that_bounds_values(seed):
    m = random_task(seed, 9, successors=1 + seed % 4, discount=0.99, ending=seed % 2, blocked=0.3)
    policy = random_policy(m)
    for distances, values in (
        (bisimulation(m, 1e-8), solve(m).values),
        (bisimulation(m, 1e-8, policy=policy), evaluate(m, policy).values),
    ):
        assert (distances == distances.T).all()
        assert not distances.diagonal().any()
        assert (distances[:, None] <= distances[:, :, None] + distances + 3e-8).all()
        assert (np.abs(values[:, None] - values) <= distances + 1e-8).all()


def test_the_tolerance_is_met():
    m = slippery_grid(6)
    exact = bisimulation(m, 1e-10)
    for tol in (1.0, 1e-3, 1e-6):
        assert np.abs(bisimulation(m, tol) - exact).max() <= tol


def test_two_tasks_compare_as_their_union_does():
    first, second = random_task(0, 5), random_task(1, 7)
    union = MDP(
        block_diag(first.transitions.toarray(), second.transitions.toarray()),
        np.vstack([first.rewards, second.rewards]),
        np.eye(12)[0],
        0.9,
        ends=np.vstack([first.ends, second.ends]),
    )
    policies = random_policy(first), random_policy(second)
    found = (
        bisimulation_between(first, second),
        bisimulation_between(first, second, policies=policies),
    )
    expected = bisimulation(union), bisimulation(union, policy=np.vstack(policies))
    np.testing.assert_allclose(found, np.array(expected)[:, :5, 5:], atol=2e-6)
    assert bisimulation_between(first, first).diagonal().max() <= 1e-6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: bisimulation(m.replace(discount=1)), "discount below 1"),
        (lambda m: bisimulation(slippery_grid(100)), "over the limit"),
        (lambda m: bisimulation_between(m, m.replace(discount=0.5)), "discounts 0.9 and 0.5"),
        (lambda m: bisimulation_between(m, random_task(0, actions=2)), "3 and 2 actions"),
        (lambda m: wasserstein_rows([[0.5]], [[1.0]], [[1.0]]), r"first\[0\] sums to 0.5"),
        (lambda m: wasserstein_rows([[1.0]], [[1.0]], np.eye(2)), "they must be"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call(random_task(0))
