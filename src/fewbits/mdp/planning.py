"""Optimal values and the expert that splits ties evenly."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from fewbits.arrays import Bools, Floats, as_number
from fewbits.errors import ConvergenceError
from fewbits.jit import kernel
from fewbits.mdp.chains import EPSILON
from fewbits.mdp.evaluation import evaluate_unchecked, look_ahead, uniform_policy
from fewbits.mdp.matrices import Rows
from fewbits.mdp.model import MDP, as_mdp
from fewbits.mdp.sweeps import sweep_values

TIE = 1e-9
"""Actions tie when their values differ by at most this, times max(1, max |Q|)."""

POLISH = 1e-11
"""Values are at least this accurate, on the same scale, so that `tol` cannot change the ties."""


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """An expert and what it earns. With a horizon, each array has a leading axis of steps.

    Attributes:
        values: (S,), the expected discounted return from each state.
        q: (S, A), the same after a given first action; -inf where that is unavailable.
        policy: (S, A), the chance of each action.
        expected_return: The value at the start.
    """

    values: Floats
    q: Floats
    policy: Floats
    expected_return: float

    def __repr__(self) -> str:
        states = self.values.shape[-1]
        return f"Solution({states:,} states, expected_return={self.expected_return:.6g})"


def solve(m: MDP, tol: float = 1e-8) -> Solution:
    """Solve v(s) = max_a r(s, a) + discount * sum_s' P(s' | s, a) v(s').

    The values lie within `tol` of the optimum, or within rounding error if that is more. The policy
    is uniform over the actions within `1e-9 * max(1, max |Q|)` of the best. At discount 1, it is
    the best of the policies that surely end the episode.
    """
    m, tol = as_mdp(m), as_number(tol, "tol", low=0)
    q = _optimal_q(m, tol)
    values = best_values(q)
    return Solution(values, q, greedy_policy(q), float(m.start @ values))


def worst_return(m: MDP) -> float:
    """Return the least expected return of any policy."""
    opposite = as_mdp(m).replace(rewards=-m.rewards)
    return -float(m.start @ best_values(_optimal_q(opposite, tol=1e-8)))


def best_values(q: Floats) -> Floats:
    """Return the maximum over the last axis; by columns, since NumPy is slow on short rows."""
    return np.asarray(np.ascontiguousarray(q.T).max(axis=0).T)


def greedy_policy(q: Floats) -> Floats:
    """Return the policy (..., S, A) that is uniform over the actions that tie for the best."""
    rows = np.array(q, np.float64, order="C").reshape(-1, q.shape[-1])
    _split_ties(rows)
    return rows.reshape(q.shape)


def residual_goal(discount: float, tol: float, scale: float) -> float:
    """The Bellman residual that proves the accuracy wanted, for values as large as `scale`."""
    return max((1 - discount) * min(tol, POLISH * scale), 8 * EPSILON * scale)


def _optimal_q(m: MDP, tol: float) -> Floats:
    if m.discount == 1:
        return _iterate_policies(m, uniform_policy(m), tol)
    if m.n_states <= 600 and m.transitions.nnz <= 12_000:
        # Enough steps of value iteration to cross a map leave few policies to evaluate.
        values, q = np.zeros((1, m.n_states)), np.empty((1, *m.rewards.shape))
        steps = 10 + 4 * math.isqrt(m.n_states)
        _iterate_values(m.rows, m.rewards, m.available, m.discount, values, q, steps)
        return _iterate_policies(m, greedy_policy(q[0]), tol)
    rewards = m.rewards if m.available.all() else np.where(m.available, m.rewards, -np.inf)
    goal = partial(residual_goal, m.discount, tol)
    swept, converged = sweep_values(m.transitions, rewards, m.discount, goal, rounds=50)
    return swept if converged else _iterate_policies(m, greedy_policy(swept), tol)


def _iterate_policies(m: MDP, policy: Floats, tol: float) -> Floats:
    """Howard's policy iteration. A state changes its action only for a gain above rounding."""
    total, noise = -np.inf, 0.0
    for _ in range(100 + 10 * m.n_states):
        found = evaluate_unchecked(m, policy[None])
        values, q = found.values[0], found.q[0]
        scale, previous, total = float(np.abs(values).max()), total, values.sum()
        if total <= previous:  # The last changes chased rounding errors.
            noise = min(max(2 * noise, 16 * EPSILON * scale), POLISH * scale)
        least = max(noise, residual_goal(m.discount, min(tol, 1e-13 * scale), scale))
        if (gain := _switch(policy, values, q, least)) <= least:
            return np.asarray(q)
    raise ConvergenceError(
        f"policy iteration stopped at a Bellman residual of {gain:.3g}; lower the discount"
    )


@kernel
def _iterate_values(
    rows: Rows,
    rewards: Floats,
    available: Bools,
    discount: float,
    values: Floats,
    q: Floats,
    steps: int,
) -> None:
    for _ in range(steps):
        look_ahead(rows, rewards, available, discount, values, q)
        for state in range(len(rewards)):
            best = -np.inf
            for action in range(rewards.shape[1]):
                best = q[0, state, action] if q[0, state, action] > best else best
            values[0, state] = best


@kernel
def _switch(policy: Floats, values: Floats, q: Floats, least: float) -> float:
    """Take the best action wherever it gains more than `least`. Return the largest gain."""
    largest = 0.0
    for state in range(len(q)):
        best = 0
        for action in range(q.shape[1]):
            best = action if q[state, action] > q[state, best] else best
        gain = q[state, best] - values[state]
        largest = gain if gain > largest else largest
        for action in range(q.shape[1] if gain > least else 0):
            policy[state, action] = action == best
    return largest


@kernel
def _split_ties(q: Floats) -> None:
    """Overwrite action values with the policy."""
    scale = 1.0
    for value in q.flat:
        scale = abs(value) if scale < abs(value) < np.inf else scale
    for state in range(len(q)):
        best, tied = -np.inf, 0
        for action in range(q.shape[1]):
            best = q[state, action] if q[state, action] > best else best
        for action in range(q.shape[1]):
            tied += q[state, action] >= best - TIE * scale
        for action in range(q.shape[1]):
            q[state, action] = (q[state, action] >= best - TIE * scale) / tied
