"""Peers for planning, evaluation and the bisimulation metric, and the grid that they solve."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from fewbits import envs


def slippery_grid(height, width=None):
    """An open floor: moves slip sideways with chance 0.2, and steps to the far corner cost 1."""
    row = "." * (width or height)
    rows = ["S" + row[1:], *[row] * (height - 2), row[1:] + "G"]
    task = envs.from_map(rows, slip=0.2, discount=0.99, observation="state")
    return task.replace(rewards=-np.ones(task.rewards.shape))


def with_end_state(m):
    """Transitions and rewards in which an ended episode is a last state that stays and earns 0."""
    blocks = [[m.transitions, m.ends.reshape(-1, 1)], [None, np.ones((m.n_actions, 1))]]
    matrix = sparse.block_array(blocks, format="csr")
    return matrix, np.vstack([m.rewards, np.zeros(m.n_actions)])


def as_quantecon(m):
    from quantecon.markov import DiscreteDP

    matrix, rewards = with_end_state(m) if m.ends.any() else (m.transitions, m.rewards)
    states, actions = np.indices(rewards.shape).reshape(2, -1)
    copy = sparse.csr_matrix(matrix, copy=True)
    return DiscreteDP(rewards.flatten(), copy, m.discount, states, actions)


def policy_system(m, policy):
    """I - discount * P for a policy."""
    parts = (policy.ravel(), np.arange(policy.size), np.arange(0, policy.size + 1, m.n_actions))
    moves = sparse.csr_array(parts, shape=(m.n_states, policy.size)) @ m.transitions
    return (sparse.eye_array(m.n_states) - m.discount * moves).tocsc()


def scipy_values(m, policies):
    return [spsolve(policy_system(m, p), (p * m.rewards).sum(axis=1)) for p in policies]


def pot_update(m, distances):
    """One update of the (S + 1, S + 1) metric: each pair once, on the rows' supports only."""
    import ot

    matrix, rewards = with_end_state(m)
    supports, masses = (
        np.split(part, matrix.indptr[1:-1]) for part in (matrix.indices, matrix.data)
    )
    updated = np.zeros_like(distances)
    for s, t in zip(*np.triu_indices(len(rewards), 1), strict=True):
        for action in range(m.n_actions):
            i, j = s * m.n_actions + action, t * m.n_actions + action
            moved = ot.emd2(masses[i], masses[j], distances[np.ix_(supports[i], supports[j])])
            gap = abs(rewards[s, action] - rewards[t, action])
            updated[s, t] = max(updated[s, t], gap + m.discount * moved)
    return updated + updated.T
