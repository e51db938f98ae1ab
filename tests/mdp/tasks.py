"""Tasks for the tests, and dense references that share no code with the package."""

import numpy as np
from scipy import sparse

from fewbits.mdp import MDP


def random_task(seed, states=8, actions=3, successors=3, discount=0.9, ending=0.3, blocked=0.0):
    rng = np.random.default_rng(seed)
    pairs = states * actions
    ends = rng.random(pairs) * (rng.random(pairs) < ending)
    chances = rng.dirichlet(np.ones(successors), pairs) * (1 - ends[:, None])
    available = rng.random((states, actions)) >= blocked
    available[np.arange(states), rng.integers(actions, size=states)] = True
    chances[~available.ravel()] = ends[~available.ravel()] = 0
    places = (np.repeat(np.arange(pairs), successors), rng.integers(states, size=chances.size))
    return MDP(
        sparse.coo_array((chances.ravel(), places), shape=(pairs, states)),
        rng.normal(size=(states, actions)),
        rng.dirichlet(np.ones(states)),
        discount,
        ends=ends.reshape(states, actions),
        available=available,
    )


def slippery_grid(side, slip=0.2, discount=0.99):
    """Each step costs 1, from the first corner until the last corner ends the episode."""
    states = side * side
    row, column = np.divmod(np.arange(states), side)
    moves = [(-1, 0), (0, 1), (1, 0), (0, -1)]
    landing = [
        (row + r).clip(0, side - 1) * side + (column + c).clip(0, side - 1) for r, c in moves
    ]
    targets = np.array([[landing[(a + turn) % 4] for turn in (0, 1, 3)] for a in range(4)])
    targets = targets.transpose(2, 0, 1).reshape(-1, 3)
    chances = np.tile([1 - slip, slip / 2, slip / 2], (4 * states, 1))
    ends = (chances * (targets == states - 1)).sum(axis=1).reshape(states, 4)
    chances[targets == states - 1] = 0
    places = (np.repeat(np.arange(4 * states), 3), targets.ravel())
    matrix = sparse.coo_array((chances.ravel(), places), shape=(4 * states, states))
    return MDP(matrix, -np.ones((states, 4)), np.arange(states) == 0, discount, ends=ends)


def random_policy(m, seed=0):
    weights = np.random.default_rng(seed).exponential(size=m.rewards.shape) * m.available
    return weights / weights.sum(axis=1, keepdims=True)


def dense(m):
    return m.transitions.toarray().reshape(m.n_states, m.n_actions, m.n_states)


def dense_evaluation(m, policy):
    """Values and visits."""
    system = np.eye(m.n_states) - m.discount * np.einsum("sa,sat->st", policy, dense(m))
    values = np.linalg.solve(system, (policy * m.rewards).sum(axis=1))
    return values, np.linalg.solve(system.T, m.start)


def look_ahead(m, values):
    q = m.rewards + m.discount * (m.transitions @ values).reshape(m.rewards.shape)
    return np.where(m.available, q, -np.inf)
