"""Optimal values and the expert that splits ties evenly."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from fewbits.arrays import Floats, as_number
from fewbits.errors import ConvergenceError
from fewbits.mdp.chains import EPSILON
from fewbits.mdp.evaluation import evaluate_unchecked, uniform_policy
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
    return np.asarray(np.ascontiguousarray(np.moveaxis(q, -1, 0)).max(axis=0))


def greedy_policy(q: Floats) -> Floats:
    """Return the policy (..., S, A) that is uniform over the actions that tie for the best."""
    best = best_values(q)
    lowest = q.min()
    if lowest == -np.inf:
        lowest = q[q > -np.inf].min()
    tied = (q >= (best - TIE * max(1.0, best.max(), -lowest))[..., None]).astype(np.float64)
    tied /= (tied @ np.ones(q.shape[-1]))[..., None]
    return tied


def residual_goal(discount: float, tol: float, scale: float) -> float:
    """The Bellman residual that proves the accuracy wanted, for values as large as `scale`."""
    return max((1 - discount) * min(tol, POLISH * scale), 8 * EPSILON * scale)


def _optimal_q(m: MDP, tol: float) -> Floats:
    if m.discount == 1 or (m.n_states <= 600 and m.transitions.nnz <= 12_000):
        return _iterate_policies(m, uniform_policy(m), tol)
    rewards = m.rewards if m.available.all() else np.where(m.available, m.rewards, -np.inf)
    goal = partial(residual_goal, m.discount, tol)
    q, converged = sweep_values(m.transitions, rewards, m.discount, goal, rounds=50)
    return q if converged else _iterate_policies(m, greedy_policy(q), tol)


def _iterate_policies(m: MDP, policy: Floats, tol: float) -> Floats:
    """Howard's policy iteration. A state changes its action only for a gain above rounding."""
    states, choices = np.arange(m.n_states), np.eye(m.n_actions)
    total, noise = -np.inf, 0.0
    for _ in range(100 + 10 * m.n_states):
        found = evaluate_unchecked(m, policy[None])
        values, q = found.values[0], found.q[0]
        best = q.argmax(axis=1)
        gains = q[states, best] - values
        scale, previous, total = float(np.abs(values).max()), total, values.sum()
        if total <= previous:  # The last changes chased rounding errors.
            noise = min(max(2 * noise, 16 * EPSILON * scale), POLISH * scale)
        better = gains > max(noise, residual_goal(m.discount, min(tol, 1e-13 * scale), scale))
        if not better.any():
            return np.asarray(q)
        policy[better] = choices[best[better]]
    raise ConvergenceError(
        f"policy iteration stopped at a Bellman residual of {gains.max():.3g}; lower the discount"
    )
