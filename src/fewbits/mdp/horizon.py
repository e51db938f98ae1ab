"""Planning for a fixed number of steps, by backward induction."""

import numpy as np
from scipy import sparse

from fewbits.arrays import Floats, as_count
from fewbits.jit import simd_kernel
from fewbits.mdp.evaluation import action_values
from fewbits.mdp.model import MDP, as_mdp
from fewbits.mdp.planning import Solution, best_values, greedy_policy

MAX_ENTRIES = 100_000_000
"""The most state-action pairs, or transitions once unrolled, that all steps may hold."""


def solve_finite(m: MDP, horizon: int) -> Solution:
    """Maximise the discounted return of `horizon` steps. Arrays get a leading axis of steps."""
    horizon = as_count(horizon, "horizon", high=MAX_ENTRIES // as_mdp(m).rewards.size)
    values, q = np.zeros((horizon + 1, m.n_states)), np.empty((horizon, *m.rewards.shape))
    for step in reversed(range(horizon)):
        q[step] = action_values(m, values[step + 1])
        values[step] = best_values(q[step])
    return Solution(values[:-1], q, greedy_policy(q), float(m.start @ values[0]))


def unroll(m: MDP, horizon: int) -> MDP:
    """Return the task that ends after `horizon` steps. State `h * S + s` is state s at step h."""
    size = as_mdp(m).transitions.nnz + 4 * m.rewards.size
    horizon = as_count(horizon, "horizon", high=MAX_ENTRIES // size)
    ends = np.tile(m.ends, (horizon, 1))
    ends[-m.n_states :] = 1.0
    return MDP(
        sparse.kron(sparse.eye_array(horizon, k=1), m.transitions, format="csr"),
        np.tile(m.rewards, (horizon, 1)),
        np.pad(m.start, (0, (horizon - 1) * m.n_states)),
        m.discount,
        ends=ends,
        available=np.tile(m.available, (horizon, 1)),
        name=m.name,
        family=m.family,
    )


@simd_kernel
def backward_induction(transitions: Floats, rewards: Floats, q: Floats, values: Floats) -> None:
    """Fill q (H, S, A) and values (H + 1, S) for dense transitions (S, A, S), undiscounted.

    This is for kernels that plan in many small sampled models. Nothing is checked.
    """
    horizon, n_states, n_actions = q.shape
    for state in range(n_states):
        values[horizon, state] = 0.0
    for step in range(horizon - 1, -1, -1):
        for state in range(n_states):
            best = -np.inf
            for action in range(n_actions):
                total = rewards[state, action]
                for other in range(n_states):
                    total += transitions[state, action, other] * values[step + 1, other]
                q[step, state, action] = total
                best = total if total > best else best
            values[step, state] = best
