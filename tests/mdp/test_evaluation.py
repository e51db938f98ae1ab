from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from fewbits import InputError
from fewbits.mdp import MDP, evaluate, evaluate_many, restrict, uniform_policy, unroll
from tests.mdp.tasks import dense_evaluation, look_ahead, random_policy, random_task, slippery_grid


def chain(states, forward, discount, back_to_start=False):
    """Action 0 moves on with chance `forward`, and otherwise stays or returns to the start."""
    here = np.arange(states)
    targets = np.column_stack([np.minimum(here + 1, states - 1), here * (not back_to_start)])
    places = (np.repeat(here, 2), targets.ravel())
    matrix = sparse.coo_array((np.tile([forward, 1 - forward], states), places), (states, states))
    return MDP(matrix, np.ones((states, 1)), here == 0, discount)


def assert_matches_dense(m, policy):
    found, (values, visits) = evaluate(m, policy), dense_evaluation(m, policy)
    scale = 1e-12 * max(1, np.abs(values).max())
    np.testing.assert_allclose(found.values, values, rtol=0, atol=scale)
    np.testing.assert_allclose(found.q, look_ahead(m, values), rtol=0, atol=scale)
    np.testing.assert_allclose(found.occupancy, visits / visits.sum(), rtol=0, atol=1e-12)
    assert found.length == pytest.approx(visits.sum(), rel=1e-12)
    assert found.expected_return == pytest.approx(m.start @ values, abs=scale)


def test_random_tasks_match_dense_algebra():
    rng = np.random.default_rng(0)
    for seed in range(150):
        sizes = rng.integers(1, [90, 4, 4])
        m = random_task(seed, *sizes, discount=rng.choice([0, 0.5, 0.99]), blocked=0.3)
        assert_matches_dense(m, random_policy(m, seed))


@pytest.mark.parametrize(
    ("make", "eliminates"),
    [
        (lambda: slippery_grid(20), True),
        (lambda: slippery_grid(6, discount=1), True),
        (lambda: chain(500, 0.9, 0.99, back_to_start=True), True),
        (lambda: random_task(0, 900, discount=0.99, ending=0), False),
        (lambda: random_task(0, 900, discount=1), False),
    ],
)
def test_each_method_matches_dense_algebra(make, eliminates):
    m = make()
    assert (m.plan is not None) == eliminates
    assert_matches_dense(m, random_policy(m))


def test_a_long_cycle_in_a_task_that_mixes_quickly():
    mixing, here = random_task(0, 900, actions=3, ending=0), np.arange(900)
    matrix = mixing.transitions.tolil()
    matrix[3 * here] = sparse.csr_array((np.ones(900), (here, (here + 1) % 900)))
    m = mixing.replace(transitions=matrix, discount=0.999)
    assert m.plan is None
    assert_matches_dense(m, np.tile([1.0, 0, 0], (900, 1)))


def test_an_unrolled_task_is_solved_in_one_pass():
    m = unroll(random_task(0, 60, discount=1, blocked=0.2), 18)
    assert m.moves_forward
    assert_matches_dense(m, random_policy(m))


def test_rare_states_keep_their_relative_accuracy():
    visits = evaluate(chain(60, 2.0**-10, 0.5), np.ones((60, 1))).visits
    stay = 1 / (1 - Fraction(1, 2) * (1 - Fraction(1, 1024)))
    exact = [float(stay * (stay / 2048) ** state) for state in range(59)]
    assert exact[-1] < 1e-170
    np.testing.assert_allclose(visits[:-1], exact, rtol=1e-13)


def test_unreachable_states_get_exactly_no_visits():
    m = slippery_grid(12, slip=0)
    visits = evaluate(m, np.tile([0, 0.5, 0, 0.5], (144, 1))).visits
    assert (visits[:12] > 0).all()
    assert not visits[12:].any()


def test_a_large_map_needs_no_dense_matrix():
    m = slippery_grid(120)
    found = evaluate(m, uniform_policy(m))
    assert m.plan.fill < 30 * m.n_states
    np.testing.assert_allclose(found.q.mean(axis=1), found.values, rtol=1e-13)
    assert found.expected_return == pytest.approx(-found.length, rel=1e-12)


def test_many_policies_equal_one_at_a_time():
    m = random_task(0, 30, blocked=0.3)
    policies = [random_policy(m, seed) for seed in range(4)]
    found, singles = evaluate_many(m, policies, visits=2), [evaluate(m, p) for p in policies]
    np.testing.assert_array_equal(found.q, [single.q for single in singles])
    np.testing.assert_allclose(found.expected_returns, [s.expected_return for s in singles])
    np.testing.assert_allclose(found.occupancies, [single.occupancy for single in singles[:2]])
    assert evaluate_many(m, policies).visits.shape == (0, 30)


@pytest.mark.parametrize("states", [5, 900])
def test_an_endless_episode_at_discount_one_is_refused(states):
    m = random_task(0, states, discount=1, ending=0)
    with pytest.raises(InputError, match="can go on for ever"):
        evaluate(m, random_policy(m))


def test_unavailable_actions_are_refused_until_restricted():
    m = random_task(0, 2).replace(available=[[1, 1, 0], [0, 1, 1]])
    policy = np.array([[0.1, 0.3, 0.6], [1.0, 0, 0]])
    with pytest.raises(InputError, match=r"policy\[0, 2\] puts mass on an unavailable"):
        evaluate(m, policy)
    np.testing.assert_allclose(restrict(m, policy), [[0.25, 0.75, 0], [0, 0.5, 0.5]])


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="task has 8 states and 3 actions"):
        evaluate(random_task(0), np.eye(3))
    with pytest.raises(InputError, match="must be an MDP, not str"):
        evaluate("Taxi-v4", np.eye(3))
